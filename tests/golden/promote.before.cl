// keep `y` in registers
__kernel void row_dots(__global const float *a, __global const float *x, __global float *y, int n) {
  const int i = get_global_id(0);
  for (int j = 0; j < n; j++) y[i] += a[i * n + j] * x[j];
}
