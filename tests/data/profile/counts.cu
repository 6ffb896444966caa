// Each kernel takes (out, in, n). A comment names a line for the tests, which give its counts.
#include <cassert>

__global__ void banks(float *out, const float *in, int n) {
  __shared__ __align__(16) float tile[4096];
  int t = threadIdx.x;
  for (int i = t; i < 4096; i += blockDim.x) tile[i] = in[i];
  __syncthreads();
  float sum = tile[t * n];                                       // strided
  sum += tile[t / 8 * 32];                                       // four words of a bank
  sum += tile[n];                                                // broadcast
  float2 two = reinterpret_cast<float2 *>(tile)[t * n];          // two wide
  float4 four = reinterpret_cast<float4 *>(tile)[t];             // four wide
  sum += reinterpret_cast<unsigned char *>(tile)[t * n];         // bytes
  __syncthreads();
  atomicAdd(reinterpret_cast<int *>(tile) + t % 4, t);           // atomic
  __syncthreads();
  out[t] = sum + two.x + two.y + four.x + four.y + four.z + four.w + tile[0];
}

__global__ void sectors(float *out, const float *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = in[i * n];                                         // gathered
  sum += in[i + 1];                                              // shifted
  sum += in[blockIdx.x];                                         // one address
  float4 four = reinterpret_cast<const float4 *>(in)[i];         // vector
  out[i] = sum + four.x + four.y + four.z + four.w;              // in order
}

__device__ __noinline__ float fetch(const float *from, int at) {
  return from[at];                                               // either space
}

__global__ void generic(float *out, const float *in, int n) {
  __shared__ float tile[1024];
  tile[threadIdx.x * n] = 1;
  __syncthreads();
  out[threadIdx.x] = fetch(tile, threadIdx.x * n) + fetch(in, threadIdx.x);
}

__global__ void branches(float *out, const float *in, int n) {
  int t = threadIdx.x;
  if (t % 4 == 0)                                                // parts
    atomicAdd(&out[t], 1);                                       // a quarter
  if (t / 32 == n)                                               // whole warps
    atomicAdd(&out[t], 2);                                       // one warp
#pragma unroll 1
  for (int trip = 0; trip < t % 8; trip++)                       // uneven
    atomicAdd(&out[trip], 3);                                    // trips
  atomicAdd(&out[t], in[t] * 0.1 + 7);                           // joined
}

__global__ void leaves_early(float *out, const float *in, int n) {
  __shared__ float tile[64];
  if (threadIdx.x >= n) return;
  tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();                                               // missed
  out[threadIdx.x] = tile[0];
}

__global__ void races(float *out, const float *in, int n) {
  __shared__ float tile[64];
  tile[threadIdx.x] = in[threadIdx.x];                           // first touch
  if (n > 0) __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x];                     // second touch
}

// A flag that all set, a sum through volatile memory, and an exchange across __syncwarp.
__global__ void cooperates(float *out, const float *in, int n) {
  __shared__ volatile float sums[128];
  __shared__ float swapped[64];
  __shared__ int flag;
  int t = threadIdx.x;
  flag = n;
  sums[t] = in[t];
  __syncthreads();
  if (t < 32)
    for (int step = 32; step > 0; step /= 2) sums[t] += sums[t + step];
  swapped[t] = in[t];
  __syncwarp();
  out[t] = swapped[t ^ 1] + flag;
}

__global__ void strays(float *out, const float *in, int n) {
  __shared__ float tile[64];
  int t = threadIdx.x;
  tile[t + (n == 1)] = 1;                                        // past the tile
  __syncthreads();
  float value = in[t - (n == 2)];                                // before the input
  out[n == 3 ? 65536 + t : t] = value + tile[1];                 // past the output
  assert(n != 4 || t != 9);                                      // asserts
}

__global__ void refused(float *out, const float *in, int n) {
  unsigned word = threadIdx.x;
  if (n == 1) asm volatile("mov.u32 %0, %%globaltimer_lo;" : "=r"(word)); // assembly
  if (n == 2) asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(word));
  while (n == 3 && *static_cast<volatile float *>(out) == 0) {}
  out[threadIdx.x] = word;
}
