// A sparse matrix in compressed rows, times a vector: one thread a row.
#include "host.h"

__global__ void sparse_rows(double *y, const int *starts, const int *columns, const double *values,
                            const double *x, int rows) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  y[row] = 0;
  for (int k = starts[row]; k < starts[row + 1]; k++) y[row] += values[k] * x[columns[k]];
}

int main(int argc, char **argv) {
  int rows = scaled(500000, argc, argv);
  std::vector<int> starts{0};
  for (int length : random_values<int>(rows, 4, 28)) starts.push_back(starts.back() + length);
  auto columns = random_values<int>(starts.back(), -2000, 2000);
  for (int row = 0; row < rows; row++)
    for (int k = starts[row]; k < starts[row + 1]; k++)
      columns[k] = std::clamp(row + columns[k], 0, rows - 1);
  auto values = random_values<double>(columns.size(), -1, 1), x = random_values<double>(rows, 0, 1);

  double *y = zeros_on_device<double>(rows), *matrix = to_device(values), *vector = to_device(x);
  int *first = to_device(starts), *column = to_device(columns);
  for (int i = 0; i < repeats; i++)
    sparse_rows<<<blocks_for(rows, 256), 256>>>(y, first, column, matrix, vector, rows);

  return verdict(y, rows, 1e-12, [&](int row) {
    double sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[columns[k]];
    return sum;
  });
}
