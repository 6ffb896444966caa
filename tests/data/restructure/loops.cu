// Loops that a team may share, beside some that look alike.
// run: 37 211
// run: 1 13
// run: 70 0
// run: 33 150 1
// build: -DREAL=double
// gets: moments spread
// gets: nearest spread
// gets: least_float spread
// gets: sparse spread promote
// gets: counted spread promote
// gets: by_helper spread
// gets: columns spread
// gets: alone spread
// gets: from_zero spread promote
// gets: scaled spread
// gets: backwards spread
// gets: product promote stage
// refuses: running spread
// refuses: compensated spread
// refuses: first_above spread
// refuses: shifted spread
// refuses: last_seen spread
// refuses: either spread
// refuses: truncated spread
// refuses: in_triangle promote
#include "results.h"
#ifndef REAL
#define REAL float
#endif
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void moments(const REAL *a, int rows, int n, REAL *out) {
  int i = THREAD, j, count = 0;
  REAL sum = 1, squares = 0;
  if (i < rows) {
    for (j = 0; j < n; j++) {
      if (a[i * n + j] < 2) continue;
      sum = a[i * n + j] + sum, squares += a[i * n + j] * a[i * n + j], ++count;
    }
    out[i] = sum + squares / (count + 1);
  }
}

__global__ void nearest(const int *a, const int *label, int rows, int n, int *out) {
  const int i = THREAD;
  if (i >= rows) return;
  int best = 100, found = -1;
  for (int j = 0; j < n; ++j)
    if (a[i * n + j] < best) { best = a[i * n + j]; found = label[j]; }
  out[i] = best * 1000 + found;
}

__global__ void least_float(const int *a, int rows, int n, float *out) {
  const int i = THREAD;
  if (i >= rows) return;
  float least = 5;
  for (int j = 0; j < n; ++j) {
    const float v = a[i * n + j] % 2 ? -0.0f : 0.0f;
    if (a[i * n + j] > 6 && v < least) least = v;
  }
  out[i] = least;
}

__global__ void sparse(const int *length, const REAL *a, const REAL *x, int rows, int n, REAL *y) {
  const int i = THREAD;
  if (i < rows)
    for (int e = i * n; e < i * n + length[i] % (n + 1); e++) y[i] += a[e] * x[e - i * n];
}

__global__ void counted(const int *a, int rows, int n, int *count) {
  const int i = THREAD;
  for (int j = 0; j < n; j++)
    if (i < rows && a[i * n + j] > 4) count[i]++;
}

template <typename T> __device__ T dot(const T *a, const T *b, int n) {
  T sum = 0;
  for (int j = 0; j < n; ++j, ++a) sum += *a * b[j];
  return sum;
}
__device__ int own_index() { return THREAD; }
__global__ void by_helper(const int *a, const int *x, int rows, int n, int *y) {
  const int i = own_index();
  if (i < rows) y[i] += 3 * dot(a + i * n, x, n);
}

__global__ void columns(const int *a, int rows, int n, int *out) {
  const int i = THREAD;
  if (i >= rows) return;
  int most = -1, bits = 0;
  bool has_seven = false;
  for (int j = 0; j < n; j++) {
    most = max(most, a[j * rows + i] * j), bits ^= a[j * rows + i] << j % 9;
    if (a[j * rows + i] == 7 && j > 140) has_seven = true;
  }
  out[i] = most + bits + has_seven;
}

__global__ void alone(const int *a, long n, long long *out) {
  long long sum = 0;
  long i = 0;
  while (i < n) { sum += a[i] * i; i++; }
  *out = sum / 2;
}

__global__ void from_zero(const int *a, int rows, int n, int *out) {
  const int i = THREAD;
  if (i < rows) {
    out[i] = i;
    int j;
    for (j = 0; j < n; ++j) out[i] = out[i] + a[i * n + j];
  }
}

__global__ void scaled(REAL *a, int rows, int n, REAL *first) {
  const int i = THREAD;
  if (i >= rows || n == 0) return;
  const REAL pivot = a[i * n] + 1;
  first[i] = pivot;
  for (int j = 0; j < n; ++j) a[i * n + j] /= pivot;
  first[i] += a[i * n + n - 1];
}

__global__ void backwards(const int *a, int rows, int n, int *out) {
  const int i = THREAD;
  if (i >= rows) return;
  int top = 0, at = -1;
  for (int j = n - 1; j >= 0; --j)
    if (a[i * n + j] > top) top = a[i * n + j], at = j;
  out[i] = at;
}

__global__ void product(const REAL *a, const REAL *b, int rows, int n, REAL *c) {
  int x = THREAD, y = blockIdx.y * blockDim.y + threadIdx.y, k;
  if (x < rows && y < rows) {
    c[y * rows + x] *= 2;
    for (k = 0; k < n; k++) c[y * rows + x] += a[y * n + k] * b[k * rows + x];
  }
}

__global__ void running(int *a, int rows, int n) {
  const int i = THREAD;
  int sum = 0;
  for (int j = 0; j < n; ++j)
    if (i < rows) a[i * n + j] = sum += a[i * n + j];
}

