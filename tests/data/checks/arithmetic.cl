#pragma OPENCL EXTENSION cl_khr_fp64 : enable
__kernel void promoted(__global float *v,
                       double scale) { // expect: fp64-promotion
  float x = v[get_global_id(0)] * scale;
  x = x * 0.3 + 1;  // expect: fp64-promotion
  x = sin(x) * 0.5; // clean: fp64-promotion
  x = x * 0.3f;     // clean: fp64-promotion
  v[get_global_id(0)] = x;
}
__kernel void divisions(__global uint *v, uint width) {
  uint i = get_global_id(0);
  uint column = i % width;    // expect: runtime-division
  uint row = i / 80;          // clean: runtime-division
  v[i] = row / v[column + i]; // clean: runtime-division
}
__kernel void wide_counter(__global float *v, ulong n) {
  for (size_t i = get_global_id(0); i < n; i += get_global_size(0)) v[i] *= 2; // expect: wide-index
}
__kernel void narrow_counter(__global float *v, uint n) {
  size_t start = get_group_id(0);                                 // clean: wide-index
  for (uint i = get_local_id(0); i < n; i += 64) v[start + i] *= 2; // clean: wide-index
}
__kernel void store_removed(__global float *v, int n) {
  float kept = 0, dropped = 0;
  for (int i = 0; i < n; i++) kept += v[i];          // clean: dead-code
  for (int i = 0; i < n; i++) dropped += sqrt(v[i]); // expect: dead-code
  v[0] = kept;
}
