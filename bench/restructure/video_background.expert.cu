// Background of a video as a running average of its RGB frames, in eight-bit fixed point. Changed:
// each thread takes 16 bytes in one load and store, and goes byte by byte in the tail or if the
// buffers are not aligned; bit-exact. other size: 1913 1087 29 result: u8 kind: 7
#include "case.h"

__host__ __device__ inline uint8_t mix(uint8_t old, uint8_t fresh, int weight) {
  return (uint8_t)((old * (256 - weight) + fresh * weight + 128) >> 8);
}

__device__ inline unsigned mix4(unsigned old, unsigned fresh, int weight) {
  unsigned out = 0;
  for (int s = 0; s < 32; s += 8)
    out |= (unsigned)mix((uint8_t)(old >> s), (uint8_t)(fresh >> s), weight) << s;
  return out;
}

__global__ void blend(uint8_t *background, const uint8_t *frame, unsigned bytes, int weight) {
  size_t i = 16 * (size_t)(blockDim.x * blockIdx.x + threadIdx.x);
  if (i + 16 <= bytes && ((uintptr_t)background | (uintptr_t)frame) % 16 == 0) {
    uint4 a = *(const uint4 *)(background + i), b = *(const uint4 *)(frame + i);
    *(uint4 *)(background + i) = make_uint4(mix4(a.x, b.x, weight), mix4(a.y, b.y, weight),
                                            mix4(a.z, b.z, weight), mix4(a.w, b.w, weight));
  } else {
    for (size_t j = i; j < i + 16 && j < bytes; j++)
      background[j] = mix(background[j], frame[j], weight);
  }
}

int main(int argc, char **argv) {
  unsigned width = arg(argc, argv, 1, 2560), height = arg(argc, argv, 2, 1440),
           bytes = 3 * width * height;
  int frames = arg(argc, argv, 3, 48);
  uint8_t *d_ring[3];
  for (uint8_t *&frame : d_ring) frame = upload(random_ints<uint8_t>(bytes, 0, 255));
  uint8_t *d_background = device_zeros<uint8_t>(bytes);

  unsigned threadsPerBlock = 256;
  unsigned blocksPerGrid = (bytes - 1) / (16 * threadsPerBlock) + 1;
  for (int f = 0; f < frames; f++)
    blend<<<blocksPerGrid, threadsPerBlock>>>(d_background, d_ring[f % 3], bytes,
                                              std::max(256 / (f + 1), 8));
  report(download(d_background, bytes));
  return 0;
}
