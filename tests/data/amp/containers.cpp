#include "check.h"

#include <list>
#include <sstream>

using std::vector;

void coordinates() {
  const index<3> at = (index<3>(1, 2, 3) + index<3>(1, 1, 1)) * 2 - 1;
  CHECK(at == index<3>(3, 5, 7) && 10 - at == index<3>(7, 5, 3) && at % 4 == index<3>(3, 1, 3));
  CHECK(extent<3>(4, 6, 8).contains(at) && !extent<3>(4, 5, 8).contains(at));
  const auto tiled = extent<2>(10, 33).tile<4, 16>();
  CHECK(tiled.pad() == extent<2>(12, 48) && tiled.truncate() == extent<2>(8, 32));
  CHECK(tiled.tile_extent == extent<2>(4, 16) && tiled.size() == 330);
}

void views() {
  vector<int> data = counting(60);
  {
    array_view<int, 3> all(3, 4, 5, data);
    const auto part = all.section(index<3>(1, 1, 2), extent<3>(2, 2, 2));
    parallel_for_each(part.extent, [=](index<3> at) restrict(amp) { part[at] = -all[at[0]][0][0]; });
    CHECK(all(2, 2, 3) == -20 && all[1][1][1] == 26);
    parallel_for_each(extent<1>(4), [=](index<1> i) restrict(amp) { all[0].section(0, 4, 4, 1)(i[0], 0) = 7; });
  }
  CHECK(data[19] == 7 && data[18] == 18); // written back by the last view's end

  array_view<int> flat(data);
  CHECK(flat.section(20, 40).view_as(extent<2>(8, 5))(7, 4) == 59);
  const auto floats = flat.reinterpret_as<float>();
  parallel_for_each(extent<1>(1), [=](index<1> i) restrict(amp) { floats[i] = 1; });
  CHECK(flat[0] == 0x3f800000 && flat.reinterpret_as<double>().extent[0] == 30);

  data[1] = 99;
  flat.refresh();
  array_view<int> out(1);
  parallel_for_each(out.extent, [=](index<1> i) restrict(amp) { out[i] = flat[1]; });
  CHECK(out[0] == 99);

  THROWS(runtime_exception, "inside its source", flat.section(50, 11));
  THROWS(runtime_exception, "no larger", flat.view_as(extent<2>(8, 8)));
  THROWS(runtime_exception, "smaller than the view", array_view<int>(61, data));
  THROWS(runtime_exception, "positive", array<int, 2>(4, 0));
  THROWS(runtime_exception, "2^31", array<char, 2>(65536, 65536));
}

// Made apart, over memory that overlaps.
void aliases() {
  vector<int> data = counting(12);
  array_view<int> low(8, data.data()), high(8, data.data() + 4);
  parallel_for_each(extent<1>(4), [=](index<1> i) restrict(amp) {
    low[i + 4] = 100;
    high[i] += 1;
  });
  array_view<const int> whole(12, data);
  array_view<int> sum(1);
  parallel_for_each(sum.extent, [=](index<1> i) restrict(amp) { sum[i] = whole[3] + whole[4] + high[4]; });
  CHECK(sum[0] == 3 + 101 + 8 && low[7] == 101);
}

struct Pair {
  array<int> &written;
  const array<int> &read;
  array_view<const int> views[2];
  void operator()(index<1> i) const restrict(amp) { written[i] = read[i] + views[i[0] % 2][i] + read.extent[0]; }
};

