// The host code that these programs have in common. Each checks a sample of its results against a
// plain loop on the CPU. A first argument shrinks the problem by that factor.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

constexpr int repeats = 10;

inline int scaled(int size, int argc, char **argv) {
  return argc > 1 ? std::max(1, size / std::max(1, atoi(argv[1]))) : size;
}

inline int blocks_for(int threads, int block) { return (threads + block - 1) / block; }

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  printf("FAIL: %s\n", cudaGetErrorString(status));
  exit(1);
}

template <typename T> std::vector<T> random_values(size_t count, double low, double high) {
  static std::mt19937_64 generator;
  std::vector<T> values(count);
  for (T &value : values) value = T(low + (high - low) * std::ldexp(generator() >> 11, -53));
  return values;
}

template <typename T> T *to_device(const std::vector<T> &values) {
  T *memory;
  check(cudaMalloc(&memory, values.size() * sizeof(T)));
  check(cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
  return memory;
}

template <typename T> T *zeros_on_device(size_t count) { return to_device(std::vector<T>(count)); }

/// Compares about 500 results with `expected(i)`, and returns the exit status.
template <typename T, typename Expected>
int verdict(const T *results, size_t count, double tolerance, Expected expected) {
  check(cudaGetLastError());
  std::vector<T> found(count);
  check(cudaMemcpy(found.data(), results, count * sizeof(T), cudaMemcpyDefault));
  for (size_t i = 0; i < count; i += count / 500 | 1) {
    const auto wanted = expected(i);
    if (found[i] == wanted || std::fabs(found[i] - wanted) < tolerance * (1 + std::fabs(wanted)))
      continue;
    printf("FAIL: result %zu is %g, and not %g\n", i, double(found[i]), double(wanted));
    return 1;
  }
  puts("PASS");
  return 0;
}
