// `restrict` on 2 pointers, where the launch finds them apart
__global__ void spread(float *out, const float *in) {
  for (int j = 0; j < 4; j++)
    out[4 * threadIdx.x + j] = in[threadIdx.x] * j;
}

void run_spread(float *out, float *in, cudaStream_t stream) {
  spread<<<1, 256, 0, stream>>>(out, in);
}
