// 4 neighbouring elements a thread in x; wide accesses through `y`; wide accesses through `x`
__global__ void saxpy(float *y, const float *x, float a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  y[i] += a * x[i];
}

void run_saxpy(float *y, float *x, float a, int n) {
  saxpy<<<(n + 255) / 256, 256>>>(y, x, a, n);
}
