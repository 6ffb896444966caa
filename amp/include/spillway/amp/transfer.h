// Copies between a region and iterators: directly where they are contiguous, else through a buffer.
#pragma once

#include "window.h"

#include <algorithm>
#include <iterator>
#include <memory>

namespace spillway::amp {

template <class Iterator, class T>
constexpr bool is_contiguous =
    std::is_same<Iterator, T *>::value || std::is_same<Iterator, const T *>::value ||
    (!std::is_same<T, bool>::value &&
     (std::is_same<Iterator, typename std::vector<T>::iterator>::value ||
      std::is_same<Iterator, typename std::vector<T>::const_iterator>::value));

/// Room for elements that need no default constructor.
template <class T> auto staging(size_t count) {
  const auto free = [count](T *all) { std::allocator<T>().deallocate(all, count); };
  return std::unique_ptr<T, decltype(free)>(std::allocator<T>().allocate(count), free);
}

template <class T, class Iterator> void fill(const Region &to, Iterator first) {
  const size_t count = elements_in(to);
  if constexpr (is_contiguous<Iterator, T>) {
    write(std::addressof(*first), count * sizeof(T), to);
  } else {
    const auto all = staging<T>(count);
    // An input iterator must not be stepped past the last element.
    for (size_t i = 0; new (all.get() + i) T(*first), ++i < count;) ++first;
    write(all.get(), count * sizeof(T), to);
  }
}

/// A shorter range fills the first elements.
template <class T, class Iterator> void fill(const Region &to, Iterator first, Iterator last) {
  const size_t room = elements_in(to);
  const char *too_long = "the range has more elements than its destination";
  if constexpr (is_contiguous<Iterator, T>) {
    require(static_cast<size_t>(last - first) <= room, too_long);
    if (first != last) write(std::addressof(*first), (last - first) * sizeof(T), to);
  } else {
    const auto all = staging<T>(room);
    size_t count = 0;
    for (; first != last; ++first) {
      require(count < room, too_long);
      new (all.get() + count++) T(*first);
    }
    write(all.get(), count * sizeof(T), to);
  }
}

template <class T, class Iterator> void drain(const Region &from, Iterator to) {
  if constexpr (is_contiguous<Iterator, T>) {
    read(from, std::addressof(*to));
  } else {
    const size_t count = elements_in(from);
    const auto all = staging<T>(count);
    read(from, all.get());
    for (size_t i = 0; i < count; ++i, ++to) *to = all.get()[i];
  }
}

} // namespace spillway::amp
