// indices in 32 bits
// launched as 65536 x 256 with 4096
template <typename Index>
static __device__ __forceinline__ void mirror_body(const float *x, float *y, Index rows, Index n) {
  Index i = (Index)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows * n) y[i] = x[i / n * n + n - 1 - i % n];
}

__global__ void mirror(const float *x, float *y, size_t rows, size_t n) {
  mirror_body<size_t>(x, y, rows, n);
}

// Faster, with 32-bit indices. `launch_mirror` chooses.
__global__ void mirror_tuned(const float *x, float *y, size_t rows, size_t n) {
  mirror_body<int>(x, y, rows, n);
}

inline void launch_mirror(dim3 grid, dim3 block, const float *x, float *y, size_t rows, size_t n) {
  if (block.x * block.y * block.z <= 256 && rows > 0 && n > 0 &&
      3.0 * block.x * grid.x + 2.0 * rows * n < (1 << 30))
    mirror_tuned<<<grid, block>>>(x, y, rows, n);
  else mirror<<<grid, block>>>(x, y, rows, n);
}

void run_mirror(const float *x, float *y, size_t rows, size_t n) {
  launch_mirror((rows * n + 255) / 256, 256, x, y, rows, n);
}
