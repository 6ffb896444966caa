#include "check.h"

#include <amp_short_vectors.h>

using std::vector;

struct Seeded {
  Seeded() restrict(cpu, amp) : value(-1) {}
  int value;
};

void fixed_tiles() {
  const vector<int> data = counting(8 * 12);
  array_view<const int, 2> in(8, 12, data);
  array<int, 2> out(12, 8);
  parallel_for_each(in.extent.tile<4, 4>(), [=, &out](tiled_index<4, 4> at) restrict(amp) {
    tile_static graphics::int_2 block[4][4];
    tile_static Seeded shift; // no constructor may run, or a later thread would undo this
    if (at.local == index<2>()) shift.value = 1000;
    block[at.local[1]][at.local[0]].y = in[at];
    tile_static_memory_fence(at.barrier);
    at.barrier.wait_with_tile_static_memory_fence();
    out[index<2>(at.tile_origin[1], at.tile_origin[0]) + at.local] = block[at.local[0]][at.local[1]].y + shift.value;
  });
  CHECK(each(vector<int>(out), [](int i) { return i % 8 * 12 + i / 8 + 1000; }));
  THROWS(invalid_compute_domain, "5 does not divide the extent's 12",
         parallel_for_each(in.extent.tile<4, 5>(), [](tiled_index<4, 5>) restrict(amp) {}));
}

/// Each thread gets the number of the one opposite it in its tile.
template <int N> bool mirrors(extent<N> domain, extent<N> tile) {
  array_view<int, N> out(domain);
  parallel_for_each(domain.tile(tile).with_tile_memory(tile.size() * sizeof(int)),
                    [=](dynamic_tiled_index<N> at) restrict(amp) {
    int *shared = at.template tile_memory<int>();
    int local = 0, global = 0;
    for (int d = 0; d < N; ++d) {
      local = local * at.tile_extent[d] + at.local[d];
      global = global * out.extent[d] + at.global[d];
    }
    shared[local] = global;
    at.barrier.wait();
    out[at] = shared[at.tile_extent.size() - 1 - local];
  });
  vector<int> got(domain.size());
  copy(out, got.begin());
  return each(got, [&](int i) {
    int opposite = 0;
    for (int d = N - 1, step = 1; d >= 0; i /= domain[d], step *= domain[d--])
      opposite += (i % domain[d] / tile[d] * tile[d] + tile[d] - 1 - i % tile[d]) * step;
    return opposite;
  });
}

void run_time_tiles() {
  CHECK(mirrors(extent<1>(2048), extent<1>(1024)) && mirrors(extent<1>(21), extent<1>(7)));
  CHECK(mirrors(extent<2>(6, 20), extent<2>(3, 5)) && mirrors(extent<3>(4, 6, 10), extent<3>(2, 3, 5)));
  CHECK(mirrors(extent<2>(512, 512), extent<2>(2, 2)) && mirrors(extent<1>(512 * 512), extent<1>(2)));
  CHECK(mirrors(extent<2>(140000, 1), extent<2>(2, 1)));
  THROWS(invalid_compute_domain, "2048 threads; the limit", mirrors(extent<2>(64, 32), extent<2>(64, 32)));
  THROWS(invalid_compute_domain, "is 64", mirrors(extent<3>(65, 1, 1), extent<3>(65, 1, 1)));
  THROWS(invalid_compute_domain, "limits are 1 and 1024", mirrors(extent<1>(8), extent<1>(0)));
  THROWS(invalid_compute_domain, "does not divide", mirrors(extent<1>(8), extent<1>(3)));
  THROWS(invalid_compute_domain, "bytes of run-time tile memory; the limit",
         parallel_for_each(extent<1>(1).tile(extent<1>(1)).with_tile_memory(1 << 20),
                           [](dynamic_tiled_index<1>) restrict(amp) {}));
}

void versions() {
  for (const int count : {96, 100})
    for (const int size : {16, 32, 12}) {
      array_view<int> members(count);
      dispatch_tile_sizes<16, 32>(members.extent.tile(extent<1>(size)), [=](dynamic_tiled_index<1> at) restrict(amp) {
        tile_static int present;
        if (at.local[0] == 0) present = 0;
        at.barrier.wait();
        atomic_fetch_inc(&present);
        at.barrier.wait();
        members[at] = present;
      });
      CHECK(members[0] == size && members[count - 1] == (count - 1) % size + 1);
    }
  array_view<int, 2> sizes(5, 9);
  dispatch_tile_sizes<tile_size<2, 4>>(sizes.extent.tile(extent<2>(2, 4)), [=](dynamic_tiled_index<2> at) restrict(amp) {
    sizes[at] += at.tile_extent[0] * 10 + at.tile_extent[1];
  });
  CHECK(sizes(4, 8) == 24 && sizes(1, 0) == 24);
}

// In each round the upper half leaves its sum behind and returns.
void early_returns() {
  const vector<int> data = counting(256);
  array_view<const int> in(data);
  array_view<int> sums(2);
  parallel_for_each(in.extent.tile<128>(), [=](tiled_index<128> at) restrict(amp) {
    tile_static int left[128];
    int sum = in[at];
    for (int half = 64; half > 0; half /= 2) {
      if (at.local[0] >= half) {
        left[at.local[0]] = sum;
        return;
      }
      at.barrier.wait();
      sum += left[at.local[0] + half];
    }
    sums[at.tile] = sum;
  });
  CHECK(sums[0] == 127 * 64 && sums[1] == 383 * 64);
}

int main() {
  fixed_tiles(), run_time_tiles(), versions(), early_returns();
  return finish();
}
