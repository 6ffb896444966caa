// What a Visual Studio console program leans on. It is built with UNICODE, and given one argument.
#include "stdafx.h"

#include <SDKDDKVer.h>
#include <Windows.h>
#include <conio.h>
#include <amp_math.h>

#include "check.h"

using namespace std;

// A portable program's own definitions win.
typedef unsigned long WORD;
struct COORD { double latitude; };
inline int itoa(int x) { return -x; }

template <class T> struct Base { T value = 5; T twice() const { return 2 * value; } };
template <class T> struct Derived : Base<T> {
  T sum(const vector<T> &all) const {
    typedef vector<T>::const_iterator Iterator;
    return value + twice() + *Iterator(all.begin());
  }
};

template <unsigned Rows, size_t Columns> int threads_in(const tiled_index<Rows, Columns> &) restrict(amp) {
  static_assert(is_same<decltype(Rows), unsigned>::value, "it keeps its type");
  return Rows * Columns;
}
template <unsigned Size> int tiles_in(tiled_extent<Size> domain) { return domain[0] / Size; }
template <int... Sizes> int rank_of(tiled_extent<Sizes...> domain) { return domain.rank; }

void templates() {
  CHECK(Derived<int>().sum({100}) == 115);
  concurrency::array<int, 2> out(2, 4);
  parallel_for_each(out.extent.tile<2, 4>(), [&out](tiled_index<2, 4> at) restrict(amp) {
    out[at] = threads_in(at);
  });
  CHECK(vector<int>(out)[7] == 8);
  CHECK(tiles_in(concurrency::extent<1>(12).tile<4>()) == 3 && rank_of(out.extent.tile<1, 2>()) == 2);
}

void mixed_arguments() {
  array_view<double> out(4);
  parallel_for_each(concurrency::extent<1>(1), [=](index<1> i) restrict(amp) {
    using namespace precise_math;
    out[0] = pow(i[0] + 1.5f, 2);
    out[1] = fmax(i[0] + 0.1, 0) + sqrt(i[0]);
    out[2] = fast_math::fmod(7, i[0] + 4) + fast_math::floor(i[0] + 0.5);
    out[3] = sizeof(fast_math::pow(i[0], 2.0));
    direct3d_printf("%d", i[0]);
  });
  CHECK(out[0] == 2.25 && out[1] == 0.1 && out[2] == 3 && out[3] == 4);
}

void spellings() {
#if _MSC_VER < 1800
  CHECK(!"a workaround for an old compiler");
#endif
  int sum = 0;
  for each (const auto &one in counting(5)) sum += one;
  CHECK(sum == 10 && unsigned char(258) == 2 && long long(1) << 40 > unsigned int(-1));
  CHECK(std::locale("chs").name() == "C" && std::sqrtf(4) == 2);
}

void clocks() {
  LARGE_INTEGER frequency, before, after;
  const auto start = chrono::steady_clock::now();
  const DWORD ticks = GetTickCount();
  QueryPerformanceFrequency(&frequency);
  ::QueryPerformanceCounter(&before);
  ::Sleep(20);
  QueryPerformanceCounter(&after);
  const double seconds = double(after.QuadPart - before.QuadPart) / frequency.QuadPart;
  CHECK(seconds >= 0.02 && seconds <= chrono::duration<double>(chrono::steady_clock::now() - start).count() + 1e-6);
  CHECK(timeGetTime() - ticks >= 19);
  FILETIME now;
  GetSystemTimeAsFileTime(&now);
  CHECK(abs((INT64(now.dwHighDateTime) << 32 | now.dwLowDateTime) / 10000000 - 11644473600 - time(nullptr)) < 60);
  after.QuadPart = -2;
  CHECK(sizeof after == 8 && after.HighPart == -1 && after.LowPart == 0xfffffffe);
  CHECK(sizeof(WORD) == 8 && sizeof(COORD) == 8 && itoa(1) == -1 && FAILED(E_FAIL) && TRUE);
}

void texts() {
  char text[16];
  CHECK(sprintf_s(text, "%I64d%%I %s", __int64(1) << 33, "x") == 14 && text == string("8589934592%I x"));
  CHECK(sprintf_s(text, 4, "%d", 1234) == -1 && text[0] == 0);
  CHECK(strcpy_s(text, "abc") == 0 && strcat_s(text, sizeof text, "def") == 0 && _stricmp(text, "ABCDEF") == 0);
  CHECK(strncpy_s(text, 3, "abc", _TRUNCATE) == 80 && text == string("ab") && strcpy_s(text, 3, "abc") == ERANGE);
  CHECK(_itoa(-1, text, 16) == string("ffffffff") && _itoa(-12, text, 10) == string("-12"));
  int number = 0;
  char letter = 0;
  CHECK(sscanf_s("7 abcd", "%d %s%c", &number, text, 4u, &letter, 1u) == 3);
  CHECK(number == 7 && text == string("abc") && letter == 'd');
  TCHAR wide[16];
  _stprintf_s(wide, TEXT("%*s %s %c"), 3, _T("é"), "é", L'é');
  CHECK(wide == wstring(L"  é é é"));
  int copied[3];
  concurrency::array<int> three(3, counting(3).begin());
  concurrency::copy(three, stdext::make_checked_array_iterator(copied, 3));
  vector<array_view<int>> views;
  views.push_back(concurrency::array<int>(3, counting(3)));
  CHECK(copied[2] == 2 && views[0][2] == 2);
}

int _tmain(int argc, _TCHAR *argv[]) {
  CHECK(argc == 2 && argv[1] == wstring(L"café") && argv[2] == nullptr);
  wprintf(L"wide ");
  printf("narrow ");
  wprintf(L"%s ", argv[1]);
  templates();
  mixed_arguments();
  spellings();
  clocks();
  texts();
  CHECK(system("PAUSE") == 0 && system("cls") == 0 && system("exit 1") != 0 && _getch() == '\r');
  return finish();
}
