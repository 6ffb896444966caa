#pragma once

#include "window.h"

namespace spillway::amp {

template <class T> struct IsContainer : std::false_type {};
template <class T, int N> struct IsContainer<Concurrency::array<T, N>> : std::true_type {};
template <class T, int N> struct IsContainer<Concurrency::array_view<T, N>> : std::true_type {};

template <class T> constexpr bool check_element() {
  static_assert(!std::is_pointer<T>::value && !std::is_member_pointer<T>::value,
                "an element cannot be a pointer: it would point into another memory");
  static_assert(!std::is_polymorphic<T>::value, "an element cannot have virtual functions");
  static_assert(!IsContainer<std::remove_cv_t<T>>::value, "an element cannot be an array or view");
  return true;
}

/// Well-formed for a contiguous container of T that outlives the call.
template <class Container, class T>
using IfSource = std::enable_if_t<
    std::is_convertible<std::remove_pointer_t<decltype(std::declval<Container &>().data())> (*)[],
                        T (*)[]>::value &&
        (std::is_lvalue_reference<Container>::value || std::is_const<T>::value),
    decltype(std::declval<Container &>().size(), 0)>;

} // namespace spillway::amp

namespace Concurrency {

/// The preview's mark for data that a kernel only writes.
template <class T> using writeonly = T;

template <class T, int N> class array_view {
  using Extent = Concurrency::extent<N>;
  using Window = spillway::amp::Window<T, N>;
  using Plain = std::remove_const_t<T>;
  using Array = std::conditional_t<std::is_const<T>::value, const array<Plain, N>, array<Plain, N>>;
  template <class U> using Alike = std::conditional_t<std::is_const<T>::value, const U, U>;

public:
  static constexpr int rank = N;
  using value_type = T;

  SPILLWAY_BOTH explicit array_view(const Window &window) : window_(window) {}
  SPILLWAY_BOTH array_view(Array &source) : window_(spillway::amp::Inside::window(source)) {}
  /// The view keeps the data alive. Visual C++ lets a temporary bind to the reference above.
  array_view(Array &&source) : array_view(source) {}
  template <class U, SPILLWAY_IF(std::is_same<const U, T>::value && !std::is_const<U>::value)>
  SPILLWAY_BOTH array_view(const array_view<U, N> &other)
      : window_(spillway::amp::Inside::window(other)) {}

  SPILLWAY_BOTH array_view(const Extent &size, T *source) : window_(over(source, size), size) {}
  template <class Container, spillway::amp::IfSource<Container, T> = 0>
  array_view(const Extent &size, Container &&source) : array_view(size, data_of(source, size)) {}
  template <class Container, spillway::amp::IfSource<Container &, T> = 0>
  explicit array_view(Container &source) : array_view(static_cast<int>(source.size()), source) {}
  template <int Size>
  SPILLWAY_BOTH explicit array_view(T (&source)[Size]) : array_view(Extent(Size), source) {}

#define SPILLWAY_FROM(extent, ...)                                                                 \
  SPILLWAY_BOTH array_view(__VA_ARGS__, T *source) : array_view(Extent extent, source) {}          \
  template <class Container, spillway::amp::IfSource<Container, T> = 0>                            \
  array_view(__VA_ARGS__, Container &&source) : array_view(Extent extent, source) {}               \
  explicit array_view(__VA_ARGS__) : array_view(Extent extent) {}
  SPILLWAY_FROM((e0), int e0)
  SPILLWAY_FROM((e0, e1), int e0, int e1)
  SPILLWAY_FROM((e0, e1, e2), int e0, int e1, int e2)
#undef SPILLWAY_FROM

  explicit array_view(const Extent &size)
      : window_({nullptr, spillway::amp::allocate_without_source(Window::bytes_of(size))}, size) {
    static_assert(!std::is_const<T>::value, "a read-only view needs a source");
  }

  SPILLWAY_SHAPE()
  SPILLWAY_ELEMENTS(T, const)
  SPILLWAY_BOTH T &get_ref(const index<N> &at) const { return (*this)[at]; }

  SPILLWAY_BOTH T *data() const {
    static_assert(N == 1, "only a view of rank 1 is sure to have no gaps");
    return window_.first(spillway::amp::right_for<T>);
  }
  template <class U> SPILLWAY_BOTH array_view<Alike<U>, 1> reinterpret_as() const {
    static_assert(N == 1, "only a view of rank 1 is sure to have no gaps");
    return array_view<Alike<U>, 1>(window_.template reinterpreted<Alike<U>>());
  }
  template <int M>
  SPILLWAY_BOTH array_view<T, M> view_as(const Concurrency::extent<M> &size) const {
    static_assert(N == 1, "only a view of rank 1 is sure to have no gaps");
    return array_view<T, M>(window_.template reshaped<T>(size));
  }

  void copy_to(array<Plain, N> &to) const { copy(*this, to); }
  void copy_to(const array_view<Plain, N> &to) const { copy(*this, to); }

  void refresh() const { spillway::amp::refresh(window_.region()); }
  void discard_data() const {
    static_assert(!std::is_const<T>::value, "a read-only view cannot discard its data");
    spillway::amp::discard(window_.region());
  }
  void synchronize(access_type access = access_type_read) const {
    spillway::amp::synchronize(window_.region(), nullptr, access);
  }
  void synchronize_to(const accelerator_view &view, access_type access = access_type_read) const {
    spillway::amp::synchronize(window_.region(), &view, access);
  }
  completion_future synchronize_async(access_type access = access_type_read) const {
    const auto region = window_.region();
    return spillway::amp::in_background(
        {region}, [=] { spillway::amp::synchronize(region, nullptr, access); });
  }
  completion_future synchronize_to_async(const accelerator_view &view,
                                         access_type access = access_type_read) const {
    const auto region = window_.region();
    return spillway::amp::in_background({region},
                                        [=] { spillway::amp::synchronize(region, &view, access); });
  }

  accelerator_view get_source_accelerator_view() const {
    return home_of(*window_.head.buffer).view;
  }
  SPILLWAY_PROPERTY(source_accelerator_view, accelerator_view)

private:
  friend struct spillway::amp::Inside;

  template <class Container> static T *data_of(Container &source, const Extent &size) {
    spillway::amp::require(source.size() >= Window::bytes_of(size) / sizeof(T),
                           "the container is smaller than the view");
    return source.data();
  }
  static spillway::amp::WindowHead over(T *source, const Extent &size) {
    static_assert(spillway::amp::check_element<T>());
    return {nullptr, spillway::amp::wrap(source, Window::bytes_of(size))};
  }
  SPILLWAY_AMP static spillway::amp::WindowHead over(T *source, const Extent &size) {
    return {const_cast<Plain *>(source), nullptr, 0, size.size()};
  }
  SPILLWAY_BOTH const Window &indexed() const { return window_; }

  Window window_;
};

template <class T, int N> constexpr int array_view<T, N>::rank;

} // namespace Concurrency
