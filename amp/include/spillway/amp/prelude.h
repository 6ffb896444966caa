// The compiler reads this before every source file.
#pragma once
#pragma clang system_header

// glibc declares a function `index`, which would make AMP's class ambiguous.
#define index spillway_amp_hidden_index
#include <strings.h>
#undef index

#if __cplusplus >= 201103L
#include "../visual_cpp/crt.h"
#endif
// For `system("pause")`, and for wide text among narrow: see amp/runtime/visual_cpp/.
#pragma redefine_extname system spillway_amp_system
#pragma redefine_extname wprintf spillway_amp_wprintf

// The plugin takes it from here: see src/source/amp/syntax.cpp.
#define restrict(...) __pragma(spillway_restrict(__VA_ARGS__))
#define tile_static static __attribute__((spillway_tile_static))
