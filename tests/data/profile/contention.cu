// Kernels (out, in, n) for the limits that are not of throughput, and for asynchronous copies.
#include <cuda_pipeline.h>

#define KERNEL(name) extern "C" __global__ void name(float *out, const float *in, int n)
#define I (blockIdx.x * blockDim.x + threadIdx.x)

__constant__ float table[64];

KERNEL(bins) {
  atomicAdd(&out[I % n], in[I]);
}

KERNEL(lookups) {
  float sum = 0;
#pragma unroll
  for (int k = 0; k < 8; k++) sum += table[(threadIdx.x % n + k) & 63];
  out[I] = sum;
}

KERNEL(serial) {
  for (int k = 0; k < n; k++) out[I] = out[I] * 0.5f + in[k];
}

// Reverses a block's elements. The last `n` threads copy nothing, and get zeros.
KERNEL(staged) {
  __shared__ float tile[2 * 64];
  const unsigned bytes = threadIdx.x + n < 64 ? 4 : 0;
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(unsigned(__cvta_generic_to_shared(&tile[2 * threadIdx.x]))), "l"(in + I), "r"(bytes));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  out[I] = tile[2 * (63 - threadIdx.x)];
}

KERNEL(staged_wide) {
  __shared__ float4 tile[64];
  __pipeline_memcpy_async(&tile[threadIdx.x], (const float4 *)in + I, sizeof(float4));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  ((float4 *)out)[I] = tile[threadIdx.x];
}
