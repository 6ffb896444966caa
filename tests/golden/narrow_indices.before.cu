// indices in 32 bits
// launched as 65536 x 256 with 4096
__global__ void mirror(const float *x, float *y, size_t rows, size_t n) {
  size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows * n) y[i] = x[i / n * n + n - 1 - i % n];
}

void run_mirror(const float *x, float *y, size_t rows, size_t n) {
  mirror<<<(rows * n + 255) / 256, 256>>>(x, y, rows, n);
}
