__kernel void large(__global float *v, __global const int *keys, int n) {
  float bins[300]; // expect: stack-array
  float fixed[8];  // clean: stack-array
  for (int i = 0; i < 300; i++) bins[i] = 0;
  for (int i = 0; i < 8; i++) fixed[i] = v[i];
  for (int i = 0; i < n; i++) bins[keys[i * 64 + get_global_id(0)]] += 1;
  for (int i = 0; i < 8; i++) v[i * 64 + get_global_id(0)] = bins[i * n] * fixed[i];
}
__kernel void small(__global float *v, __global const int *keys) {
  float bins[8]; // expect: stack-array
  for (int i = 0; i < 8; i++) bins[i] = v[i * 64 + get_global_id(0)];
  v[get_global_id(0)] = bins[keys[get_global_id(0)] & 7];
}
__kernel void lanes(__global float4 *cells, __global const uint *keys) {
  uint k = keys[get_global_id(0)];
  switch (k & 3) { // expect: lane-switch
  case 0: cells[k / 4].s0 += 1; break;
  case 1: cells[k / 4].s1 += 1; break;
  case 2: cells[k / 4].s2 += 1; break;
  default: cells[k / 4].s3 += 1;
  }
  switch (k >> 30) { // clean: lane-switch
  case 0: cells[0].x = 1; break;
  case 1: cells[0].y = 2; break;
  case 2: cells[0].z = 3; break;
  }
}