__global__ void compensated(const float *a, int rows, int n, float *out) {
  const int i = THREAD;
  if (i >= rows) return;
  float sum = 0, lost = 0;
  for (int j = 0; j < n; ++j) {
    const float y = a[i * n + j] - lost, t = sum + y;
    lost = (t - sum) - y, sum = t;
  }
  out[i] = sum;
}

__global__ void first_above(const int *a, int rows, int n, int *out) {
  const int i = THREAD;
  if (i >= rows) return;
  int sum = 0;
  for (int j = 0; j < n; ++j) {
    if (a[i * n + j] > 8) break;
    sum += a[i * n + j];
  }
  out[i] = sum;
}

__global__ void shifted(int *a, int rows, int n) {
  const int i = THREAD;
  if (i >= rows) return;
  for (int j = 1; j < n; ++j) a[i * n + j] = a[i * n + j - 1] / 2 + j;
}

__global__ void last_seen(const int *a, int rows, int n, int *out) {
  const int i = THREAD;
  if (i >= rows) return;
  int last = -1;
  for (int j = 0; j < n; ++j)
    if (a[i * n + j] % 5 == 0) last = a[i * n + j] + j;
  out[i] = last;
}

__global__ void either(const int *a, int rows, int n, int *out) {
  const int i = THREAD;
  if (i >= rows) return;
  int low = 1000, high = -1;
  for (int j = 0; j < n; ++j)
    if (a[i * n + j] < low) low = a[i * n + j];
    else if (a[i * n + j] > high) high = a[i * n + j];
  out[i] = high - low;
}

__global__ void truncated(const float *a, int rows, int n, int *out) {
  const int i = THREAD;
  if (i >= rows) return;
  int sum = 0;
  for (int j = 0; j < n; ++j) sum += a[i * n + j] - 4.5f;
  out[i] = sum;
}

__global__ void in_triangle(int *a, int rows, int n) {
  const int i = THREAD;
  if (i >= rows || n < 8) return;
  for (int j = 0; j < n; ++j) a[i * n + 7] += a[i * n + j] % 3;
}

int main(int argc, char **argv) {
  const int rows = arg(argc, argv, 1, 40), n = arg(argc, argv, 2, 150), all = rows * n;
  const bool overlaps = arg(argc, argv, 3, 0);
  const int grid = (rows + 31) / 32;
  int *ints = buffer<int>(all, 0, 9), *x = buffer<int>(n, 0, 999), *out = buffer<int>(rows);
  float *floats = buffer<float>(all, 0, 9), *result = buffer<float>(rows);
  REAL *reals = buffer<REAL>(all, 0, 9), *y = buffer<REAL>(rows, 1, 2), *c = buffer<REAL>(rows * rows, 1, 2);
  long long *total = buffer<long long>(1);
  moments<<<grid, 32>>>(reals, rows, n, y);
  show("moments", y, rows);
  nearest<<<grid, 32>>>(ints, x, rows, n, out);
  show("nearest", out, rows);
  least_float<<<grid, 32>>>(ints, rows, n, result);
  show("least_float", result, rows);
  y = buffer<REAL>(rows, 1, 2);
  REAL *vector = buffer<REAL>(n, 0, 3);
  int *lengths = buffer<int>(rows, 0, 999);
  if (overlaps) { // one thread, whose sum is an element of its own input
    sparse<<<1, 32>>>(lengths, reals, vector, 1, n, vector + 2);
    show("exactly", vector, n);
  }
  sparse<<<grid, 32>>>(lengths, reals, vector, rows, n, y);
  show("sparse", y, rows);
  counted<<<grid, 32>>>(ints, rows, n, out);
  show("counted", out, rows);
  by_helper<<<grid, 32>>>(ints, x, rows, n, out);
  show("by_helper", out, rows);
  columns<<<grid, 32>>>(ints, rows, n, out);
  show("columns", out, rows);
  alone<<<1, 1>>>(ints, all, total);
  show("alone", total, 1);
  from_zero<<<grid, 32>>>(ints, rows, n, out);
  show("from_zero", out, rows);
  backwards<<<grid, 32>>>(ints, rows, n, out);
  show("backwards", out, rows);
  product<<<dim3((rows + 15) / 16, (rows + 15) / 16), dim3(16, 16)>>>(reals, buffer<REAL>(all, 0, 3), rows, n, c);
  show("product", c, rows * rows);
  y = buffer<REAL>(rows);
  scaled<<<grid, 32>>>(reals, rows, n, y);
  show("scaled", reals, all);
  show("scaled", y, rows);
  compensated<<<grid, 32>>>(floats, rows, n, result);
  show("compensated", result, rows);
  first_above<<<grid, 32>>>(ints, rows, n, out);
  show("first_above", out, rows);
  last_seen<<<grid, 32>>>(ints, rows, n, out);
  show("last_seen", out, rows);
  either<<<grid, 32>>>(ints, rows, n, out);
  show("either", out, rows);
  truncated<<<grid, 32>>>(floats, rows, n, out);
  show("truncated", out, rows);
  in_triangle<<<grid, 32>>>(ints, rows, n);
  show("in_triangle", ints, all);
  shifted<<<grid, 32>>>(ints, rows, n);
  show("shifted", ints, all);
  running<<<grid, 32>>>(ints, rows, n);
  show("running", ints, all);
}
