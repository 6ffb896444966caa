// Where `restrict` can stand, the preview's spellings, and Visual C++'s habits.
#include "CHECK.H"
#include "..\amp\Check.h"

#include <iostream>
#include <tchar.h>

#define BOTH restrict(amp) restrict(cpu)
#define TWICE(statement) statement statement

int side() restrict(cpu) { return 1; }
int side() restrict(amp) { return 2; }
int either() BOTH { return side(); }
template <class T> auto sum(T a, T b) restrict(amp) -> decltype(a + b) { return a + b; }
int quiet() restrict(amp, cpu) throw() { return 10; }
int restrict(int x) { return x; }

struct Counter {
  Counter() restrict(amp) : value(100) {}
  int operator[](int i) const restrict(amp) { return value + i; }
  int operator()(int i) const restrict(amp) noexcept { return value * i; }
  int value;
};

template <int Size, class T> int tiles_in(array_view<T> view) {
  return max(view.extent.tile<Size>().pad().size() / Size, 1) + view.reinterpret_as<char>().extent[0];
}

void _tmain() {
  std::wcout << L"caf\u00e9 ";
  std::cout << tiles_in<4>(array_view<int>(10)) << " ";
  int (*pointer)() BOTH = either;
  CHECK(pointer() == 1 && restrict(7) == 7);

  array<int> out(4);
  int own = 5;
  parallel_for_each(out.extent, [&out, own](index<1> i) mutable restrict(amp) {
    const auto inner = [](int x) restrict(amp) -> int { return x + either(); };
    TWICE(own += []() restrict(amp) { return side(); }();)
    out[i] = sum(inner(own), quiet()) + Counter()[i[0]] + Counter()(10);
  });
  CHECK(each(std::vector<int>(out), [](int i) { return 1121 + i; }));

  array_view<int, 2> image(4, 6);
  const grid<2> domain(extent<2>(4, 6));
  parallel_for_each(image.grid, [=](index<2> at) restrict(direct3d) { image[at] = at.get_y() * 10 + at.x; });
  const tiled_grid<2, 3> tiles = domain.tile<2, 3>();
  parallel_for_each(tiles, [=](tiled_index<2, 3> at) restrict(direct3d) { image[at] += at.get_tile_extent()[1] * 100; });
  parallel_for_each(grid<2>(index<2>(3, 4), extent<2>(1, 2)), [=](index<2> at) restrict(direct3d) { image[at] += 1000; });
  assert(image(0, 0) == 300, "a message");
  CHECK(image(3, 5) == 1335 && domain.extent.get_x() == 6 && get_accelerators().size() >= 3);
  finish();
}
