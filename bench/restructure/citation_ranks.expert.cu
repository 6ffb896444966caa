// Ranks journals by damped power iteration on a weighted citation graph in compressed rows.
// Changed: a warp per row, summed in registers and with shuffles; reorders float sums. other size:
// 5003 611 9 result: f64 kind: 1
#include "case.h"

struct CsrMatrix {
  int rows;
  int *row_start, *column;
  double *value;
};

__global__ void propagate(CsrMatrix m, const double *rank, double *next, double damping) {
  int row = blockDim.x / 32 * blockIdx.x + threadIdx.x / 32, lane = threadIdx.x % 32;
  if (row < m.rows) {
    double sum = 0.0;
    int end = m.row_start[row + 1];
#pragma unroll 4
    for (int e = m.row_start[row] + lane; e < end; e += 32)
      sum += damping * m.value[e] * rank[m.column[e]];
    for (int d = 16; d > 0; d /= 2) sum += __shfl_down_sync(0xffffffffu, sum, d);
    if (lane == 0) next[row] = 1.0 - damping + sum;
  }
}

static void step(const CsrMatrix &m, const double *rank, double *next, cudaStream_t stream) {
  dim3 block(256), grid((m.rows - 1) / (block.x / 32) + 1);
  propagate<<<grid, block, 0, stream>>>(m, rank, next, 0.85);
}

int main(int argc, char **argv) {
  int n = arg(argc, argv, 1, 8192), longest = arg(argc, argv, 2, 800),
      iterations = arg(argc, argv, 3, 12);
  std::vector<int> degree = random_ints<int>(n, 0, longest), start(n + 1, 0);
  for (int i = 0; i < n; i++) start[i + 1] = start[i] + degree[i];
  CsrMatrix m;
  m.rows = n;
  m.row_start = upload(start);
  m.column = upload(random_ints<int>(start[n], 0, n - 1));
  m.value = upload(random_reals<double>(start[n], 0, 4.0 / longest));
  double *d_rank = upload(std::vector<double>(n, 1.0)), *d_next = device_zeros<double>(n);

  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));
  for (int it = 0; it < iterations; it++) {
    step(m, d_rank, d_next, stream);
    std::swap(d_rank, d_next);
  }
  CHECK(cudaStreamSynchronize(stream));
  report(download(d_rank, n));
  return 0;
}
