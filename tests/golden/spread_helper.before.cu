// share the loop at line 7 among 32 lanes
// launched as 64 x 128 with 512
#define COUNT_ZEROS 1

__host__ __device__ inline int weight_of(const int *row, int n) {
  int sum = 0;
  for (const int *p = row; p != row + n; ++p) {
#if COUNT_ZEROS
    sum += *p == 0;
#endif
    sum += *p;
  }
  return sum;
}

__global__ void row_weights(const int *a, int n, int *out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = weight_of(a + i * n, n);
}

void weigh_rows(const int *a, int rows, int n, int *out) { row_weights<<<rows / 128, 128>>>(a, n, out); }
int weigh_on_host(const int *row, int n) { return weight_of(row, n); }
