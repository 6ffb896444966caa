// The kernels by which `spillway profile` measures a device's ceilings. Each thread makes `chains`
// times `trips` fused multiplies and adds, and the first leaves the count of them.
__device__ unsigned long long spillway_counters[2];

template <typename T> __device__ void multiply(int trips) {
  constexpr int chains = 8;
  T values[chains], sum = 0;
  for (int i = 0; i < chains; i++) values[i] = threadIdx.x + i;
#pragma unroll 32
  for (int trip = 0; trip < trips; trip++)
    for (T &value : values) value = fma(value, T(0.75), T(1));
  for (T value : values) sum += value;
  if (sum < 0) spillway_counters[1] = 1; // never, but the compiler cannot know
  if (threadIdx.x + blockIdx.x == 0) spillway_counters[0] = chains * trips;
}

extern "C" __global__ void floats() { multiply<float>(8192); }
extern "C" __global__ void doubles() { multiply<double>(2048); }

/// Leaves the cycles that it took.
extern "C" __global__ void cycles() {
  const long long start = clock64();
  long long now = start;
  while (now - start < 2000000) now = clock64();
  spillway_counters[0] = now - start;
}
