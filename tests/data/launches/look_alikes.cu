// Launches that a patch must leave alone, with the reason. Each kernel is taken to have been recorded
// with blocks of 256. Those with no reason are the controls, which are edited.
#include <stdio.h>
#include <utility>

struct Shape { dim3 grid, block; };
struct Counted { dim3 grid, block; int launches; };

template <typename K, typename... A> void plain(K kernel, Shape shape, A... args) {
  kernel<<<shape.grid, shape.block>>>(args...);
}
template <typename K, typename... A> void clamps(K kernel, Shape shape, A... args) {
  if (shape.grid.x > 1024) shape.grid.x = 1024;
  kernel<<<shape.grid, shape.block>>>(args...);
}
template <typename K, typename... A> void swaps_elsewhere(K kernel, Shape shape, A... args) {
#ifdef OTHER
  kernel<<<shape.block, shape.grid>>>(args...);
#else
  kernel<<<shape.grid, shape.block>>>(args...);
#endif
}
template <typename K, typename... A> void sizes_shared(K kernel, Shape shape, A... args) {
  kernel<<<shape.grid, shape.block, shape.block.x * 4>>>(args...);
}
template <typename K, typename... A> void adds_argument(K kernel, Shape shape, A... args) {
  kernel<<<shape.grid, shape.block>>>(args..., 3);
}
template <typename K, typename... A> void remembers(K kernel, Shape shape, A... args) {
  static bool is_set = false;
  if (!is_set) cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 16);
  is_set = true;
  kernel<<<shape.grid, shape.block>>>(args...);
}
#define HALVE() shape.grid.x /= 2
template <typename K, typename... A> void hides(K kernel, Shape shape, A... args) {
  HALVE();
  kernel<<<shape.grid, shape.block>>>(args...);
}
template <typename K, typename... A> void clusters(K kernel, Shape shape, A... args) {
  cudaLaunchAttribute attribute;
  attribute.id = cudaLaunchAttributeClusterDimension;
  cudaLaunchConfig_t config = {};
  config.gridDim = shape.grid;
  config.blockDim = shape.block;
  config.attrs = &attribute;
  config.numAttrs = 1;
  cudaLaunchKernelEx(&config, kernel, args...);
}
template <typename K, typename... A> void sometimes(K kernel, Shape shape, bool all, A... args) {
  cudaLaunchConfig_t config = {1};
  if (all) { config.gridDim = shape.grid; }
  config.blockDim = shape.block;
  cudaLaunchKernelEx(&config, kernel, args...);
}
template <typename K, typename... A> void configures(K kernel, Shape shape, A... args) {
  cudaLaunchConfig_t config = {};
  config.gridDim = shape.grid;
  config.blockDim = shape.block;
  cudaLaunchKernelEx(&config, kernel, args...);
}
template <typename K, typename... A> void overloaded(K kernel, Shape shape, A... args) {
  kernel<<<shape.grid, shape.block>>>(args...);
}
template <typename K> void overloaded(K, Shape, int *&) {}
template <typename K, typename... A> void counts(K kernel, Counted &shape, A... args) {
  kernel<<<shape.grid, shape.block>>>(args...);
  shape.launches++;
}
int *scratch;
template <typename K, typename... A> void allocates(K kernel, Shape shape, A &&...args) {
  if (!scratch) cudaMalloc(&scratch, 4);
  kernel<<<shape.grid, shape.block>>>(std::forward<A>(args)...);
}
template <typename K, typename... A> void forwards(K kernel, Shape shape, A &&...args) {
  kernel<<<shape.grid, shape.block>>>(std::forward<A>(args)...);
}
template <typename K> void allow_shared(K kernel) {
  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 16);
}

__global__ void w0(int *v) { *v = 1; } // is edited
__global__ void w1(int *v) { *v = 1; } // is refused: `clamps`, which changes or tests its grid or its block
__global__ void w2(int *v) { *v = 1; } // is refused: has launches with different configurations
__global__ void w3(int *v) { *v = 1; } // is refused: works out a launch's grid, block or shared memory
__global__ void w4(int *v, int n) { *v = n; } // is refused: does not pass the kernel's arguments on
__global__ void w5(int *v) { *v = 1; } // is refused: has a static variable
__global__ void w6(int *v) { *v = 1; } // is refused: has a macro that names one of its parameters
__global__ void w7(int *v) { *v = 1; } // is refused: gives its launch an attribute
__global__ void w8(int *v) { *v = 1; } // is refused: in a way that is not followed
__global__ void w9(int *v) { *v = 1; } // is edited
__global__ void w10(int *v) { *v = 1; } // is refused: has overloads
template <int N, typename T = float>
__global__ void w11(int *v, T x) { *v = x; } // is refused: chooses its template arguments
__global__ void w12(int *v) { *v = 1; } // is refused: has another form
__global__ void w13(int *v) { *v = 1; } // is refused: may write to its configuration
__global__ void w14(int *v) { *v = 1; } // is refused: which its wrapper may change before it launches
__global__ void w15(int *v) { *v = 1; } // is edited
__global__ void w16(int *v) { *v = 1; } // is edited

