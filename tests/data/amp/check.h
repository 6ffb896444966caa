// Each program runs on the default accelerator, prints what failed, and ends with "N checks".
#pragma once

#include <amp.h>

#include <numeric>
#include <string>

using namespace concurrency;

inline int checks = 0;
#define CHECK(...) (++checks, (__VA_ARGS__) || std::printf("FAILED line %d: %s\n", __LINE__, #__VA_ARGS__))

template <class Exception, class Action> bool throws(const char *words, Action action) {
  try {
    action();
  } catch (const Exception &error) {
    return std::strstr(error.what(), words) != nullptr || std::printf("said: %s\n", error.what()) < 0;
  }
  return false;
}
#define THROWS(Exception, words, ...) CHECK(throws<Exception>(words, [&] { __VA_ARGS__; }))

inline std::vector<int> counting(int count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

/// Whether element i is `wanted(i)`.
template <class Values, class Wanted> bool each(const Values &values, Wanted wanted) {
  for (size_t i = 0; i < values.size(); ++i)
    if (values[i] != wanted(static_cast<int>(i))) return false;
  return true;
}

inline int finish() { return std::printf("%d checks\n", checks) < 0; }
