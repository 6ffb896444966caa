// What Visual C++ takes, and Clang only after the edits of src/source/amp/repairs.cpp.
#include "check.h"
#include <array>
using namespace std;

#if !(_MSC_VER >= 1800)
const int version = a_name_of_visual_cpp_2012;
#elif !defined(_WIN64)
#error "an unknown machine"
#else
const int version = std::max(1L, _MSC_VER);
#endif

const int size = 3; // C++17 has a std::size

template <int N> struct Early {
  enum { value = N + Later<N>::value };
  static int line() { return __LINE__; }
};
template <> struct Early<0> { enum { value = -1 }; };
template <int N> struct Later { enum { value = last }; };
const int last = 7;
const int line_after = __LINE__;

template <class T, int N = 2> struct Pair { static const int count; };
template <class T, int N = 2> const int Pair<T, N>::count = N;
struct Pair<char, 1> { static const int count = -1; };

template <class T> T first_of(const vector<T> &all) {
  vector<T>::const_iterator first = all.begin();
  return *first;
}

template <class Iterator> int size_of(Iterator) { return sizeof(Iterator::value_type); }

template <class T, unsigned int Rank> T at(array<T, Rank> &all, index<Rank> &place) { return array_view<T, Rank>(all)[place]; }

struct Failure : public std::exception {
  Failure() : std::exception() {}
  explicit Failure(const char *why) : std::exception(why) {}
};

struct BySide {
  BySide(const int &x) restrict(amp) : side(x + 2) {}
  BySide(const float &x) restrict(cpu) : side(x + 3) {}
  template <class T> BySide(T &&x) restrict(cpu, amp) : side(x + 1) {}
  int side;
};
template <class T> int side_of(const T &x) restrict(cpu, amp) { return BySide(x).side; }

struct Number {
  Number(int start) restrict(cpu, amp) : value(start) {}
  Number operator+(Number &other) restrict(cpu, amp) { return value + other.value; }
  int take(Number &other) { return value += other.value; }
  int value;
};
template <int Step, class View> void add(int times, View &view) {
  parallel_for_each(view.extent, [=](index<1> i) restrict(amp) {
    view[i] = (Number(view[i]) + Number(Step * times)).value;
  });
}

int main() {
  CHECK(version == 1900 && size == 3 && first_of(vector<int>{4}) == 4);
  CHECK(Early<0>::value == -1 && Early<1>::value == 8 && Early<1>::line() == 18 && line_after == 23);
  CHECK(Pair<int>::count == 2 && Pair<char, 1>::count == -1);
  CHECK(size_of(std::array<short, 1>().begin()) == 2 && std::max(0U, sizeof(TEXT("ab"))) == 3);

  array<int> all(4, counting(4).begin());
  add<10>(std::min<int>(2, 3), all.section(1, 2));
  CHECK(vector<int>(all) == vector<int>{0, 21, 22, 3} && at(all, index<1>(2)) == 22);
  array_view<int> sides(1);
  parallel_for_each(sides.extent, [=](index<1> i) restrict(amp) { sides[i] = side_of(0) * 10 + side_of(0.f); });
  CHECK(sides[0] == 21 && side_of(0) == 1 && side_of(0.f) == 3);
  Number &kept = Number(5);
  CHECK(kept.take(Number(1) + Number(2)) == 8);

  THROWS(std::exception, "no device", throw std::exception("no device"));
  THROWS(std::exception, "derived", throw Failure("derived"));
  const exception named("named");
  const type_info &type = typeid(int);
  CHECK(named.what() == string("named") && type == typeid(1));

  map<int, int> implied{{1, 2}};
  const chrono::steady_clock::time_point start = chrono::high_resolution_clock::now();
  CHECK(implied[1] == 2 && chrono::steady_clock::now() >= start);
  return finish();
}
