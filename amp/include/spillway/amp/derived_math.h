// The functions that the CPU's and the GPUs' libraries do not all have in one form, in terms of
// those that they do. One source then serves every back end.
#pragma once

#include "macros.h"

#include <limits>

namespace spillway::amp::math {

// The compiler binds these to each back end's library: see amp/compiler/math.cpp.
#define SPILLWAY_BOUND(name, Result, ...)                                                          \
  SPILLWAY_AMP __attribute__((const)) Result name(__VA_ARGS__) noexcept
#define SPILLWAY_ONE(name)                                                                         \
  SPILLWAY_BOUND(name, float, float) __asm__("amp.math." #name);                                   \
  SPILLWAY_BOUND(name, double, double) __asm__("amp.math." #name ".double");
#define SPILLWAY_TWO(name)                                                                         \
  SPILLWAY_BOUND(name, float, float, float) __asm__("amp.math." #name);                            \
  SPILLWAY_BOUND(name, double, double, double) __asm__("amp.math." #name ".double");

// clang-format off
#define SPILLWAY_LIBRARY_ONE(X)                                                                    \
  X(acos) X(acosh) X(asin) X(asinh) X(atan) X(atanh) X(cbrt) X(cos) X(cosh) X(erf) X(erfc) X(exp)  \
  X(exp10) X(exp2) X(expm1) X(lgamma) X(log) X(log10) X(log1p) X(log2) X(logb) X(sin) X(sinh)      \
  X(tan) X(tanh) X(tgamma)
#define SPILLWAY_LIBRARY_TWO(X)                                                                    \
  X(atan2) X(fdim) X(fmod) X(hypot) X(nextafter) X(pow) X(remainder)
#define SPILLWAY_BUILT_IN_ONE(X) X(ceil) X(fabs) X(floor) X(nearbyint) X(round) X(sqrt) X(trunc)
#define SPILLWAY_BUILT_IN_TWO(X) X(copysign) X(fmax) X(fmin)
// clang-format on
SPILLWAY_LIBRARY_ONE(SPILLWAY_ONE)
SPILLWAY_LIBRARY_TWO(SPILLWAY_TWO)
SPILLWAY_BOUND(ldexp, float, float, int) __asm__("amp.math.ldexp");
SPILLWAY_BOUND(ldexp, double, double, int) __asm__("amp.math.ldexp.double");
SPILLWAY_BOUND(ilogb, int, float) __asm__("amp.math.ilogb");
SPILLWAY_BOUND(ilogb, int, double) __asm__("amp.math.ilogb.double");
#undef SPILLWAY_ONE
#undef SPILLWAY_TWO

#define SPILLWAY_ONE(name)                                                                         \
  SPILLWAY_AMP inline float name(float x) { return __builtin_##name##f(x); }                       \
  SPILLWAY_AMP inline double name(double x) { return __builtin_##name(x); }
#define SPILLWAY_TWO(name)                                                                         \
  SPILLWAY_AMP inline float name(float x, float y) { return __builtin_##name##f(x, y); }           \
  SPILLWAY_AMP inline double name(double x, double y) { return __builtin_##name(x, y); }
SPILLWAY_BUILT_IN_ONE(SPILLWAY_ONE)
SPILLWAY_BUILT_IN_TWO(SPILLWAY_TWO)
#undef SPILLWAY_ONE
#undef SPILLWAY_TWO

constexpr double pi = 3.14159265358979323846;
constexpr double root_two = 1.41421356237309504880;

template <class T> SPILLWAY_AMP T fma(T a, T b, T c) { return __builtin_elementwise_fma(a, b, c); }
template <class T> SPILLWAY_AMP T rsqrt(T x) { return 1 / sqrt(x); }
template <class T> SPILLWAY_AMP T rcbrt(T x) { return 1 / cbrt(x); }
template <class T> SPILLWAY_AMP T phi(T x) { return erfc(-x / root_two) / 2; }
template <class T> SPILLWAY_AMP T scalb(T x, T power) {
  return __builtin_isnan(power) ? power
                                : ldexp(x, static_cast<int>(fmin(fmax(power, T(-5000)), T(5000))));
}

// The argument is reduced exactly, before pi comes into it.
template <class T> SPILLWAY_AMP T sinpi(T x) {
  const T turn = remainder(x, T(2));
  return sin(T(pi) * (fabs(turn) <= T(0.5) ? turn : copysign(T(1), turn) - turn));
}
template <class T> SPILLWAY_AMP T cospi(T x) {
  return sin(T(pi) * (T(0.5) - fabs(remainder(x, T(2)))));
}
template <class T> SPILLWAY_AMP T tanpi(T x) { return sinpi(x) / cospi(x); }

/// Newton's method on the logarithm of erfc, which is concave, so that it converges from above.
SPILLWAY_AMP inline double inverse_of_tail(double tail) {
  if (tail == 0) return std::numeric_limits<double>::infinity();
  double x = sqrt(-log(tail));
  for (int step = 0; step < 6; ++step)
    if (const double now = erfc(x); now > 0)
      x += log(now / tail) * exp((x * x) + log(now)) * sqrt(pi) / 2;
  return x;
}
template <class T> SPILLWAY_AMP T erfinv(T y) {
  if (!(fabs(y) <= T(0.5))) return copysign(T(inverse_of_tail(1.0 - fabs(y))), y);
  double x = y * sqrt(pi) / 2;
  for (int step = 0; step < 4; ++step) x -= (erf(x) - y) * exp(x * x) * sqrt(pi) / 2;
  return x;
}
template <class T> SPILLWAY_AMP T erfcinv(T y) {
  return y < T(0.5) ? inverse_of_tail(y) : erfinv(1.0 - y);
}
template <class T> SPILLWAY_AMP T probit(T p) { return -root_two * erfcinv(2.0 * p); }

template <class T> SPILLWAY_AMP T frexp(T x, int *power) {
  *power = x != 0 && __builtin_isfinite(x) ? ilogb(x) + 1 : 0;
  return ldexp(x, -*power);
}
template <class T> SPILLWAY_AMP T modf(T x, T *whole) {
  *whole = trunc(x);
  return copysign(__builtin_isinf(x) ? T(0) : x - *whole, x);
}
/// The quotient's sign and its last three bits.
template <class T> SPILLWAY_AMP T remquo(T x, T y, int *quotient) {
  const T part = fmod(fabs(x), 8 * fabs(y));
  const T times = round((part / fabs(y)) - (remainder(part, y) / fabs(y)));
  const int last = __builtin_isfinite(times) ? static_cast<int>(times) % 8 : 0;
  *quotient = __builtin_signbit(x) == __builtin_signbit(y) ? last : -last;
  return remainder(x, y);
}
template <class T> SPILLWAY_AMP T lgamma(T x, int *sign) {
  *sign = __builtin_signbit(x) && (x == 0 || sinpi(x) < 0) ? -1 : 1;
  return lgamma(x);
}

} // namespace spillway::amp::math
