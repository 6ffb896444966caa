// Whitens a buffer of words with a position-dependent sequence, once for each layer of a link
// protocol.
// other size: 9000011 3
// result: u32
// kind: 4
#include "case.h"

#define NUM_BLOCKS 512
#define NUM_THREADS 128

static __device__ inline uint32_t whitening_word(size_t position, uint32_t seed) {
  uint32_t w = (uint32_t)position * 0x9e3779b1u + seed;
  w ^= w >> 16;
  w *= 0x2c1b3c6du;
  return w ^ (w >> 12);
}

__global__ void scramble(uint32_t *words, size_t count, uint32_t seed) {
  size_t worker = blockIdx.x * blockDim.x + threadIdx.x;
  size_t workers = gridDim.x * blockDim.x;
  size_t chunk = (count + workers - 1) / workers;
  size_t first = worker * chunk;
  size_t last = first + chunk;
  if (last > count) last = count;
  for (size_t w = first; w < last; ++w) words[w] ^= whitening_word(w, seed);
}

int main(int argc, char **argv) {
  size_t count = arg(argc, argv, 1, 16000000);
  int layers = arg(argc, argv, 2, 4);
  uint32_t *d_words = upload(random_ints<uint32_t>(count, 0, UINT32_MAX));

  for (int l = 0; l < layers; ++l) scramble<<<NUM_BLOCKS, NUM_THREADS>>>(d_words, count, lcg());
  report(download(d_words, count));
  return 0;
}
