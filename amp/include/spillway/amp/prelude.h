// The compiler reads this before every source file.
#pragma once
#pragma clang system_header

// glibc declares a function `index`, which would make AMP's class ambiguous.
#define index spillway_amp_hidden_index
#include <strings.h>
#undef index

// The plugin takes it from here: see amp/compiler/syntax.cpp.
#define restrict(...) __pragma(spillway_restrict(__VA_ARGS__))
#define tile_static static __attribute__((spillway_tile_static))
