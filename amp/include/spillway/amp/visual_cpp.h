// Names that Visual C++'s amp.h brings with it, and that programs use without a second thought.
#pragma once

#include "macros.h"

#include <cassert>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <type_traits>

// NOLINTBEGIN(bugprone-reserved-identifier)
#ifndef _ASSERT
#define _ASSERT(condition) assert(condition)
#define _ASSERTE(condition) assert(condition)
#endif
#ifndef __max
#define __max(a, b) ((a) > (b) ? (a) : (b))
#define __min(a, b) ((a) < (b) ? (a) : (b))
#endif
#ifndef _countof
#define _countof(array) (sizeof(array) / sizeof((array)[0]))
#endif
// NOLINTEND(bugprone-reserved-identifier)

namespace spillway::visual_cpp {

using std::nullptr_t;
using errno_t = int;

inline errno_t fopen_s(FILE **file, const char *name, const char *mode) {
  *file = std::fopen(name, mode);
  return *file != nullptr ? 0 : errno;
}

// There they are macros, which the standard library here could not live with.
#ifndef NOMINMAX
template <class A, class B> SPILLWAY_BOTH std::common_type_t<A, B> min(const A &a, const B &b) {
  return a < b ? a : b;
}
template <class A, class B> SPILLWAY_BOTH std::common_type_t<A, B> max(const A &a, const B &b) {
  return a > b ? a : b;
}
#endif

} // namespace spillway::visual_cpp

using namespace spillway::visual_cpp;
