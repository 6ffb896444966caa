// `index` and `extent`.
#pragma once

#include "exceptions.h"
#include "macros.h"

#include <type_traits>

namespace spillway::amp {

/// N integers, the most significant first.
template <class Self, int N> class Coordinates {
  static_assert(N > 0, "the rank must be positive");

public:
  static constexpr int rank = N;
  using value_type = int;

  SPILLWAY_BOTH Coordinates() : values_{} {}
  SPILLWAY_BOTH explicit Coordinates(int c0) : values_{c0} {
    static_assert(N == 1, "one component is for rank 1");
  }
  SPILLWAY_BOTH Coordinates(int c0, int c1) : values_{c0, c1} {
    static_assert(N == 2, "two components are for rank 2");
  }
  SPILLWAY_BOTH Coordinates(int c0, int c1, int c2) : values_{c0, c1, c2} {
    static_assert(N == 3, "three components are for rank 3");
  }
  SPILLWAY_BOTH explicit Coordinates(const int *components) {
    for (int i = 0; i < N; ++i) values_[i] = components[i];
  }

  SPILLWAY_BOTH int operator[](unsigned i) const { return values_[i]; }
  SPILLWAY_BOTH int &operator[](unsigned i) { return values_[i]; }
  SPILLWAY_BOTH const int *spillway_data() const { return values_; }

  // The preview's names, which count from the least significant.
  SPILLWAY_BOTH int get_x() const { return from_last<0>(); }
  SPILLWAY_BOTH int get_y() const { return from_last<1>(); }
  SPILLWAY_BOTH int get_z() const { return from_last<2>(); }
  SPILLWAY_PROPERTY(x, int)
  SPILLWAY_PROPERTY(y, int)
  SPILLWAY_PROPERTY(z, int)

  SPILLWAY_BOTH friend bool operator==(const Self &a, const Self &b) {
    for (int i = 0; i < N; ++i)
      if (a[i] != b[i]) return false;
    return true;
  }
  SPILLWAY_BOTH friend bool operator!=(const Self &a, const Self &b) { return !(a == b); }

#define SPILLWAY_WITH_INT(op)                                                                      \
  SPILLWAY_BOTH Self &operator op## = (int value) {                                                \
    for (int &one : values_) one op## = value;                                                     \
    return self();                                                                                 \
  }                                                                                                \
  SPILLWAY_BOTH friend Self operator op(Self a, int b) { return a op## = b; }                      \
  SPILLWAY_BOTH friend Self operator op(int a, Self b) {                                           \
    for (int i = 0; i < N; ++i) b[i] = a op b[i];                                                  \
    return b;                                                                                      \
  }
  SPILLWAY_WITH_INT(+)
  SPILLWAY_WITH_INT(-)
  SPILLWAY_WITH_INT(*)
  SPILLWAY_WITH_INT(/)
  SPILLWAY_WITH_INT(%)
#undef SPILLWAY_WITH_INT

  SPILLWAY_BOTH Self &operator+=(const Self &other) { return add(other, 1); }
  SPILLWAY_BOTH Self &operator-=(const Self &other) { return add(other, -1); }
  SPILLWAY_BOTH friend Self operator+(Self a, const Self &b) { return a += b; }
  SPILLWAY_BOTH friend Self operator-(Self a, const Self &b) { return a -= b; }
  SPILLWAY_BOTH Self &operator++() { return *this += 1; }
  SPILLWAY_BOTH Self &operator--() { return *this -= 1; }
  SPILLWAY_BOTH Self operator++(int) { return ++*this - 1; }
  SPILLWAY_BOTH Self operator--(int) { return --*this + 1; }

protected:
  template <class Other> SPILLWAY_BOTH Self &add(const Other &other, int sign) {
    for (int i = 0; i < N; ++i) values_[i] += sign * other[i];
    return self();
  }

private:
  SPILLWAY_BOTH Self &self() { return static_cast<Self &>(*this); }
  template <int I> SPILLWAY_BOTH int from_last() const {
    static_assert(I < N, "the rank has no such dimension");
    return values_[N - 1 - I];
  }

  int values_[N];
};

template <class Self, int N> constexpr int Coordinates<Self, N>::rank;

/// A tile's size in one dimension, as a type. Visual C++ deduces N in `template <unsigned N> void
/// f(tiled_index<N>)`. Standard C++ allows that only for an array's bound, which cannot be 0, and
/// Clang also for the number of an address space.
template <int D> using Side = char __attribute__((address_space(D)));
template <class T> constexpr int side_length = 0;
template <int D> constexpr int side_length<Side<D>> = D;

} // namespace spillway::amp

namespace Concurrency {

template <class S0, class S1 = spillway::amp::Side<0>, class S2 = spillway::amp::Side<0>>
class basic_tiled_extent;
template <int... D> using tiled_extent = basic_tiled_extent<spillway::amp::Side<D>...>;
template <int N> class dynamic_tiled_extent;

template <int N> class index : public spillway::amp::Coordinates<index<N>, N> {
public:
  using spillway::amp::Coordinates<index, N>::Coordinates;
};

template <int N> class extent : public spillway::amp::Coordinates<extent<N>, N> {
  using Base = spillway::amp::Coordinates<extent, N>;

public:
  using Base::Base;
  using Base::operator+=;
  using Base::operator-=;

  SPILLWAY_BOTH unsigned size() const {
    unsigned product = 1;
    for (int i = 0; i < N; ++i) product *= (*this)[i];
    return product;
  }
  SPILLWAY_BOTH bool contains(const index<N> &at) const {
    for (int i = 0; i < N; ++i)
      if (at[i] < 0 || at[i] >= (*this)[i]) return false;
    return true;
  }

  SPILLWAY_BOTH extent &operator+=(const index<N> &other) { return this->add(other, 1); }
  SPILLWAY_BOTH extent &operator-=(const index<N> &other) { return this->add(other, -1); }
  SPILLWAY_BOTH extent operator+(const index<N> &other) const { return extent(*this) += other; }
  SPILLWAY_BOTH extent operator-(const index<N> &other) const { return extent(*this) -= other; }

  template <int... D> SPILLWAY_BOTH auto tile() const {
    static_assert(sizeof...(D) == N, "a tile has the rank of its extent");
    static_assert(((D > 0) && ...), "every dimension of a tile must be positive");
    return tiled_extent<D...>(*this);
  }
  /// An extension: tiles of a size that is chosen at run time.
  SPILLWAY_BOTH dynamic_tiled_extent<N> tile(const extent &size) const { return {*this, size}; }
};

/// The preview's compute domain, which need not start at zero.
template <int N> class grid : public Concurrency::extent<N> {
public:
  using Concurrency::extent<N>::extent;
  grid() = default;
  SPILLWAY_BOTH grid(const Concurrency::extent<N> &size) : Concurrency::extent<N>(size) {}
  SPILLWAY_BOTH grid(const index<N> &first, const Concurrency::extent<N> &size)
      : Concurrency::extent<N>(size), origin(first) {}

  SPILLWAY_BOTH bool contains(const index<N> &at) const {
    return get_extent().contains(at - origin);
  }
  template <int... D> auto tile() const {
    if (origin != index<N>())
      throw unsupported_feature("only a grid that starts at zero can be tiled");
    return get_extent().template tile<D...>();
  }

  SPILLWAY_BOTH Concurrency::extent<N> get_extent() const { return *this; }
  SPILLWAY_PROPERTY(extent, Concurrency::extent<N>)

  index<N> origin;
};

} // namespace Concurrency
