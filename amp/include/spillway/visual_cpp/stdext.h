// The iterators that Visual C++ asks for where an algorithm writes through a plain pointer.
#pragma once

#include <cassert>
#include <cstddef>
#include <iterator>

namespace spillway_implied::stdext {

template <class Pointer> class checked_array_iterator {
  using Self = checked_array_iterator;

public:
  using iterator_category = std::random_access_iterator_tag;
  using value_type = typename std::iterator_traits<Pointer>::value_type;
  using difference_type = std::ptrdiff_t;
  using pointer = Pointer;
  using reference = typename std::iterator_traits<Pointer>::reference;

  checked_array_iterator() = default;
  checked_array_iterator(Pointer first, size_t size, size_t at = 0)
      : first_(first), size_(size), at_(at) {}

  Pointer base() const { return first_ + at_; }
  reference operator*() const {
    assert(at_ < size_);
    return *base();
  }
  Pointer operator->() const { return &**this; }
  reference operator[](difference_type i) const { return *(*this + i); }

  Self &operator+=(difference_type step) {
    at_ += step;
    return *this;
  }
  Self &operator-=(difference_type step) { return *this += -step; }
  Self &operator++() { return *this += 1; }
  Self &operator--() { return *this -= 1; }
  Self operator++(int) { return ++*this - 1; }
  Self operator--(int) { return --*this + 1; }
  friend Self operator+(Self from, difference_type step) { return from += step; }
  friend Self operator+(difference_type step, Self from) { return from += step; }
  friend Self operator-(Self from, difference_type step) { return from -= step; }
  difference_type operator-(const Self &other) const { return base() - other.base(); }

  bool operator==(const Self &other) const { return base() == other.base(); }
  bool operator!=(const Self &other) const { return base() != other.base(); }
  bool operator<(const Self &other) const { return base() < other.base(); }
  bool operator>(const Self &other) const { return base() > other.base(); }
  bool operator<=(const Self &other) const { return base() <= other.base(); }
  bool operator>=(const Self &other) const { return base() >= other.base(); }

private:
  Pointer first_{};
  size_t size_ = 0;
  size_t at_ = 0;
};

template <class Pointer>
checked_array_iterator<Pointer> make_checked_array_iterator(Pointer first, size_t size,
                                                            size_t at = 0) {
  return {first, size, at};
}

template <class Pointer> using unchecked_array_iterator = Pointer;
template <class Pointer> Pointer make_unchecked_array_iterator(Pointer first) { return first; }

} // namespace spillway_implied::stdext
