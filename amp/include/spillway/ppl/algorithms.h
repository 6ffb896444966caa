// The PPL's parallel loops and algorithms.
#pragma once

#include "tbb.h"

#include <oneapi/tbb/combinable.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_for_each.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/parallel_reduce.h>
#include <oneapi/tbb/parallel_sort.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

namespace spillway::ppl {

template <class Iterator>
using Category = typename std::iterator_traits<Iterator>::iterator_category;

/// Reaches any place of a range in one step, also where its iterators cannot.
template <class Iterator,
          bool = std::is_base_of<std::random_access_iterator_tag, Category<Iterator>>::value>
struct Places {
  Places(Iterator start, size_t) : first(start) {}
  Iterator operator[](size_t i) const { return first + i; }

  Iterator first;
};
template <class Iterator> struct Places<Iterator, false> : std::vector<Iterator> {
  Places(Iterator first, size_t count) : std::vector<Iterator>(1, first) {
    while (this->size() <= count) this->push_back(++first);
  }
};

} // namespace spillway::ppl

namespace Concurrency {

using tbb::affinity_partitioner;
using tbb::auto_partitioner;
using tbb::combinable;
using tbb::parallel_for;
using tbb::parallel_invoke;
using tbb::static_partitioner;

/// The chunk's size is a hint, which oneTBB's loops over indices do not take.
struct simple_partitioner : tbb::simple_partitioner {
  explicit simple_partitioner(size_t) {}
};

/// On 32-bit Windows `size_t` is `unsigned`, so programs mix them.
template <class First, class Last, class Function, class Index = std::common_type_t<First, Last>,
          std::enable_if_t<!std::is_same<First, Last>::value, int> = 0>
void parallel_for(First first, Last last, const Function &function) {
  tbb::parallel_for<Index>(first, last, function);
}

template <class Iterator, class Function, class... Partitioner,
          class = spillway::ppl::Category<Iterator>>
void parallel_for_each(Iterator first, Iterator last, const Function &function, Partitioner &&...) {
  tbb::parallel_for_each(first, last, function);
}

/// Both functions must be associative, and need not be commutative.
template <class Iterator, class T, class OfRange, class Join>
T parallel_reduce(Iterator first, Iterator last, const T &identity, const OfRange &of_range,
                  const Join &join) {
  const size_t count = std::distance(first, last);
  const spillway::ppl::Places<Iterator> at(first, count);
  return tbb::parallel_reduce(
      tbb::blocked_range<size_t>(0, count), identity,
      [&](const auto &part, const T &before) -> T {
        return join(before, of_range(at[part.begin()], at[part.end()], identity));
      },
      join);
}
template <class Iterator, class Join = std::plus<>>
auto parallel_reduce(Iterator first, Iterator last,
                     const typename std::iterator_traits<Iterator>::value_type &identity,
                     Join join = {}) {
  const auto of_range = [&](Iterator from, Iterator to, const auto &start) {
    return std::accumulate(from, to, start, join);
  };
  return Concurrency::parallel_reduce(first, last, identity, of_range, join);
}

template <class In, class Out, class Function, class... Partitioner>
auto parallel_transform(In first, In last, Out result, const Function &function, Partitioner &&...)
    -> decltype(void(*result = function(*first)), Out(result)) {
  const size_t count = std::distance(first, last);
  const spillway::ppl::Places<In> from(first, count);
  const spillway::ppl::Places<Out> to(result, count);
  tbb::parallel_for<size_t>(0, count, [&](size_t i) { *to[i] = function(*from[i]); });
  return to[count];
}
template <class In, class Second, class Out, class Function, class... Partitioner>
auto parallel_transform(In first, In last, Second second, Out result, const Function &function,
                        Partitioner &&...)
    -> decltype(void(*result = function(*first, *second)), Out(result)) {
  const size_t count = std::distance(first, last);
  const spillway::ppl::Places<In> left(first, count);
  const spillway::ppl::Places<Second> right(second, count);
  const spillway::ppl::Places<Out> to(result, count);
  tbb::parallel_for<size_t>(0, count, [&](size_t i) { *to[i] = function(*left[i], *right[i]); });
  return to[count];
}

// The three sorts differ only in speed. The last parameter is the size of a chunk.
template <class Iterator, class Less = std::less<>>
void parallel_sort(Iterator first, Iterator last, const Less &less = {}, size_t = 0) {
  tbb::parallel_sort(first, last, less);
}
template <class Iterator, class Less = std::less<>>
void parallel_buffered_sort(Iterator first, Iterator last, const Less &less = {}, size_t = 0) {
  tbb::parallel_sort(first, last, less);
}
template <class Iterator> void parallel_radixsort(Iterator first, Iterator last) {
  tbb::parallel_sort(first, last);
}
template <class Iterator, class Key>
void parallel_radixsort(Iterator first, Iterator last, const Key &key, size_t = 0) {
  tbb::parallel_sort(first, last, [&](const auto &a, const auto &b) { return key(a) < key(b); });
}

} // namespace Concurrency
