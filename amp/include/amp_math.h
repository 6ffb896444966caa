// `precise_math` and `fast_math`. On the CPU's side each name means the standard library's
// function.
#pragma once

#include "amp.h"
#include "spillway/amp/derived_math.h"

#include <cmath>

/// `name` and `namef` for floats, in a namespace of their own, beside the host's.
#define SPILLWAY_FLOAT(Result, name, parameters, ...)                                              \
  inline namespace kernels {                                                                       \
  SPILLWAY_AMP inline Result name parameters { return __VA_ARGS__; }                               \
  SPILLWAY_AMP inline Result name##f parameters { return __VA_ARGS__; }                            \
  }
#define SPILLWAY_DOUBLE(Result, name, parameters, ...)                                             \
  inline namespace kernels {                                                                       \
  SPILLWAY_AMP inline Result name parameters { return __VA_ARGS__; }                               \
  }
#define SPILLWAY_HOST(name)                                                                        \
  using ::name##f;                                                                                 \
  using ::name;                                                                                    \
  using std::name;
#define SPILLWAY_ONE(name)                                                                         \
  SPILLWAY_FLOAT(float, name, (float x), spillway::amp::math::name(x))                             \
  SPILLWAY_WIDE(double, name, (double x), spillway::amp::math::name(x))
#define SPILLWAY_TWO(name)                                                                         \
  SPILLWAY_FLOAT(float, name, (float x, float y), spillway::amp::math::name(x, y))                 \
  SPILLWAY_WIDE(double, name, (double x, double y), spillway::amp::math::name(x, y))               \
  SPILLWAY_MIXED(name)
/// As in `pow(x, 2)`. The standard library's template would match better, and it is for the host.
#define SPILLWAY_MIXED(name)                                                                       \
  inline namespace kernels {                                                                       \
  template <class A, class B,                                                                      \
            SPILLWAY_IF(std::is_arithmetic<A>::value &&std::is_arithmetic<B>::value)>              \
  SPILLWAY_AMP auto name(A x, B y) {                                                               \
    using Common = SPILLWAY_COMMON_TYPE(A, B);                                                     \
    return name(static_cast<Common>(x), static_cast<Common>(y));                                   \
  }                                                                                                \
  }
#define SPILLWAY_WITH(name, Float, Double)                                                         \
  SPILLWAY_FLOAT(float, name, (float x, Float y), spillway::amp::math::name(x, y))                 \
  SPILLWAY_WIDE(double, name, (double x, Double y), spillway::amp::math::name(x, y))
