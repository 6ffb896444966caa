// They order nothing but the one location, as in Direct3D and CUDA.
#pragma once

#include "macros.h"

namespace Concurrency {

#define SPILLWAY_FETCH(T, name)                                                                    \
  SPILLWAY_AMP inline T atomic_fetch_##name(T *place, T value) {                                   \
    return __atomic_fetch_##name(place, value, __ATOMIC_RELAXED);                                  \
  }
#define SPILLWAY_ATOMICS(T)                                                                        \
  SPILLWAY_FETCH(T, add)                                                                           \
  SPILLWAY_FETCH(T, sub)                                                                           \
  SPILLWAY_FETCH(T, min)                                                                           \
  SPILLWAY_FETCH(T, max)                                                                           \
  SPILLWAY_FETCH(T, and)                                                                           \
  SPILLWAY_FETCH(T, or)                                                                            \
  SPILLWAY_FETCH(T, xor)                                                                           \
  SPILLWAY_AMP inline T atomic_fetch_inc(T *place) { return atomic_fetch_add(place, 1); }          \
  SPILLWAY_AMP inline T atomic_fetch_dec(T *place) { return atomic_fetch_sub(place, 1); }          \
  SPILLWAY_AMP inline T atomic_exchange(T *place, T value) {                                       \
    return __atomic_exchange_n(place, value, __ATOMIC_RELAXED);                                    \
  }                                                                                                \
  SPILLWAY_AMP inline bool atomic_compare_exchange(T *place, T *expected, T value) {               \
    return __atomic_compare_exchange_n(place, expected, value, false, __ATOMIC_RELAXED,            \
                                       __ATOMIC_RELAXED);                                          \
  }
SPILLWAY_ATOMICS(int)
SPILLWAY_ATOMICS(unsigned)
#undef SPILLWAY_ATOMICS
#undef SPILLWAY_FETCH

SPILLWAY_AMP inline float atomic_exchange(float *place, float value) {
  float before;
  __atomic_exchange(place, &value, &before, __ATOMIC_RELAXED);
  return before;
}

} // namespace Concurrency
