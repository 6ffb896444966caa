// n = 16; blocks of 128; the rest also for other values
__global__ void repeat(float *v, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int j = 0; j < n; j++)
    v[i] *= 1.5f;
}

void run_repeat(float *v, int n, int blocks) { repeat<<<blocks, 256>>>(v, n); }
