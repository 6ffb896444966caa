// `copy` and `copy_async`.
#pragma once

#include "array.h"

namespace spillway::amp {

template <class Container> using ElementOf = std::remove_const_t<typename Container::value_type>;

template <class C> constexpr bool is_container = IsContainer<std::decay_t<C>>::value;

/// A `copy` whose arguments have been checked. It holds no reference to a view.
struct Transfer {
  std::vector<Region> regions;
  std::function<void()> run;
};

template <class To> Region destination(To &to) {
  static_assert(!std::is_const<std::remove_reference_t<decltype(to[index<To::rank>()])>>::value,
                "the destination is read-only");
  return Inside::region(to);
}

template <class From, class To, SPILLWAY_IF(is_container<From> &&is_container<To>)>
Transfer transfer(const From &from, To &to) {
  static_assert(From::rank == To::rank, "both sides must have one rank");
  static_assert(std::is_same<ElementOf<From>, ElementOf<To>>::value,
                "both sides must have one element type");
  require(from.get_extent() == to.get_extent(), "both sides of a copy must have one extent");
  const Region source = Inside::region(from);
  const Region target = destination(to);
  return {{source, target}, [=] { copy(source, target); }};
}

template <class From, class Iterator, SPILLWAY_IF(is_container<From> && !is_container<Iterator>)>
Transfer transfer(const From &from, Iterator to) {
  const Region source = Inside::region(from);
  return {{source}, [=] { drain<ElementOf<From>>(source, to); }};
}

template <class Iterator, class To, SPILLWAY_IF(!is_container<Iterator> && is_container<To>)>
Transfer transfer(Iterator first, To &to) {
  const Region target = destination(to);
  return {{target}, [=] { fill<ElementOf<To>>(target, first); }};
}

template <class Iterator, class To> Transfer transfer(Iterator first, Iterator last, To &to) {
  const Region target = destination(to);
  return {{target}, [=] { fill<ElementOf<To>>(target, first, last); }};
}

inline completion_future start(const Transfer &work) {
  return in_background(work.regions, work.run);
}

} // namespace spillway::amp

namespace Concurrency {

template <class From, class To,
          SPILLWAY_IF(spillway::amp::is_container<From> || spillway::amp::is_container<To>)>
void copy(From &&from, To &&to) {
  spillway::amp::transfer(from, to).run();
}
template <class From, class To,
          SPILLWAY_IF(spillway::amp::is_container<From> || spillway::amp::is_container<To>)>
completion_future copy_async(From &&from, To &&to) {
  return spillway::amp::start(spillway::amp::transfer(from, to));
}

// These are more specialised than std::copy, which the iterators bring into view.
template <class Iterator, class T, int N>
void copy(Iterator first, Iterator last, array<T, N> &to) {
  spillway::amp::transfer(first, last, to).run();
}
template <class Iterator, class T, int N>
void copy(Iterator first, Iterator last, const array_view<T, N> &to) {
  spillway::amp::transfer(first, last, to).run();
}
template <class Iterator, class To, SPILLWAY_IF(spillway::amp::is_container<To>)>
completion_future copy_async(Iterator first, Iterator last, To &&to) {
  return spillway::amp::start(spillway::amp::transfer(first, last, to));
}

} // namespace Concurrency
