#pragma once

#include "array_view.h"
#include "transfer.h"

namespace spillway::amp {

inline Home home(const accelerator_view &view, access_type access = Concurrency::access_type_auto) {
  return {view, view, access};
}
inline Home home(const accelerator_view &view, const accelerator_view &associated) {
  return {view, associated, Concurrency::access_type_auto};
}
inline Home home() { return home(Concurrency::accelerator().get_default_view()); }

} // namespace spillway::amp

namespace Concurrency {

template <class T, int N> class array {
  static_assert(!std::is_const<T>::value, "an array's elements cannot be const");
  using Extent = Concurrency::extent<N>;
  using Window = spillway::amp::Window<T, N>;
  using View = Concurrency::accelerator_view;
  using Home = spillway::amp::Home;
  template <class I> using IfIterator = decltype(*std::declval<I &>(), ++std::declval<I &>(), 0);

public:
  static constexpr int rank = N;
  using value_type = T;

  // `Where` is nothing, a view, a view and an access type, or a staging array's two views.
  template <class... Where, class = decltype(spillway::amp::home(std::declval<Where>()...))>
  explicit array(const Extent &size, const Where &...where)
      : array(spillway::amp::home(where...), size) {}
  template <class Iterator, class... Where, IfIterator<Iterator> = 0,
            class = decltype(spillway::amp::home(std::declval<Where>()...))>
  array(const Extent &size, Iterator first, const Where &...where) : array(size, where...) {
    spillway::amp::fill<T>(window_.region(), first);
  }
  template <class Iterator, class... Where, IfIterator<Iterator> = 0,
            class = decltype(spillway::amp::home(std::declval<Where>()...))>
  array(const Extent &size, Iterator first, Iterator last, const Where &...where)
      : array(size, where...) {
    spillway::amp::fill<T>(window_.region(), first, last);
  }
  template <class Allocator>
  array(const Extent &size, const std::vector<T, Allocator> &source)
      : array(size, source.begin(), source.end()) {}
  template <class... Rest, int M = N, SPILLWAY_IF(M == 1)>
  explicit array(int e0, Rest &&...rest) : array(Extent(e0), rest...) {}
  template <class... Rest, int M = N, SPILLWAY_IF(M == 2)>
  explicit array(int e0, int e1, Rest &&...rest) : array(Extent(e0, e1), rest...) {}
  template <class... Rest, int M = N, SPILLWAY_IF(M == 3)>
  explicit array(int e0, int e1, int e2, Rest &&...rest) : array(Extent(e0, e1, e2), rest...) {}

  explicit array(const array_view<const T, N> &source) : array(source.get_extent()) {
    *this = source;
  }
  template <class... More>
  array(const array_view<const T, N> &source, const View &view, const More &...more)
      : array(source.get_extent(), view, more...) {
    *this = source;
  }
  array(const array &other) : array(other.home(), other.get_extent()) { other.copy_to(*this); }
  array(array &&other) noexcept : window_(other.window_) { other.window_ = Window(); }

  array &operator=(const array &other) {
    if (this != &other) *this = array(other);
    return *this;
  }
  array &operator=(array &&other) noexcept {
    if (this == &other) return *this;
    window_ = other.window_;
    other.window_ = Window();
    return *this;
  }
  array &operator=(const array_view<const T, N> &source) {
    source.copy_to(*this);
    return *this;
  }

  SPILLWAY_SHAPE()
  SPILLWAY_ELEMENTS(T, )
  SPILLWAY_ELEMENTS(const T, const)

  SPILLWAY_BOTH T *data() { return is_open() ? window_.first(spillway::amp::may_write) : nullptr; }
  SPILLWAY_BOTH const T *data() const {
    return is_open() ? window_.first(spillway::amp::may_read) : nullptr;
  }
  template <class U> SPILLWAY_BOTH array_view<U, 1> reinterpret_as() {
    return array_view<U, 1>(window_.template reinterpreted<U>());
  }
  template <class U> SPILLWAY_BOTH array_view<const U, 1> reinterpret_as() const {
    return array_view<const U, 1>(window_.template reinterpreted<const U>());
  }
  template <int M> SPILLWAY_BOTH array_view<T, M> view_as(const Concurrency::extent<M> &size) {
    return array_view<T, M>(window_.template reshaped<T>(size));
  }
  template <int M>
  SPILLWAY_BOTH array_view<const T, M> view_as(const Concurrency::extent<M> &size) const {
    return array_view<const T, M>(window_.template reshaped<const T>(size));
  }

  void copy_to(array &to) const { copy(*this, to); }
  void copy_to(const array_view<T, N> &to) const { copy(*this, to); }
  operator std::vector<T>() const {
    std::vector<T> all(window_.size.size());
    spillway::amp::drain<T>(window_.region(), all.begin());
    return all;
  }

  View get_accelerator_view() const { return home().view; }
  View get_associated_accelerator_view() const { return home().associated; }
  access_type get_cpu_access_type() const { return home().cpu_access; }
  SPILLWAY_PROPERTY(accelerator_view, View)
  SPILLWAY_PROPERTY(associated_accelerator_view, View)
  SPILLWAY_PROPERTY(cpu_access_type, access_type)

private:
  friend struct spillway::amp::Inside;

  array(const Home &where, const Extent &size)
      : window_({nullptr, allocate(Window::bytes_of(size), where)}, size) {
    static_assert(spillway::amp::check_element<T>());
  }
  bool is_open() const { return window_.head.buffer != nullptr && window_.head.buffer->is_open; }
  SPILLWAY_AMP bool is_open() const { return true; }
  SPILLWAY_BOTH const Window &indexed() const {
    spillway::amp::require(is_open(), "the CPU has no access to this array: copy it, use an "
                                      "array_view of it, or give it an access_type");
    return window_;
  }
  const Home &home() const {
    if (window_.head.buffer == nullptr) throw uninitialized_object("the array was moved from");
    return home_of(*window_.head.buffer);
  }

  Window window_;
};

template <class T, int N> constexpr int array<T, N>::rank;

} // namespace Concurrency
