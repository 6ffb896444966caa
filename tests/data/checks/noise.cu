// Findings that share a cause are told once, and a large kernel leaves out those that cost nothing.
// target: sm_90
#include <cstdio>
#include <cub/block/block_reduce.cuh>

__device__ __noinline__ void give_up(int line) { // clean: not-inlined
  printf("bad input on line %d\n", line);
  __trap();
}
__global__ void checked(float *v, int n) {
  if (n < 0) give_up(__LINE__);
  v[threadIdx.x] = n;
}

// follow "let every thread reach": if (threadIdx.x >= n) return; => ;
__global__ void three_barriers(float *v, int n) {
  __shared__ float row[256];
  if (threadIdx.x >= n) return;
  row[threadIdx.x] = v[threadIdx.x];
  __syncthreads(); // expect: divergent-barrier
  const float next = row[(threadIdx.x + 1) % 256];
  __syncthreads(); // clean: divergent-barrier
  row[threadIdx.x] = next;
  __syncthreads(); // clean: divergent-barrier
  v[threadIdx.x] = row[(threadIdx.x + 2) % 256];
}

__global__ void derived_index(float *out, const float *in, long n, long step, long shift) {
#pragma unroll 1
  for (long i = threadIdx.x; i < n; i += step) { // expect: wide-index
    const long from = 3 * i + shift;             // clean: wide-index
    out[i] = in[from];
  }
}

// The same store and the same division, beside little work and beside much.
__global__ void light(float *out, const float *in, int width) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = i / width; // expect: runtime-division
  out[64 * i] = in[row];     // expect: uncoalesced
}
__global__ void heavy(float *out, const float *in, int width, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = i / width; // clean: runtime-division
  float x = in[row];
#pragma unroll 1
  for (int k = 0; k < n; ++k)
#pragma unroll
    for (int j = 0; j < 300; ++j) x = x * x + j;
  out[64 * i] = x; // clean: uncoalesced
}

// The conflicts in CUB's own storage are not the caller's to mend.
__global__ void in_library(float *v) {
  using Reduce = cub::BlockReduce<cub::KeyValuePair<long, float>, 1024, cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>;
  __shared__ Reduce::TempStorage storage;
  const cub::KeyValuePair<long, float> own(threadIdx.x, v[threadIdx.x]);
  v[threadIdx.x] = Reduce(storage).Reduce(own, cub::ArgMax(), 1024).key; // clean: bank-conflict
}
