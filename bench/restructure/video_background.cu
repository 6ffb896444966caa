// Background of a video as a running average of its RGB frames, in eight-bit fixed point.
// other size: 1913 1087 29
// result: u8
// kind: 7
#include "case.h"

__host__ __device__ inline uint8_t mix(uint8_t old, uint8_t fresh, int weight) {
  return (uint8_t)((old * (256 - weight) + fresh * weight + 128) >> 8);
}

__global__ void blend(uint8_t *background, const uint8_t *frame, unsigned bytes, int weight) {
  unsigned i = blockDim.x * blockIdx.x + threadIdx.x;
  if (i >= bytes) return;
  background[i] = mix(background[i], frame[i], weight);
}

int main(int argc, char **argv) {
  unsigned width = arg(argc, argv, 1, 2560), height = arg(argc, argv, 2, 1440),
           bytes = 3 * width * height;
  int frames = arg(argc, argv, 3, 48);
  uint8_t *d_ring[3];
  for (uint8_t *&frame : d_ring) frame = upload(random_ints<uint8_t>(bytes, 0, 255));
  uint8_t *d_background = device_zeros<uint8_t>(bytes);

  unsigned threadsPerBlock = 256;
  unsigned blocksPerGrid = (bytes + threadsPerBlock - 1) / threadsPerBlock;
  for (int f = 0; f < frames; f++)
    blend<<<blocksPerGrid, threadsPerBlock>>>(d_background, d_ring[f % 3], bytes,
                                              std::max(256 / (f + 1), 8));
  report(download(d_background, bytes));
  return 0;
}
