// keep the trips of the loop at line 5 in order
__kernel void k(__global float *v, int n) {
  float sum = 0;
#pragma unroll 16
  for (int i = 0; i < n; i++) {
    sum += v[get_global_id(0) + i * n];
  }
  v[get_global_id(0)] = sum;
}
