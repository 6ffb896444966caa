// Names that Visual C++'s amp.h brings with it, and that programs use without a second thought.
#pragma once

#include "../visual_cpp/stdext.h"
#include "../visual_cpp/win32.h"
#include "macros.h"

#include <cassert>
#include <cerrno>
#include <cmath>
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

namespace spillway_implied {
#ifdef UNICODE
using TCHAR = wchar_t;
#else
using TCHAR = char;
#endif
using LPTSTR = TCHAR *;
using LPCTSTR = const TCHAR *;
} // namespace spillway_implied

// The standard has these too, and libstdc++ only from version 14.
// NOLINTBEGIN(bugprone-std-namespace-modification)
namespace std {
using ::acosf, ::asinf, ::atan2f, ::atanf, ::ceilf, ::cosf, ::coshf, ::expf, ::fabsf, ::floorf,
    ::fmodf, ::frexpf, ::ldexpf, ::log10f, ::logf, ::modff, ::powf, ::sinf, ::sinhf, ::sqrtf,
    ::tanf, ::tanhf;
}
// NOLINTEND(bugprone-std-namespace-modification)

namespace spillway::visual_cpp {

using std::nullptr_t;

/// It is a better match than glibc's, and reads `%s` by its argument's type.
template <class... Values> int wprintf(const wchar_t *format, Values... values) {
  return spillway_implied::wprintf_s(format, values...);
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
