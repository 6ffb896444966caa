// HLSL's arithmetic functions, which need no Direct3D.
#pragma once

#include "macros.h"

#define SPILLWAY_LEFT_OUT                                                                          \
  __attribute__((unavailable("Spillway's C++ AMP leaves out textures and Direct3D interop; keep "  \
                             "the data in an array or an array_view")))

namespace Concurrency {

// Visual C++ heeds these only under its GPU debugger, and elsewhere they do nothing.
template <class... Values> SPILLWAY_AMP void direct3d_printf(const char *, Values...) {}
template <class... Values> SPILLWAY_AMP void direct3d_errorf(const char *, Values...) {}
SPILLWAY_AMP inline void direct3d_abort() {}

} // namespace Concurrency

namespace Concurrency::direct3d {

SPILLWAY_AMP inline int abs(int x) { return x < 0 ? 0U - x : x; }
SPILLWAY_AMP inline int sign(int x) { return (x > 0) - (x < 0); }
SPILLWAY_AMP inline int imin(int a, int b) { return a < b ? a : b; }
SPILLWAY_AMP inline int imax(int a, int b) { return a > b ? a : b; }
SPILLWAY_AMP inline unsigned umin(unsigned a, unsigned b) { return a < b ? a : b; }
SPILLWAY_AMP inline unsigned umax(unsigned a, unsigned b) { return a > b ? a : b; }
SPILLWAY_AMP inline int clamp(int x, int low, int high) { return imin(imax(x, low), high); }
SPILLWAY_AMP inline float clamp(float x, float low, float high) {
  return __builtin_fminf(__builtin_fmaxf(x, low), high);
}
SPILLWAY_AMP inline float saturate(float x) { return clamp(x, 0.0F, 1.0F); }
SPILLWAY_AMP inline float step(float edge, float x) { return x >= edge ? 1.0F : 0.0F; }
SPILLWAY_AMP inline float smoothstep(float low, float high, float x) {
  const float t = saturate((x - low) / (high - low));
  return t * t * (3 - (2 * t));
}
SPILLWAY_AMP inline float radians(float degrees) { return degrees * 0.017453292519943295F; }
SPILLWAY_AMP inline float rcp(float x) { return 1 / x; }
SPILLWAY_AMP inline float mad(float a, float b, float c) { return (a * b) + c; }
SPILLWAY_AMP inline double mad(double a, double b, double c) { return (a * b) + c; }
SPILLWAY_AMP inline int mad(int a, int b, int c) { return (a * b) + c; }
SPILLWAY_AMP inline unsigned mad(unsigned a, unsigned b, unsigned c) { return (a * b) + c; }
SPILLWAY_AMP inline unsigned countbits(unsigned x) { return __builtin_popcount(x); }
SPILLWAY_AMP inline unsigned reversebits(unsigned x) { return __builtin_bitreverse32(x); }
SPILLWAY_AMP inline int firstbitlow(int x) { return __builtin_ffs(x) - 1; }
/// Of a negative number, the highest bit that is clear.
SPILLWAY_AMP inline int firstbithigh(int x) {
  return 31 - __builtin_clzg(static_cast<unsigned>(x < 0 ? ~x : x), 32);
}

template <class... Types> SPILLWAY_LEFT_OUT void create_accelerator_view(...);
template <class... Types> SPILLWAY_LEFT_OUT void get_device(...);
template <class... Types> SPILLWAY_LEFT_OUT void get_buffer(...);
template <class T, int N = 1> SPILLWAY_LEFT_OUT void make_array(...);
template <class... Types> SPILLWAY_LEFT_OUT void d3d_access_lock(...);
template <class... Types> SPILLWAY_LEFT_OUT void d3d_access_try_lock(...);
template <class... Types> SPILLWAY_LEFT_OUT void d3d_access_unlock(...);
template <class... Types> SPILLWAY_LEFT_OUT void is_timeout_disabled(...);
class SPILLWAY_LEFT_OUT scoped_d3d_access_lock;

} // namespace Concurrency::direct3d
