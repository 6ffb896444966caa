// Each kernel is launched in another way that a patch can edit: with 4 blocks of 256 and an `n` of 16.
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define cudaStream_t hipStream_t
#define cudaMalloc hipMalloc
#define cudaGraphKernelNodeGetParams hipGraphKernelNodeGetParams
#define cudaMemcpy hipMemcpy
#define cudaMemcpyDeviceToHost hipMemcpyDeviceToHost
#endif
#include <initializer_list>
#include <stdio.h>
#include <utility>

#define GLOBAL (blockIdx.x * blockDim.x + threadIdx.x)
#define THREADS 256

namespace gpu {
struct Shape {
  dim3 blocks, threads;
  size_t bytes;
  cudaStream_t stream;
};

#ifndef __HIP__
struct Overlapping {
  cudaLaunchAttribute attribute;
  cudaLaunchConfig_t config;

  explicit Overlapping(const Shape &of) {
    attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attribute.val.programmaticStreamSerializationAllowed = 1;
    config = {};
    config.gridDim = of.blocks;
    config.blockDim = of.threads;
    config.dynamicSmemBytes = of.bytes;
    config.stream = of.stream;
    config.attrs = &attribute;
    config.numAttrs = 1;
  }
  Overlapping(const Overlapping &) = delete;
};

inline bool is_recent(const void *kernel) {
  cudaFuncAttributes found;
  return cudaFuncGetAttributes(&found, kernel) == cudaSuccess && found.ptxVersion >= 90;
}
#endif

template <typename Kernel, typename... Args>
void run(Kernel kernel, const Shape &shape, Args &&...args) {
#if !defined(__HIP__) && !defined(NO_OVERLAP)
  if (is_recent(reinterpret_cast<const void *>(kernel))) {
    const Overlapping overlapping(shape);
    cudaLaunchKernelEx(&overlapping.config, kernel, std::forward<Args>(args)...);
    return;
  }
#endif
  kernel<<<shape.blocks, shape.threads, shape.bytes, shape.stream>>>(std::forward<Args>(args)...);
}
} // namespace gpu

#define CASE(number, type, ...) case number: { typedef type scalar; __VA_ARGS__(); break; }
#define EACH_CASE(...) CASE(0, int, __VA_ARGS__) CASE(1, unsigned, __VA_ARGS__)
#define DISPATCH(which, ...) switch (which) { EACH_CASE(__VA_ARGS__) }
#define ONCE(call) do { call; } while (0)
#define CHECK(call) do { if ((call) != 0) printf("%s failed\n", #call); } while (0)

#define LAUNCH_AS(T, count)                     \
  in_body<T><<<count, THREADS, 0,               \
               stream()>>>                      \
      ((T *)v, sixteen())

template <typename T> __global__ void in_argument(T *v, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  v[i] += i % n;
}
template <typename T, int N> __global__ void in_bare_argument(T *v, int n) { v[GLOBAL] += N * n; }
template <typename T> __global__ void in_body(T *v, int n) { v[GLOBAL] ^= GLOBAL / n; }

template <typename T> __global__ void instantiated(T *v, [[maybe_unused]] int n) { v[GLOBAL] -= n; }
template __global__ void instantiated<int>(int *, int);

template <typename T, int N, bool Negates = false>
__launch_bounds__(512) static __global__ void wrapped(T *v, int shape) {
  v[GLOBAL] += (Negates ? -N : N) * shape;
}

template <typename... Terms> __global__ void with_pack(int *v, int n, Terms... terms) {
  v[GLOBAL] += (n + ... + terms);
}

__global__ void wrapped_later(int *v, int n) { v[GLOBAL] += GLOBAL * n; }

template <typename... Parameters, typename... Args>
int run_flat(int blocks, unsigned threads, void (*kernel)(Parameters...), Args... args) {
  kernel<<<blocks, threads>>>(args...);
  return 0;
}

__global__ void asked_about(int *v, int n) {
  extern __shared__ int room[];
  v[GLOBAL] += n + (n < 0 ? room[0] : 0);
}

#ifndef __HIP__
template <typename T, int N> __global__ void extended(T *v, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  v[i] += i % n * N;
}

void run_extended(int *v, unsigned attributes) {
  cudaLaunchAttribute unknown = {};
  cudaLaunchConfig_t config = {};
  config.gridDim = 4;
  config.blockDim = THREADS;
  config.attrs = &unknown;
  config.numAttrs = attributes;
  CHECK(cudaLaunchKernelEx(&config, extended<int, 3>, v, 16));
}
#endif

__global__ void zero(int *v) { v[GLOBAL] = 0; }

int calls;
int sixteen() { return 16 + calls++ / 100; }
cudaStream_t stream() { return calls += 3, nullptr; }

int main(int argc, char **) {
  int *v, all[1024];
  (void)cudaMalloc(&v, sizeof all);
  zero<<<1, 1024>>>(v);
  for (int type = 0; type < 2; ++type) {
    DISPATCH(type, ([&] {
               in_argument<scalar><<<4 + calls / 100, THREADS, 0, stream()>>>((scalar *)v, sixteen());
             }));
    DISPATCH(type, [&] { in_bare_argument<scalar, 2><<<4, 256>>>((scalar *)v, 16); });
    if (type == 0)
      LAUNCH_AS(int, 4);
    else
      LAUNCH_AS(unsigned, 2 + 2);
  }
  [&](auto n) { instantiated<<<4, 256>>>(v, n); }(16);

  const gpu::Shape shape{4, 256, 0, nullptr};
  gpu::run(wrapped<int, 2>, shape, v, 16);
  ONCE(gpu::run(wrapped<int, 3, true>, {2, 256, 0, nullptr},
                v, sixteen()));
  gpu::run(with_pack<int, short>, shape, v, 16, 2, (short)3);
  gpu::run(with_pack<>, shape, v, 16);
  CHECK(run_flat(4, 256, &wrapped_later, v, 16));

#ifndef __HIP__
  run_extended(v, 0);
  run_extended(v, 1);
  cudaFuncSetAttribute((const void *)asked_about, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 16);
#endif
  for (const int bytes : {4, 1 << 16}) asked_about<<<4, 256, bytes * argc>>>(v, 16);
#ifdef ONE_MORE
  asked_about<<<4, 256, 4>>>(v, 16);
#endif

  (void)cudaMemcpy(all, v, sizeof all, cudaMemcpyDeviceToHost);
  unsigned hash = calls;
  for (const int one : all) hash = hash * 31 + one;
  printf("%x\n", hash);
}
