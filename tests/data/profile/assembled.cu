// Kernels whose accesses to shared memory differ between the PTX and the machine code.
__global__ void merged(float *out, const float *in, int n) {
  __shared__ double pairs[128];
  pairs[2 * threadIdx.x] = in[threadIdx.x];
  pairs[2 * threadIdx.x + 1] = n;
  __syncthreads();
  out[threadIdx.x] = pairs[2 * (threadIdx.x ^ 31)] * pairs[2 * (threadIdx.x ^ 31) + 1];
}

__global__ void counted(float *out, const float *in, int n) {
  __shared__ int bins[64];
  bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[threadIdx.x * n], 1);
  __syncthreads();
  out[threadIdx.x] = bins[threadIdx.x];
}
