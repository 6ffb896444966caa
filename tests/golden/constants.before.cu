// n = 16; blockDim.x = 256
__global__ void wrap(float *v, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  v[i] += v[i % n];
}

void run_wrap(float *v, int n, int blocks) { wrap<<<blocks, 256>>>(v, n); }
