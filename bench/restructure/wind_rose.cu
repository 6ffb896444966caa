// Wind rose of each mast: observations and summed speed in each compass sector, and the strongest
// gust.
// other size: 1300021 2
// result: u32
// kind: 2
#include "case.h"

#define SECTORS 16
#define FOR_EACH_INDEX(i, n)                                                                       \
  for (size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x; i < (n);                          \
       i += (size_t)blockDim.x * gridDim.x)

// Bearings are in degrees and speeds in tenths of a metre a second.
__global__ void wind_rose(const uint16_t *__restrict__ bearing, const uint16_t *__restrict__ speed,
                          size_t n, uint32_t *seen, uint32_t *run, uint32_t *gust) {
  FOR_EACH_INDEX(i, n) {
    const uint32_t v = speed[i];
    if (v >= 5) { // a calm has no direction
      const int sector = (bearing[i] * SECTORS + 180) / 360 % SECTORS;
      atomicAdd(&seen[sector], 1);
      atomicAdd(&run[sector], v);
    }
    atomicMax(gust, v);
  }
}

int main(int argc, char **argv) {
  const size_t n = arg(argc, argv, 1, 2000000), masts = arg(argc, argv, 2, 3),
               record = 2 * SECTORS + 1;
  uint16_t *d_bearing = upload(random_ints<uint16_t>(masts * n, 0, 359));
  std::vector<uint16_t> speed = random_ints<uint16_t>(masts * n, 0, 200);
  for (size_t m = 0; m < masts; m++) speed[m * n + lcg() % n] = 350 + m; // one storm
  uint16_t *d_speed = upload(speed);
  uint32_t *d_out = device_zeros<uint32_t>(masts * record);

  for (size_t m = 0; m < masts; m++) {
    uint32_t *out = d_out + m * record;
    wind_rose<<<1024, 256>>>(d_bearing + m * n, d_speed + m * n, n, out, out + SECTORS,
                             out + 2 * SECTORS);
  }
  report(download(d_out, masts * record));
  return 0;
}
