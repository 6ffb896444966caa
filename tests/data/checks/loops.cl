__kernel void hints(__global float *v, int n) {
  float s = 0;
#pragma unroll
  for (int i = 0; v[i] > 0; i++) s = s * s + v[i]; // expect: unroll-ignored
  __attribute__((opencl_unroll_hint(4)))
  for (int i = 0; i < n; i++) s = s * v[i] + 1; // clean: unroll-ignored unroll-pressure
#pragma unroll
  for (int i = 0; i < 64; i++) s = s * s * v[i]; // clean: unroll-ignored code-blowup
  v[get_global_id(0)] = s;
}
__kernel void long_chain(__global float *v) {
  float s = v[get_global_id(0)];
#pragma unroll
  for (int i = 0; i < 256; i++) s = exp(s) / v[i]; // expect: code-blowup
  v[get_global_id(0)] = s;
}
