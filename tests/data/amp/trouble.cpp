#include <amp_short_vectors.h>

using namespace concurrency;

void bank(array_view<const float> in, array_view<float> out, int rounds) {
  parallel_for_each(out.extent, [=](index<1> i) restrict(amp) {
    float sums[40] = {};
    for (int round = 0; round < rounds; round++) {
      const float x = in[i + round];
#pragma unroll
      for (int k = 0; k < 40; k++) sums[k] = sums[k] * x + k;
    }
    float total = 0;
#pragma unroll
    for (int k = 0; k < 40; k++) total += sums[k] * sums[39 - k];
    out[i] = total * 0.3; // a double
  });
}

namespace image {
void transpose(array_view<const float, 2> in, array_view<float, 2> out, int used) {
  parallel_for_each(in.extent.tile<32, 32>(), [=](tiled_index<32, 32> at) restrict(amp) {
    tile_static float block[32][32];
    if (at.global[0] >= used) return;
    block[at.local[0]][at.local[1]] = in[at];
    at.barrier.wait();
    out[at] = block[at.local[1]][at.local[0]];
  });
}
} // namespace image

void lanes(array_view<graphics::float_4> cells) {
  parallel_for_each(cells.extent, [=](index<1> i) restrict(amp) { cells[i][i[0] & 3] = 1; });
}
