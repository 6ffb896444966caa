// keep `bin` in 32 bits
__global__ void tally(int *bins, const unsigned *keys) {
  const unsigned bin = (unsigned)(keys[threadIdx.x] & 255);
  bins[(size_t)bin * 2] = 1;
}
