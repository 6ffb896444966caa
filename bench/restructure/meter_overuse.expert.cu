// Energy that each household drew above a cap during one day's meter readings, for several caps.
// Changed: eight lanes per household, summed with shuffles, in place of a block and its tree;
// bit-exact. other size: 150001 41 5 result: i32 kind: 3
#include "case.h"

constexpr int LANES = 8;

__global__ void overuse(const int *reading, int homes, int slots, int cap, int *excess) {
  size_t home = (size_t)blockIdx.x * (blockDim.x / LANES) + threadIdx.x / LANES;
  int lane = threadIdx.x % LANES, sum = 0;
  bool live = home < (size_t)homes; // the others stay for the shuffles

  if (live)
    for (int s = lane; s < slots; s += LANES) sum += max(reading[home * slots + s] - cap, 0);
  for (int d = LANES / 2; d > 0; d /= 2) sum += __shfl_xor_sync(0xffffffffu, sum, d);
  if (live && lane == 0) excess[home] = sum;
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

  int threads = 256, blocks = (homes - 1) / (threads / LANES) + 1;
  for (int c = 0; c < caps; c++)
    overuse<<<blocks, threads>>>(d_reading, homes, slots, 1000 + 200 * c,
                                 d_excess + (size_t)c * homes);
  report(download(d_excess, (size_t)caps * homes));
  return 0;
}
