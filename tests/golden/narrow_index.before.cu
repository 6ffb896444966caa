// keep `bin` in 32 bits
__global__ void tally(int *bins, const unsigned *keys) {
  const size_t bin = keys[threadIdx.x] & 255;
  bins[bin * 2] = 1;
}
