// index the lanes of `p[t]`
__global__ void pick_lane(float *out, const float4 *p, int lane) {
  const int t = threadIdx.x;
  out[t] = ((&p[t].x)[(unsigned)(lane) < 2 ? (unsigned)(lane) : 2]);
}
