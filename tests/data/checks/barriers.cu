#include <cassert>
#include <cooperative_groups.h>
__device__ __noinline__ void wait_for_all() {
  __syncthreads(); // expect: divergent-barrier
}
__global__ void through_a_call(int *v) {
  if (threadIdx.x < 16) wait_for_all();
  v[threadIdx.x] = v[threadIdx.x ^ 1];
}
// follow "every thread reach": int i = threadIdx.x; i < n; i += blockDim.x) { => int first = 0; first < n; first += blockDim.x) { const int i = first + threadIdx.x; ;; v[i] += v[i ^ 1]; => if (i < n) v[i] += v[i ^ 1];
__global__ void uneven_trips(int *v, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    v[i] += v[i ^ 1];
    __syncthreads(); // expect: divergent-barrier
  }
}
__global__ void by_data(int *v) {
  bool odd = false;
  if (v[threadIdx.x] > 3) { v[threadIdx.x] = 0; odd = true; }
  v[threadIdx.x + 512] += 1;
  if (odd) cooperative_groups::this_thread_block().sync(); // expect: divergent-barrier
  v[threadIdx.x + 1024] = 2;
}
// follow "guard the work": if (i >= n) return; => if (i < n)
__global__ void early_return(int *v, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  v[i] = 1;
  __syncthreads(); // expect: divergent-barrier
  v[i + n] = v[i ^ 1];
}
__global__ void reduction(float *v) {
  __shared__ float s[256];
  s[threadIdx.x] = v[threadIdx.x];
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads(); // clean: divergent-barrier
    if (threadIdx.x < half) s[threadIdx.x] += s[threadIdx.x + half]; // clean: bank-conflict
  }
  v[0] = s[0];
}
__global__ void agreed_through_memory(int *v) {
  __shared__ int go;
  if (threadIdx.x == 0) go = atomicAdd(v, 1);
  __syncthreads(); // clean: divergent-barrier
  if (go > 5) return;
  assert(v[threadIdx.x] >= 0);
  while (__syncthreads_or(v[threadIdx.x]-- > 0)) // clean: divergent-barrier
    __syncthreads();                             // clean: divergent-barrier
}
__global__ void even_trips(int *v) {
  for (int i = threadIdx.x; i < 1 << 20; i += blockDim.x) {
    v[i] += v[i ^ 1];
    __syncthreads(); // clean: divergent-barrier
  }
}
__global__ void for_some_warps(int *v) {
  if (threadIdx.x < 64) {
    v[threadIdx.x] = 1;
    asm volatile("bar.sync 1, 64;"); // clean: divergent-barrier
    __syncwarp();                    // clean: divergent-barrier
  }
}
void launch(int *v) { even_trips<<<1, 128>>>(v); }