void through_wrappers(int *v, Shape shape, Counted counted) {
  counts(w13, counted, v);
  allocates(w14, shape, scratch);
  allocates(w15, shape, v);
  forwards(w16, shape, scratch);
  plain(w0, shape, v);
  clamps(w1, shape, v);
  swaps_elsewhere(w2, shape, v);
  sizes_shared(w3, shape, v);
  adds_argument(w4, shape, v);
  remembers(w5, shape, v);
  hides(w6, shape, v);
  clusters(w7, shape, v);
  sometimes(w8, shape, true, v);
  configures(w9, shape, v);
  overloaded(w10, shape, v + 1);
  plain(w11<1>, shape, v, 0.1);
  plain(w12, shape, v);
  w12<<<1, 256>>>(v);
}

__global__ void m0(int *v) { *v = 1; } // is refused: is put together by a macro
__global__ void m1(int *v) { *v = 1; } // is refused: is also made into a string
__global__ void m2(int *v) { *v = 1; } // is refused: has parts that a macro
__global__ void m3(int *v) { *v = 1; } // is refused: has parts that a macro
__global__ void m4(int *v) { *v = 1; } // is refused: is put together by a macro
__global__ void m5(int *v) { *v = 1; } // is refused: is part of an expression
__global__ void m6(int *v) { *v = 1; } // is refused: has parts that a macro
__global__ void m7(int *v) { *v = 1; } // is refused: another build's macro may make it part of an expression

#ifdef DEBUG
#define CHECKED(...) report((__VA_ARGS__, cudaDeviceSynchronize()))
#else
#define CHECKED(...) __VA_ARGS__
#endif
#define LAUNCH(kernel) kernel<<<1, 256>>>(v)
#define TIMED(...) do { puts(#__VA_ARGS__); __VA_ARGS__; } while (0)
#define SHAPE 1, 256
#define LAUNCH_M3(...) m3<<<1, __VA_ARGS__>>>(v)
#define JOINED(a, b) a, b
#define ON_STREAM
int next();

void through_macros(int *v) {
  LAUNCH(m0);
  TIMED(m1<<<1, 256>>>(v));
  m2<<<SHAPE>>>(v);
  LAUNCH_M3(256);
  JOINED(m4<<<1, 256>>>(v));
  (m5<<<next(), 256>>>(v + next()), next());
  m6<<<1, 256 ON_STREAM>>>(v);
  CHECKED(m7<<<next(), 256>>>(v + next()));
}

__global__ void r0(int *v) { *v = 1; } // is refused: which takes its arguments as untyped pointers
__global__ void r1(int *v) { *v = 1; } // is refused: whose grid must fit the kernel's own occupancy
__global__ void r2(int *v) { *v = 1; } // is refused: has an attribute, such as a cluster
__global__ void r3(int *v) { *v = 1; } // is refused: may lack `cudaLaunchKernelEx`

void through_the_runtime(int *v, cudaLaunchConfig_t config) {
  void *arguments[] = {&v};
  cudaLaunchKernel((void *)r0, 1, 256, arguments, 0, 0);
  cudaLaunchCooperativeKernel((void *)r1, 1, 256, arguments, 0, 0);
#if CUDART_VERSION >= 11080
  cudaLaunchKernelEx(&config, r3, v);
#endif
  config.attrs->id = cudaLaunchAttributeClusterDimension;
  cudaLaunchKernelEx(&config, r2, v);
}

extern __shared__ int room[];
__global__ void u0(int *v) { *v = 1; } // is edited
__global__ void u1(int *v) { *v = 1; } // is refused: takes its address
__global__ void u2(int *v, int n = 1) { *v = n; } // is edited
__global__ void u3(int *v, int n = 1) { *v = n; } // is refused: takes a default argument
__global__ void u4(int *v) { while (atomicAdd(v, 0) < gridDim.x); } // is refused: may wait for one another
__global__ void u5(int *v) { *v = room[*v]; } // is edited
__global__ void u6(int *v) { // is refused: it has static shared memory too
  __shared__ int own[64];
  own[*v] = room[*v];
  __syncthreads();
  *v = own[1];
}
template <typename T> __global__ void u7(T *v) { *v = 1; } // is refused: may declare another kernel
#ifdef OTHER
template <> __global__ void u7<char>(char *v) { *v = 2; }
#endif
__global__ void u8(int *v) { *v = 1; } // is refused: another file may launch it
__global__ void u9(int *v) { *v = 1; } // is edited
static __global__ void u10(int *v) { *v = 1; } // is edited
__global__ void u11(int *v) { *v = 1; } // is edited

void (*pointer)(int *) = u1;

void with_other_uses(int *v, int n) {
  cudaFuncAttributes found;
  cudaFuncGetAttributes(&found, u0);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, u0, 256, 0);
  u0<<<n, 256>>>(v);
  u1<<<1, 256>>>(v);
  u2<<<1, 256>>>(v, 2);
  u2<<<1, 128>>>(v);
  u3<<<1, 256>>>(v, 2);
  u3<<<1, 256>>>(v);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, u4, 256, 0);
  u4<<<n, 256>>>(v);
  allow_shared(u5);
  u5<<<1, 256, n>>>(v);
  allow_shared(u6);
  u6<<<1, 256, n>>>(v);
  u7<<<1, 256>>>(v);
  u8<<<1, 256>>>(v);
  u9<<<1, 256>>>(v);
  u10<<<1, 256>>>(v);
  u11<<<1, 256>>>(v);
}
