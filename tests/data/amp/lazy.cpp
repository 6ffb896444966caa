// The test reads the trace of this program's copies.
#include "check.h"

int main() {
  std::vector<int> in = counting(1000), out(1000), grid(100 * 100);
  array_view<int> input(in); // which no kernel writes, though any may
  array_view<int> output(out);
  output.discard_data();
  for (int pass = 0; pass < 2; ++pass)
    parallel_for_each(output.extent, [=](index<1> i) restrict(amp) { output[i] = input[i] + pass; });
  output.section(0, 10).synchronize();
  CHECK(out[9] == 10 && out[10] == 0);
  output.discard_data();

  const auto corner = array_view<int, 2>(100, 100, grid).section(0, 0, 2, 3);
  parallel_for_each(corner.extent, [=](index<2> at) restrict(amp) { corner[at] = input[0]; });
  return finish();
}
