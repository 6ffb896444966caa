// `norm` and `unorm`: floats that are clamped to [-1, 1] and to [0, 1].
#pragma once

#include "macros.h"

namespace spillway::amp {

template <int Lowest> class Clamped {
public:
  SPILLWAY_BOTH Clamped() = default;
  SPILLWAY_BOTH explicit Clamped(float x) : value_(x < Lowest ? Lowest : (x > 1 ? 1 : x)) {}
  SPILLWAY_BOTH explicit Clamped(double x) : Clamped(static_cast<float>(x)) {}
  SPILLWAY_BOTH explicit Clamped(int x) : Clamped(static_cast<float>(x)) {}
  SPILLWAY_BOTH explicit Clamped(unsigned x) : Clamped(static_cast<float>(x)) {}
  template <int Other, SPILLWAY_IF(Other > Lowest)>
  SPILLWAY_BOTH Clamped(const Clamped<Other> &x) : value_(x) {}
  template <int Other, SPILLWAY_IF(Other < Lowest)>
  SPILLWAY_BOTH explicit Clamped(const Clamped<Other> &x) : Clamped(static_cast<float>(x)) {}

  SPILLWAY_BOTH operator float() const { return value_; }

#define SPILLWAY_CLAMPING(op)                                                                      \
  SPILLWAY_BOTH Clamped &operator op## = (const Clamped &other) {                                  \
    return *this = Clamped(value_ op other.value_);                                                \
  }                                                                                                \
  SPILLWAY_BOTH friend Clamped operator op(Clamped a, const Clamped &b) { return a op## = b; }
  SPILLWAY_CLAMPING(+)
  SPILLWAY_CLAMPING(-)
  SPILLWAY_CLAMPING(*)
  SPILLWAY_CLAMPING(/)
#undef SPILLWAY_CLAMPING

  template <int Own = Lowest, SPILLWAY_IF(Own < 0)> SPILLWAY_BOTH Clamped operator-() const {
    return Clamped(-value_);
  }
  SPILLWAY_BOTH Clamped &operator++() { return *this += Clamped(1); }
  SPILLWAY_BOTH Clamped &operator--() { return *this -= Clamped(1); }
  SPILLWAY_BOTH Clamped operator++(int) {
    const Clamped before = *this;
    ++*this;
    return before;
  }
  SPILLWAY_BOTH Clamped operator--(int) {
    const Clamped before = *this;
    --*this;
    return before;
  }

private:
  float value_ = 0;
};

} // namespace spillway::amp

namespace Concurrency::graphics {
using norm = spillway::amp::Clamped<-1>;
using unorm = spillway::amp::Clamped<0>;
} // namespace Concurrency::graphics

#define UNORM_ZERO (Concurrency::graphics::unorm(0))
#define UNORM_MIN (Concurrency::graphics::unorm(0))
#define UNORM_MAX (Concurrency::graphics::unorm(1))
#define NORM_ZERO (Concurrency::graphics::norm(0))
#define NORM_MIN (Concurrency::graphics::norm(-1))
#define NORM_MAX (Concurrency::graphics::norm(1))
