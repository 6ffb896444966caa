// Energy that each household drew above a cap during one day's meter readings, for several caps.
// other size: 150001 41 5
// result: i32
// kind: 3
#include "case.h"

// One block for each household and one thread for each reading. The block's size is a power of two.
__global__ void overuse(const int *reading, int slots, int cap, int *excess) {
  extern __shared__ int sdata[];
  unsigned int tid = threadIdx.x;
  size_t home = blockIdx.x;

  if (tid < slots)
    sdata[tid] = max(reading[home * slots + tid] - cap, 0);
  else
    sdata[tid] = 0;
  __syncthreads();

  for (unsigned int s = 1; s < blockDim.x; s *= 2) {
    if (tid % (2 * s) == 0) {
      sdata[tid] = sdata[tid] + sdata[tid + s];
    }
    __syncthreads();
  }
  if (tid == 0) excess[home] = sdata[0];
}

int main(int argc, char **argv) {
  int homes = arg(argc, argv, 1, 250000), slots = arg(argc, argv, 2, 24),
      caps = arg(argc, argv, 3, 8);
  if (slots > 1024) {
    fprintf(stderr, "at most 1024 readings a day\n");
    return 1;
  }
  int *d_reading = upload(random_ints<int>((size_t)homes * slots, 0, 3000));
  int *d_excess = device_zeros<int>((size_t)caps * homes);

  int threads = 1;
  while (threads < slots) threads <<= 1;
  size_t smem = threads * sizeof(int);
  for (int c = 0; c < caps; c++)
    overuse<<<homes, threads, smem>>>(d_reading, slots, 1000 + 200 * c,
                                      d_excess + (size_t)c * homes);
  report(download(d_excess, (size_t)caps * homes));
  return 0;
}
