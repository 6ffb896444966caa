// combine atomics in local memory, 256 bins
__kernel void histogram(__global const uchar *pixels, __global uint *counts, int n) {
  if (n == 0) return;
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) atomic_inc(&counts[pixels[i]]);
}