void arrays() {
  const vector<int> data = counting(8), ones(8, 1);
  array<int> a(8), b(8, data.begin());
  parallel_for_each(a.extent, Pair{a, b, {array_view<const int>(data), array_view<const int>(ones)}});
  CHECK(each(vector<int>(a), [](int i) { return i + (i % 2 ? 1 : i) + 8; }));

  // Only the front end can tell this number from a reference to the array.
  const auto lookalike = reinterpret_cast<uintptr_t>(&b);
  array_view<uintptr_t> seen(1);
  parallel_for_each(seen.extent, [=, &b](index<1> i) restrict(amp) { seen[i] = lookalike + b[0]; });
  CHECK(seen[0] == lookalike);

  array<int> copied = b, moved = std::move(b);
  parallel_for_each(moved.extent, [&](index<1> i) restrict(amp) { moved[i] = -1; });
  CHECK(vector<int>(copied) == data && vector<int>(moved) == vector<int>(8, -1));

  const accelerator_view host = accelerator(accelerator::cpu_accelerator).default_view;
  array<int> staging(8, data.begin(), data.end(), host, accelerator().default_view);
  staging[3] = 30;
  copy(staging, a);
  CHECK(vector<int>(a)[3] == 30 && staging.associated_accelerator_view == a.accelerator_view);
  array<int> elsewhere(8, host), closed(8, a.accelerator_view, access_type_none);
  THROWS(runtime_exception, "no access to this array", closed[0] = 1);
  THROWS(runtime_exception, "captures an array on",
         parallel_for_each(a.accelerator_view, a.extent, [&](index<1> i) restrict(amp) { elsewhere[i] = 1; }));
  THROWS(runtime_exception, "not supported on the selected accelerator",
         parallel_for_each(host, a.extent, [](index<1>) restrict(amp) {}));
}

void copies() {
  std::istringstream text("1 2 3 4 5 6 7");
  array<int, 2> a(2, 3, std::istream_iterator<int>(text));
  std::list<int> list;
  copy(a.section(0, 1, 2, 2), std::back_inserter(list));
  int next = 0;
  CHECK(list == std::list<int>{2, 3, 5, 6} && text >> next && next == 7);
  copy(a.section(0, 0, 2, 2), a.section(0, 1, 2, 2));
  CHECK(vector<int>(a) == vector<int>{1, 1, 2, 4, 4, 5});
  THROWS(runtime_exception, "one extent", copy(a, a.section(0, 0, 1, 3)));
  THROWS(runtime_exception, "more elements", copy(list.begin(), list.end(), a[0]));

  // Large enough to go to the background. Later work on the data waits by itself.
  const vector<int> large = counting(1 << 20);
  vector<int> back(large.size());
  array<int> first(1 << 20), second(1 << 20);
  copy_async(large.begin(), large.end(), first);
  copy_async(first, second);
  parallel_for_each(second.extent, [&](index<1> i) restrict(amp) { second[i] *= 2; });
  std::promise<int> last;
  copy_async(second, back.begin()).then([&] { last.set_value(back.back()); });
  CHECK(last.get_future().get() == 2 * large.back());
  second.accelerator_view.create_marker().get();
  CHECK(each(back, [](int i) { return 2 * i; }));
}

void ranks() {
  const int sizes[] = {3, 2, 5, 7, 300};
  vector<int> data(3 * 2 * 5 * 7 * 300);
  array_view<int, 5> view(extent<5>(sizes), data);
  parallel_for_each(view.extent, [=](index<5> at) restrict(amp) {
    view[at] += (((at[0] * 2 + at[1]) * 5 + at[2]) * 7 + at[3]) * 300 + at[4];
  });
  view.synchronize();
  CHECK(data == counting(data.size()));

  array<int, 3> tall(70000, 1, 2); // more groups than a GPU's grid has along z
  parallel_for_each(tall.extent, [&](index<3> at) restrict(amp) { tall[at] = at[0] * 2 + at[2]; });
  CHECK(vector<int>(tall) == counting(140000));
  THROWS(invalid_compute_domain, "must be positive", parallel_for_each(extent<2>(3, -1), [](index<2>) restrict(amp) {}));
}

int main() {
  coordinates(), views(), aliases(), arrays(), copies(), ranks();
  CHECK(!accelerator::set_default(accelerator::cpu_accelerator));
  THROWS(runtime_exception, "there are", accelerator(L"absent"));
  return finish();
}
