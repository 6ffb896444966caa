// Whether `bytes` at `place` lie outside all numbers from the address `first` to `last`.
__attribute__((always_inline))
bool row_dots_misses(size_t place, size_t bytes, size_t first, size_t last) {
  return (place + bytes <= first && place + bytes <= last) ||
        (place >= first + sizeof(long) && place >= last + sizeof(long));
}

// keep `y` in registers
__kernel void row_dots(__global const float *a, __global const float *x, __global float *y, int n) {
  const int i = get_global_id(0);
  const bool is_apart =
      row_dots_misses((size_t)&y[i], sizeof y[i], (size_t)&a[i * n + 0],
                      (size_t)&a[i * n + (int)(n - 1)]) &&
      row_dots_misses((size_t)&y[i], sizeof y[i], (size_t)&x[0], (size_t)&x[(int)(n - 1)]);
  for (int from = 0, to; from < n; from = to) {
    to = is_apart ? n : from + 1;
    float y_own = y[i];
    for (int j = from; j < to; j++) y_own += a[i * n + j] * x[j];
    y[i] = y_own;
  }
}
