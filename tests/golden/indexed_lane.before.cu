// index the lanes of `p[t]`
__global__ void pick_lane(float *out, const float4 *p, int lane) {
  const int t = threadIdx.x;
  out[t] = lane == 0 ? p[t].x : lane == 1 ? p[t].y : p[t].z;
}
