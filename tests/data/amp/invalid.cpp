// Each mark gives words of the error that its line must get.
#include <amp_graphics.h>

using namespace concurrency;

int on_host();
int in_kernel() restrict(amp);

struct Holder {
  array_view<int> view;
  void run() {
    parallel_for_each(view.extent, [=](index<1> i) restrict(amp) { view[i] = 1; }); // error: capture a pointer
  }
  virtual void dynamic() restrict(amp) {} // error: cannot be virtual
};

void captures(int *raw, array<int> &whole, array_view<int> view) {
  const extent<1> one(1);
  parallel_for_each(one, [=](index<1>) restrict(amp) { *raw = 1; }); // error: capture a pointer
  parallel_for_each(one, [&](index<1> i) restrict(amp) { view[i] = 1; }); // error: only an array by reference
  parallel_for_each(one, [=](index<1> i) restrict(amp) { view[i] = whole[i]; }); // error: an array by reference
}

void rules() restrict(amp) {
  tile_static int *pointer; // error: cannot be a pointer
  tile_static int started = 1; // error: cannot have an initialiser
  static int kept; // error: static variable
  int *heap = new int; // error: cannot allocate
}

void sides() {
  tile_static int misplaced; // error: restrict(amp) alone
}
void calls() {
  in_kernel(); // error: no matching function
}
void calls_back() restrict(amp) {
  on_host(); // error: no matching function
}

void left_out(tiled_extent<4> domain, dynamic_tiled_extent<1> other, accelerator_view view) {
  domain.get_tile_extent() = extent<1>(8); // error: no viable overloaded '='
  other.get_tile_extent()[0] = 8; // error: not assignable
  extent<1>(8).tile<domain[0]>(); // error: for a run-time tile, write tile(extent<N>(...))
  graphics::texture<float, 2> image(4, 4); // error: leaves out textures
  direct3d::get_device(view); // error: Direct3D interop
}
