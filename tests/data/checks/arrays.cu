struct Table { float weights[96]; };
__device__ void bump(float *counts, int at) { counts[at] += 1; }
__global__ void through_a_helper(float *v, const int *keys) {
  float counts[12] = {}; // expect: stack-array
  float fixed[12] = {};  // clean: stack-array
  for (int i = 0; i < 12; i++) {
    bump(counts, keys[i] % 12);
    bump(fixed, i);
  }
  for (int i = 0; i < 12; i++) v[i] = counts[i] + fixed[i];
}
__global__ void changed_parameter(float *v,
                                  Table table) { // expect: stack-array
  table.weights[threadIdx.x % 24] = v[0];
  v[threadIdx.x] = table.weights[(int)v[1]];
}
__global__ void constant_parameter(float *v, const __grid_constant__ Table table) { // clean: stack-array
  v[threadIdx.x] = table.weights[threadIdx.x % 24];
}
__global__ void beside_a_sine(float *v) {
  float angles[7]; // clean: stack-array
  for (int i = 0; i < 7; i++) angles[i] = v[i * 32 + threadIdx.x];
#pragma unroll
  for (int i = 0; i < 7; i++) v[i * 32 + threadIdx.x] = sinf(angles[i]); // clean: unroll-ignored stack-array spill fp64-promotion
}
__global__ void not_unrolled(float *v, int n) {
  float window[8]; // expect: stack-array
  for (int i = 0; i < n; i++) window[i] = v[i];
  for (int i = 0; i < n; i++) v[i] = window[n - 1 - i];
}
// follow "the one scalar": if (k == 0) return cell.x; => return ((const float *)&cell)[k]; if (k == 0) return cell.x;
__device__ float lane_of(const float4 &cell, int k) {
  if (k == 0) return cell.x; // expect: lane-switch
  else if (k == 1) return cell.y;
  else if (k == 2) return cell.z;
  else return cell.w;
}
__device__ float fixed_lane(const float4 &cell, int k) {
  return k == 0 ? cell.x : k == 1 ? cell.y : k == 2 ? cell.z : cell.w; // clean: lane-switch
}
__global__ void lanes(float4 *cells, const int *keys) {
  int k = keys[threadIdx.x];
  float sum = lane_of(cells[k / 4], k % 4) + fixed_lane(cells[0], 2);
  switch (k) { // clean: lane-switch
  case 0: cells[1].x = sum; break;
  case 1: cells[1].y = sum * 2; break;
  case 2: cells[2].z = sum; break;
  }
}
