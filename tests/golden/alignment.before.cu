// wide accesses through `in`; width is a multiple of 4
__global__ void sum_fours(float *out, const float *in, int width) {
  const float *own = in + blockIdx.x * width + 4 * threadIdx.x;
  out[blockIdx.x * 256 + threadIdx.x] = own[0] + own[1] + own[2] + own[3];
}

void run_sum_fours(float *out, float *in, int width, int rows) {
  sum_fours<<<rows, 256>>>(out, in, width);
}
