// Buffers with seeded data, and a line for each result.
#pragma once
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <type_traits>

inline int arg(int argc, char **argv, int i, int fallback) { return i < argc ? atoi(argv[i]) : fallback; }

// From `low` up to `high`. Floats get a fraction.
template <typename T> T *buffer(size_t count, int low = 0, int high = 0) {
  static unsigned state = 1;
  T *values = (T *)malloc(count * sizeof(T) + 1), *device;
  for (size_t i = 0; i < count; ++i) {
    state = state * 1664525 + 1013904223;
    values[i] = (T)(low + (int)((state >> 8) % (high - low + 1)));
    if (std::is_floating_point<T>::value && high > low) values[i] += (T)((state >> 28) / 17.0);
  }
  cudaMalloc(&device, count * sizeof(T));
  cudaMemcpy(device, values, count * sizeof(T), cudaMemcpyHostToDevice);
  return device;
}

// A hash of integers' bits. Floats are summed by their position, and their signs are hashed.
template <typename T> void show(const char *kernel, const T *device, size_t count) {
  T *values = (T *)malloc(count * sizeof(T) + 1);
  cudaMemcpy(values, device, count * sizeof(T), cudaMemcpyDeviceToHost);
  unsigned long long hash = 0;
  double sum = 0;
  for (size_t i = 0; i < count; ++i) {
    const double value = (double)values[i];
    hash = hash * 1000003 + (std::is_floating_point<T>::value ? value == 0 && 1 / value < 0 : (long long)values[i]);
    sum += (value < 0 ? -value : value) * (1 + i % 7);
  }
  printf("%s h%llx %.17g %s\n", kernel, hash, sum, cudaGetErrorName(cudaGetLastError()));
}