#define SPILLWAY_TEST(name)                                                                        \
  SPILLWAY_FLOAT(int, name, (float x), __builtin_##name(x) != 0)                                   \
  SPILLWAY_WIDE(int, name, (double x), __builtin_##name(x) != 0)                                   \
  using std::name;

// clang-format off
/// What both namespaces have, and compute alike.
#define SPILLWAY_COMMON()                                                                          \
  SPILLWAY_ONE(acos) SPILLWAY_ONE(asin) SPILLWAY_ONE(atan) SPILLWAY_ONE(ceil) SPILLWAY_ONE(cosh)   \
  SPILLWAY_ONE(fabs) SPILLWAY_ONE(floor) SPILLWAY_ONE(round) SPILLWAY_ONE(sinh) SPILLWAY_ONE(tanh) \
  SPILLWAY_ONE(trunc) SPILLWAY_TWO(atan2) SPILLWAY_TWO(fmax) SPILLWAY_TWO(fmin) SPILLWAY_TWO(fmod) \
  SPILLWAY_WITH(frexp, int *, int *) SPILLWAY_WITH(ldexp, int, int)                                \
  SPILLWAY_WITH(modf, float *, double *)                                                           \
  SPILLWAY_TEST(isfinite) SPILLWAY_TEST(isinf) SPILLWAY_TEST(isnan) SPILLWAY_TEST(signbit)         \
  SPILLWAY_FLOAT(void, sincos, (float x, float *s, float *c), *s = sinf(x), *c = cosf(x), void())  \
  SPILLWAY_HOST(acos) SPILLWAY_HOST(asin) SPILLWAY_HOST(atan) SPILLWAY_HOST(atan2)                 \
  SPILLWAY_HOST(ceil) SPILLWAY_HOST(cos) SPILLWAY_HOST(cosh) SPILLWAY_HOST(exp)                    \
  SPILLWAY_HOST(exp2) SPILLWAY_HOST(fabs) SPILLWAY_HOST(floor) SPILLWAY_HOST(fmax)                 \
  SPILLWAY_HOST(fmin) SPILLWAY_HOST(fmod) SPILLWAY_HOST(frexp) SPILLWAY_HOST(ldexp)                \
  SPILLWAY_HOST(log) SPILLWAY_HOST(log10) SPILLWAY_HOST(log2) SPILLWAY_HOST(modf)                  \
  SPILLWAY_HOST(pow) SPILLWAY_HOST(round) SPILLWAY_HOST(sin) SPILLWAY_HOST(sinh)                   \
  SPILLWAY_HOST(sqrt) SPILLWAY_HOST(tan) SPILLWAY_HOST(tanh) SPILLWAY_HOST(trunc)
/// What `fast_math` approximates.
#define SPILLWAY_APPROXIMATED(X)                                                                   \
  X(cos) X(exp) X(exp2) X(log) X(log10) X(log2) X(rsqrt) X(sin) X(sqrt) X(tan)

namespace Concurrency::precise_math {
#define SPILLWAY_WIDE SPILLWAY_DOUBLE
#define SPILLWAY_COMMON_TYPE(A, B) std::conditional_t<std::is_same<std::common_type_t<A, B>, float>::value, float, double>
SPILLWAY_APPROXIMATED(SPILLWAY_ONE)
SPILLWAY_TWO(pow)
SPILLWAY_COMMON()
#define SPILLWAY_STANDARD_ONE(name) SPILLWAY_ONE(name) SPILLWAY_HOST(name)
#define SPILLWAY_STANDARD_TWO(name) SPILLWAY_TWO(name) SPILLWAY_HOST(name)
SPILLWAY_STANDARD_ONE(acosh) SPILLWAY_STANDARD_ONE(asinh) SPILLWAY_STANDARD_ONE(atanh)
SPILLWAY_STANDARD_ONE(cbrt) SPILLWAY_STANDARD_ONE(erf) SPILLWAY_STANDARD_ONE(erfc)
SPILLWAY_STANDARD_ONE(expm1) SPILLWAY_STANDARD_ONE(lgamma) SPILLWAY_STANDARD_ONE(log1p)
SPILLWAY_STANDARD_ONE(logb) SPILLWAY_STANDARD_ONE(nearbyint) SPILLWAY_STANDARD_ONE(tgamma)
SPILLWAY_STANDARD_TWO(copysign) SPILLWAY_STANDARD_TWO(fdim) SPILLWAY_STANDARD_TWO(hypot)
SPILLWAY_STANDARD_TWO(nextafter) SPILLWAY_STANDARD_TWO(remainder)
SPILLWAY_ONE(cospi) SPILLWAY_ONE(erfcinv) SPILLWAY_ONE(erfinv) SPILLWAY_ONE(exp10)
SPILLWAY_ONE(phi) SPILLWAY_ONE(probit) SPILLWAY_ONE(rcbrt) SPILLWAY_ONE(sinpi) SPILLWAY_ONE(tanpi)
SPILLWAY_TWO(scalb) SPILLWAY_WITH(lgamma, int *, int *) SPILLWAY_TEST(isnormal)
SPILLWAY_HOST(fma) SPILLWAY_HOST(ilogb) SPILLWAY_HOST(remquo) SPILLWAY_HOST(scalbn)
SPILLWAY_FLOAT(float, fma, (float a, float b, float c), spillway::amp::math::fma(a, b, c))
SPILLWAY_DOUBLE(double, fma, (double a, double b, double c), spillway::amp::math::fma(a, b, c))
SPILLWAY_FLOAT(int, ilogb, (float x), spillway::amp::math::ilogb(x))
SPILLWAY_DOUBLE(int, ilogb, (double x), spillway::amp::math::ilogb(x))
SPILLWAY_FLOAT(float, remquo, (float x, float y, int *q), spillway::amp::math::remquo(x, y, q))
SPILLWAY_DOUBLE(double, remquo, (double x, double y, int *q), spillway::amp::math::remquo(x, y, q))
SPILLWAY_FLOAT(float, scalbn, (float x, int power), spillway::amp::math::ldexp(x, power))
SPILLWAY_DOUBLE(double, scalbn, (double x, int power), spillway::amp::math::ldexp(x, power))
SPILLWAY_DOUBLE(void, sincos, (double x, double *s, double *c), *s = sin(x), *c = cos(x), void())
SPILLWAY_DOUBLE(float, nanf, (int), __builtin_nanf(""))
SPILLWAY_DOUBLE(double, nan, (int), __builtin_nan(""))
#define SPILLWAY_CLASS __builtin_fpclassify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO, x)
SPILLWAY_DOUBLE(int, fpclassify, (float x), SPILLWAY_CLASS)
SPILLWAY_DOUBLE(int, fpclassify, (double x), SPILLWAY_CLASS)
using std::fpclassify;
#undef SPILLWAY_COMMON_TYPE
#undef SPILLWAY_WIDE
} // namespace Concurrency::precise_math

namespace spillway::amp::fast {
#define SPILLWAY_BIND(name) SPILLWAY_BOUND(name, float, float) __asm__("amp.fast." #name);
SPILLWAY_APPROXIMATED(SPILLWAY_BIND)
SPILLWAY_BOUND(pow, float, float, float) __asm__("amp.fast.pow");
} // namespace spillway::amp::fast

namespace Concurrency::fast_math {
#define SPILLWAY_WIDE(...)
#define SPILLWAY_COMMON_TYPE(A, B) float
#define SPILLWAY_FAST(name) SPILLWAY_FLOAT(float, name, (float x), spillway::amp::fast::name(x))
SPILLWAY_APPROXIMATED(SPILLWAY_FAST)
SPILLWAY_FLOAT(float, pow, (float x, float y), spillway::amp::fast::pow(x, y))
SPILLWAY_MIXED(pow)
SPILLWAY_COMMON()
#undef SPILLWAY_COMMON_TYPE
#undef SPILLWAY_WIDE
} // namespace Concurrency::fast_math
// clang-format on
