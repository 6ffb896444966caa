// blocks of 512; for 64 blocks or more
__global__ void halve(float *v, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) v[i] /= 2;
}

void run_halve(float *v, int n) { halve<<<(n + 255) / 256, 256>>>(v, n); }
