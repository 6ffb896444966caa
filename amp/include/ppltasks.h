// The PPL's tasks, and the ways to join them.
#pragma once

#include "spillway/ppl/task.h"

namespace spillway::ppl {

inline void results_of(const std::vector<task<void>> &all) {
  for (const auto &one : all) one.get();
}
template <class T> std::vector<T> results_of(const std::vector<task<T>> &all) {
  std::vector<T> results;
  results.reserve(all.size());
  for (const auto &one : all) results.push_back(one.get());
  return results;
}
/// The vectors are joined end to end.
template <class T> std::vector<T> results_of(const std::vector<task<std::vector<T>>> &all) {
  std::vector<T> results;
  for (const auto &one : all)
    for (const T &value : one.get()) results.push_back(value);
  return results;
}

inline size_t numbered(const task<void> &done, size_t number) {
  done.get();
  return number;
}
template <class T> std::pair<T, size_t> numbered(const task<T> &done, size_t number) {
  return {done.get(), number};
}

template <class T> bool has_succeeded(const task<T> &done) try {
  return done.wait() == Concurrency::completed;
} catch (...) {
  return false;
}

template <class T> task<std::vector<T>> as_list(const task<T> &one) {
  return one.then([](T value) { return std::vector<T>{value}; });
}

} // namespace spillway::ppl

namespace Concurrency {

template <class Iterator>
auto when_all(Iterator first, Iterator last, cancellation_token token = {}) {
  const std::vector<typename std::iterator_traits<Iterator>::value_type> all(first, last);
  return create_task([all] { return spillway::ppl::results_of(all); }, token);
}

/// The first result, with its task's number. It fails only if all of them do.
template <class Iterator>
auto when_any(Iterator first, Iterator last, cancellation_token token = {}) {
  const std::vector<typename std::iterator_traits<Iterator>::value_type> all(first, last);
  if (all.empty()) throw invalid_operation("when_any needs a task");
  const task_completion_event<size_t> winner;
  const auto left = std::make_shared<std::atomic<size_t>>(all.size());
  for (size_t i = 0; i < all.size(); ++i)
    all[i].spillway_when_done([winner, left, i, one = all[i]] {
      if (spillway::ppl::has_succeeded(one) || --*left == 0) winner.set(i);
    });
  return create_task(winner).then([all](size_t i) { return spillway::ppl::numbered(all[i], i); },
                                  token);
}

template <class T> auto operator&&(const task<T> &a, const task<T> &b) {
  const task<T> both[] = {a, b};
  return when_all(both, both + 2);
}
template <class T> auto operator&&(const task<std::vector<T>> &a, const task<T> &b) {
  return a && spillway::ppl::as_list(b);
}
template <class T> auto operator&&(const task<T> &a, const task<std::vector<T>> &b) {
  return spillway::ppl::as_list(a) && b;
}

template <class T> task<T> operator||(const task<T> &a, const task<T> &b) {
  const task<T> both[] = {a, b};
  return when_any(both, both + 2).then([](std::pair<T, size_t> first) { return first.first; });
}
inline task<void> operator||(const task<void> &a, const task<void> &b) {
  const task<void> both[] = {a, b};
  return when_any(both, both + 2).then([](size_t) {});
}

} // namespace Concurrency
