// Loops whose heads, helpers or pointers hide a dependence.
// run: 7 33
// build: -DNARROW=int8_t
// only: two_warps among 64 lanes
// gets: zero_in_head spread
// gets: wrapped_start spread
// gets: cast_by_macro spread
// refuses: start_in_head spread
// refuses: store_in_head promote
// refuses: place_in_head promote
// refuses: step_in_head spread
// refuses: past_the_place promote
// refuses: seen_by_lambda promote
// refuses: capped_counts spread
// refuses: either_array spread
// refuses: float_start spread
// refuses: by_pointer stage
// refuses: sum_in_step spread
// gets: in_struct stage
#include "results.h"
#include <stdint.h>
#ifndef NARROW
#define NARROW int
#endif

__device__ int even[8192], odd[8192];
__device__ void add_two(int *p, int v) { p[0] += v, p[1] -= v; }

__global__ void two_warps(const int *a, const int *x, int rows, int n, int *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  int s = 0;
  for (int j = 0; j < n; j++) s += a[i * n + j];
  y[i] = s;
}

__global__ void zero_in_head(const int *a, const int *x, int rows, int n, int *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  int j, s;
  for (s = 0, j = 0; j < n; j++) s += a[i * n + j];
  y[i] = s;
}

__global__ void wrapped_start(const int *a, const int *x, int rows, int n, int *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  int s = 0;
  for (unsigned j = i - 2; j < n; j++) s += a[i * n + j];
  for (size_t j = x[i] % 3 - 1; j < n; j++) s += a[i * n + j];
  y[i] = s;
}

__global__ void cast_by_macro(const int *a, const int *x, int rows, int n, int *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  int s = 0;
  for (int j = 0; j < n; j++) s = (NARROW)(s + a[i * n + j] * 5);
  y[i] = s;
}

__global__ void start_in_head(const int *a, const int *x, int rows, int n, int *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  int j, s;
  for (s = x[i], j = 0; j < n; j++) s -= a[i * n + j];
  y[i] = s;
}

__global__ void store_in_head(const int *a, const int *x, int rows, int n, int *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  int j;
  for (y[i] = 0, j = 0; j < n; j++) y[i] += a[i * n + j];
}

__global__ void place_in_head(const int *a, const int *x, int rows, int n, int *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  int j, o = 0;
  for (j = 0, o = rows; j < n; j++) y[o + i] += a[i * n + j];
}

__global__ void step_in_head(const int *a, const int *x, int rows, int n, int *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  int s = 0, j, by = 1;
  const int *p = a + i * n;
  for (j = 0, by = 2; j < n / 2; j++, p += by) s += *p;
  y[i] = s;
}

__global__ void past_the_place(const int *a, const int *x, int rows, int n, int *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  for (int j = 0; j < n; j++) add_two(&y[2 * i], a[i * n + j]);
}

__global__ void seen_by_lambda(const int *a, const int *x, int rows, int n, int *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  const auto is_over = [&] { return y[i] > 200; };
  for (int j = 0; j < n; j++) {
    y[i] += a[i * n + j];
    if (is_over()) y[i] -= 200;
  }
}

__global__ void capped_counts(const int *a, const int *x, int rows, int n, int *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  int h[10] = {};
  for (int j = 0; j < n; j++)
    if (const int c = h[a[i * n + j]]; c < 12) h[a[i * n + j]] = c + 1;
  y[i] = h[i % 10];
}

__global__ void either_array(const int *a, const int *x, int rows, int n, int *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  const int *from = i % 2 ? even : odd;
  for (int j = 1; j < n; j++) even[i * n + j] = from[i * n + j - 1] + a[i * n + j];
  y[i] = even[i * n + n - 1];
}

__global__ void float_start(const int *a, const int *x, int rows, int n, int *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  int s = 0;
  for (int j = 0, k = x[i] * -0.3f; j < n; j++, k++) s += a[i * n + j] * k;
  y[i] = s;
}

__global__ void by_pointer(const int *a, const int *x, int rows, int n, int *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  int j, s = 0, *at = &j;
  for (j = 0; j < n; j++) s = s / 2 + x[*at] * i;
  y[i] = s;
}

__global__ void sum_in_step(const int *a, const int *x, int rows, int n, int *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  int s = 0;
  for (int j = i * n; j < i * n + n; s += a[j], j++) {}
  y[i] = s;
}

struct Arrays { const int *in[2]; int *out; };
__global__ void in_struct(Arrays all, int rows, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  int s = 0;
  for (int j = 0; j < n; j++) s = s / 2 + all.in[0][j] * i + all.in[1][j];
  all.out[i] = s;
}

int main(int argc, char **argv) {
  const int rows = arg(argc, argv, 1, 40), n = arg(argc, argv, 2, 150), grid = (rows + 31) / 32;
  int *a = buffer<int>(rows * n, 0, 9), *x = buffer<int>(rows + n, 0, 99), *y = buffer<int>(2 * rows);
  two_warps<<<grid, 32>>>(a, x, rows, n, y);
  show("two_warps", y, 2 * rows);
  zero_in_head<<<grid, 32>>>(a, x, rows, n, y);
  show("zero_in_head", y, 2 * rows);
  wrapped_start<<<grid, 32>>>(a, x, rows, n, y);
  show("wrapped_start", y, 2 * rows);
  cast_by_macro<<<grid, 32>>>(a, x, rows, n, y);
  show("cast_by_macro", y, 2 * rows);
  start_in_head<<<grid, 32>>>(a, x, rows, n, y);
  show("start_in_head", y, 2 * rows);
  store_in_head<<<grid, 32>>>(a, x, rows, n, y);
  show("store_in_head", y, 2 * rows);
  place_in_head<<<grid, 32>>>(a, x, rows, n, y);
  show("place_in_head", y, 2 * rows);
  step_in_head<<<grid, 32>>>(a, x, rows, n, y);
  show("step_in_head", y, 2 * rows);
  past_the_place<<<grid, 32>>>(a, x, rows, n, y);
  show("past_the_place", y, 2 * rows);
  seen_by_lambda<<<grid, 32>>>(a, x, rows, n, y);
  show("seen_by_lambda", y, 2 * rows);
  capped_counts<<<grid, 32>>>(a, x, rows, n, y);
  show("capped_counts", y, 2 * rows);
  either_array<<<grid, 32>>>(a, x, rows, n, y);
  show("either_array", y, 2 * rows);
  float_start<<<grid, 32>>>(a, x, rows, n, y);
  show("float_start", y, 2 * rows);
  by_pointer<<<grid, 32>>>(a, x, rows, n, y);
  show("by_pointer", y, 2 * rows);
  sum_in_step<<<grid, 32>>>(a, x, rows, n, y);
  show("sum_in_step", y, 2 * rows);
  const Arrays all{{a, x}, y};
  in_struct<<<grid, 32>>>(all, rows, n);
  show("in_struct", y, rows);
}
