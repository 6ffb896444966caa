// Short vectors give the same values wherever they lie: a GPU's wide accesses need alignment.
#include "check.h"

#include <amp_short_vectors.h>

using namespace concurrency::graphics;

struct Particle {
  float mass;
  float_4 place;
  int_2 cell;
};
static_assert(sizeof(float_4) == 16 && alignof(float_4) == 4 && sizeof(float_3) == 12);
static_assert(alignof(int_2) == 4 && sizeof(double_2) == 16 && alignof(double_2) == 8);
static_assert(sizeof(Particle) == 28 && offsetof(Particle, place) == 4 && offsetof(Particle, cell) == 20);

constexpr int count = 64;

std::vector<float> floats(int size) {
  const std::vector<int> numbers = counting(size);
  return {numbers.begin(), numbers.end()};
}

/// Reverses the elements through tile memory, and doubles them.
template <class T> void reverse_and_double(array_view<T> all) {
  parallel_for_each(all.extent.template tile<count>(), [=](tiled_index<count> at) restrict(amp) {
    tile_static T kept[count];
    kept[at.local[0]] = all[at];
    at.barrier.wait();
    all[at] = kept[count - 1 - at.local[0]];
    all[at] += all[at];
  });
}

/// What it makes of counting numbers, if `skipped` come before the elements and each has `width`.
auto reversed(int skipped, int width) {
  return [=](int i) {
    const int within = i - skipped;
    if (within < 0 || within >= count * width) return i;
    return 2 * (skipped + (count - 1 - within / width) * width + within % width);
  };
}

template <class T> void at_each_offset() {
  constexpr int width = sizeof(T) / sizeof(float);
  for (const int skipped : {0, 1, 2, 4}) {
    std::vector<float> own = floats(count * width + 8), viewed = own;
    reverse_and_double(array_view<T>(count, reinterpret_cast<T *>(&own[skipped])));
    CHECK(each(own, reversed(skipped, width)));

    array<float> whole(static_cast<int>(viewed.size()), viewed.begin());
    reverse_and_double(whole.section(skipped, count * width).template reinterpret_as<T>());
    CHECK(each(std::vector<float>(whole), reversed(skipped, width)));
  }
}

void one_buffer_at_two_alignments() {
  std::vector<float> values = floats(12);
  const array_view<float> all(values);
  const auto even = all.reinterpret_as<float_4>(), odd = all.section(1, 8).reinterpret_as<float_4>();
  parallel_for_each(extent<1>(1), [=](index<1>) restrict(amp) {
    odd[0] = even[2];
    even[2] = even[0];
  });
  all.synchronize();
  CHECK(values == std::vector<float>{0, 8, 9, 10, 11, 5, 6, 7, 0, 8, 9, 10});
}

void reinterpreted_in_the_kernel() {
  array<float_4> cells(3, reinterpret_cast<float_4 *>(floats(12).data()));
  parallel_for_each(extent<1>(1), [&cells](index<1>) restrict(amp) {
    cells[0] = cells.reinterpret_as<float>().section(7, 4).reinterpret_as<float_4>()[0];
    cells[1] = cells[3]; // outside
    cells[-1] = cells[2];
  });
  const std::vector<float_4> result = cells;
  CHECK(result[0] == float_4(7, 8, 9, 10) && result[1] == float_4() && result[2].w == 11);
}

void doubles_between_floats() {
  array_view<float> words(9);
  const auto pairs = words.section(1, 8).reinterpret_as<double_2>();
  parallel_for_each(pairs.extent, [=](index<1> i) restrict(amp) { pairs[i] = double_2(1.5, i[0]); });
  double result[4];
  std::memcpy(result, words.data() + 1, sizeof result);
  CHECK(result[0] == 1.5 && result[1] == 0 && result[2] == 1.5 && result[3] == 1);
}

void members_and_sections() {
  array_view<Particle> particles(5);
  array_view<float_4, 2> image(3, 7);
  const auto part = image.section(1, 1, 1, 5)[0];
  parallel_for_each(part.extent, [=](index<1> i) restrict(amp) {
    particles[i] = {1, float_4(1, 2, 3, i[0]), int_2(i[0], 7)};
    part[i] = particles[i].place * 2;
  });
  CHECK(image(1, 4) == float_4(2, 4, 6, 6) && image(1, 0) == float_4() && particles[4].cell == int_2(4, 7));
}

int main() {
  at_each_offset<float_2>();
  at_each_offset<float_3>();
  at_each_offset<float_4>();
  one_buffer_at_two_alignments();
  reinterpreted_in_the_kernel();
  doubles_between_floats();
  members_and_sections();
  return finish();
}
