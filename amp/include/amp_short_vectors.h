#pragma once

#include "amp.h"
#include "spillway/amp/norm.h"

namespace spillway::amp {

template <class T, int N> class ShortVector {
  using Two = ShortVector<T, 2>;
  using Three = ShortVector<T, 3>;
  using Four = ShortVector<T, 4>;
  static constexpr bool clamps = std::is_class<T>::value;

public:
  using value_type = T;
  static constexpr int size = N;

  SPILLWAY_BOTH ShortVector() : values_{} {}
  SPILLWAY_BOTH ShortVector(T all) {
    for (T &one : values_) one = all;
  }
  template <int M = N, SPILLWAY_IF(M == 2)>
  SPILLWAY_BOTH ShortVector(T v0, T v1) : values_{v0, v1} {}
  template <int M = N, SPILLWAY_IF(M == 3)>
  SPILLWAY_BOTH ShortVector(T v0, T v1, T v2) : values_{v0, v1, v2} {}
  template <int M = N, SPILLWAY_IF(M == 4)>
  SPILLWAY_BOTH ShortVector(T v0, T v1, T v2, T v3) : values_{v0, v1, v2, v3} {}
  template <class U, SPILLWAY_IF(clamps &&std::is_arithmetic<U>::value)>
  SPILLWAY_BOTH explicit ShortVector(U all) : ShortVector(T(all)) {}
  template <class... U, SPILLWAY_IF(clamps && sizeof...(U) == N)>
  SPILLWAY_BOTH ShortVector(U... values) : values_{T(values)...} {}
  template <class U> SPILLWAY_BOTH explicit ShortVector(const ShortVector<U, N> &other) {
    for (int i = 0; i < N; ++i) values_[i] = static_cast<T>(other[i]);
  }

  /// An extension: a component by its number, which need not be a constant.
  SPILLWAY_BOTH T &operator[](int i) { return values_[i]; }
  SPILLWAY_BOTH const T &operator[](int i) const { return values_[i]; }

#include "spillway/amp/swizzles.h"

  // An operand is read whole and a result is written whole, so each can be one access.
#define SPILLWAY_EACH(op)                                                                          \
  SPILLWAY_BOTH ShortVector &operator op## = (const ShortVector &other) {                          \
    return *this = *this op other;                                                                 \
  }                                                                                                \
  SPILLWAY_BOTH friend ShortVector operator op(ShortVector left, const ShortVector &right) {       \
    for (int i = 0; i < N; ++i) left.values_[i] op## = right[i];                                   \
    return left;                                                                                   \
  }
  SPILLWAY_EACH(+)
  SPILLWAY_EACH(-)
  SPILLWAY_EACH(*)
  SPILLWAY_EACH(/)
  SPILLWAY_EACH(%)
  SPILLWAY_EACH(&)
  SPILLWAY_EACH(|)
  SPILLWAY_EACH(^)
  SPILLWAY_EACH(<<)
  SPILLWAY_EACH(>>)
#undef SPILLWAY_EACH

  SPILLWAY_BOTH friend bool operator==(ShortVector left, ShortVector right) {
    bool same = true;
    for (int i = 0; i < N; ++i) same &= left[i] == right[i];
    return same;
  }
  SPILLWAY_BOTH friend bool operator!=(const ShortVector &left, const ShortVector &right) {
    return !(left == right);
  }
  SPILLWAY_BOTH ShortVector operator-() const { return *this * T(-1); }
  SPILLWAY_BOTH ShortVector operator~() const { return *this ^ ~T(); }
  SPILLWAY_BOTH ShortVector &operator++() { return *this += T(1); }
  SPILLWAY_BOTH ShortVector &operator--() { return *this -= T(1); }
  SPILLWAY_BOTH ShortVector operator++(int) {
    const ShortVector before = *this;
    ++*this;
    return before;
  }
  SPILLWAY_BOTH ShortVector operator--(int) {
    const ShortVector before = *this;
    --*this;
    return before;
  }

private:
  template <int I, class Self> SPILLWAY_BOTH static auto &component(Self &self) {
    static_assert(I < N, "the vector has no such component");
    return self.values_[I];
  }
  template <class Part, int... I> SPILLWAY_BOTH Part gather() const {
    return Part(component<I>(*this)...);
  }
  template <int I> SPILLWAY_BOTH T scatter(T value) { return component<I>(*this) = value; }
  template <int... I, int M> SPILLWAY_BOTH ShortVector<T, M> scatter(ShortVector<T, M> part) {
    int from = 0;
    ((component<I>(*this) = part[from++]), ...);
    return part;
  }

  T values_[N];
};

template <class T, int N> constexpr int ShortVector<T, N>::size;

} // namespace spillway::amp

namespace Concurrency::graphics {

using uint = unsigned;

template <class T, int N> struct short_vector {
  static_assert(N >= 2 && N <= 4, "a short vector has 1 to 4 components");
  using type = spillway::amp::ShortVector<T, N>;
};
template <class T> struct short_vector<T, 1> {
  using type = T;
};

template <class T> struct short_vector_traits {
  using value_type = T;
  static constexpr int size = 1;
};
template <class T, int N> struct short_vector_traits<spillway::amp::ShortVector<T, N>> {
  using value_type = T;
  static constexpr int size = N;
};

#define SPILLWAY_VECTOR(T, N)                                                                      \
  using T##_##N = spillway::amp::ShortVector<T, N>;                                                \
  namespace direct3d {                                                                             \
  using T##N = T##_##N;                                                                            \
  }
#define SPILLWAY_VECTORS(T) SPILLWAY_VECTOR(T, 2) SPILLWAY_VECTOR(T, 3) SPILLWAY_VECTOR(T, 4)
SPILLWAY_VECTORS(int)
SPILLWAY_VECTORS(uint)
SPILLWAY_VECTORS(float)
SPILLWAY_VECTORS(double)
SPILLWAY_VECTORS(norm)
SPILLWAY_VECTORS(unorm)
#undef SPILLWAY_VECTORS
#undef SPILLWAY_VECTOR

} // namespace Concurrency::graphics
