// Atomics, math and short vectors, against the host's own arithmetic.
#include "check.h"

#include <amp_math.h>
#include <amp_short_vectors.h>

#include <set>

using namespace graphics;
using std::vector;

void atomics() {
  constexpr int count = 4096;
  vector<int> ints{0, 0, 9999, -1, 0, -1, 0, 0, 0}, tickets(count), bins(16);
  vector<unsigned> highest{1};
  vector<float> last{-1}, displaced(count);
  {
    array_view<int> i(ints), ticket(tickets), bin(bins);
    array_view<unsigned> u(highest);
    array_view<float> f(last), before(displaced);
    parallel_for_each(extent<1>(count).tile<128>(), [=](tiled_index<128> at) restrict(amp) {
      const int me = at.global[0];
      atomic_fetch_add(&i[0], me);
      atomic_fetch_sub(&i[1], 2);
      atomic_fetch_min(&i[2], 50 - me);
      atomic_fetch_and(&i[3], ~(1 << me % 8));
      atomic_fetch_or(&i[4], 1 << me % 8);
      atomic_fetch_dec(&i[5]);
      if (me < 3) atomic_fetch_xor(&i[6], 5);
      for (int seen = 0; !atomic_compare_exchange(&i[7], &seen, seen + 3);) {}
      ticket[me] = atomic_fetch_inc(&i[8]);
      atomic_fetch_max(&u[0], 0U - me);
      before[me] = atomic_exchange(&f[0], static_cast<float>(me));

      tile_static int own[16];
      if (at.local[0] < 16) own[at.local[0]] = 0;
      at.barrier.wait();
      atomic_fetch_add(&own[me % 16], me % 16);
      at.barrier.wait();
      if (at.local[0] < 16) atomic_fetch_add(&bin[at.local[0]], own[at.local[0]]);
    });
  }
  CHECK(ints == vector<int>{count * (count - 1) / 2, -2 * count, 51 - count, ~255, 255, -1 - count, 5, 3 * count, count});
  CHECK(std::set<int>(tickets.begin(), tickets.end()).size() == count && highest[0] == UINT_MAX);
  displaced.push_back(last[0]);
  CHECK(std::set<float>(displaced.begin(), displaced.end()).size() == count + 1);
  CHECK(each(bins, [](int i) { return i * count / 16; }));
}

// Each row is a function in a kernel, and what it should give in long double.
#define SAME(X, name) X(name(x), std::name(x))
#define COMMON(X)                                                                                  \
  SAME(X, sin) SAME(X, cos) SAME(X, tan) SAME(X, asin) SAME(X, acos) SAME(X, atan) SAME(X, sinh)   \
  SAME(X, cosh) SAME(X, tanh) SAME(X, exp) SAME(X, exp2) SAME(X, log) SAME(X, log2) SAME(X, log10) \
  SAME(X, sqrt) X(rsqrt(x), 1 / std::sqrt(x)) X(pow(x, x + 1), std::pow(x, x + 1))                 \
  X(atan2(x, -x * x), std::atan2(x, -x * x)) X(fmod(x * 8, T(3)), std::fmod(x * 8, 3))             \
  X(floor(x * -8), std::floor(x * -8)) X(ceil(x * 8), std::ceil(x * 8)) X(fabs(-x), x)             \
  X(round(x * 8), std::round(x * 8)) X(trunc(x * -8), std::trunc(x * -8)) X(ldexp(x, 3), x * 8)    \
  X(fmin(x, T(0.5)), std::fmin(x, 0.5)) X(fmax(x, T(0.5)), std::fmax(x, 0.5))                      \
  X((t = frexp(x * 32, &n), t + n), (t = std::frexp(x * 32, &n), t + n))                           \
  X((u = modf(x * -8, &t), u + 2 * t), (u = std::modf(x * -8, &t), u + 2 * t))                     \
  X((sincos(x, &t, &u), t - 2 * u), std::sin(x) - 2 * std::cos(x))                                 \
  X(isnan(sqrt(-x)) + 2 * isinf(1 / (x - x)) + 4 * isfinite(x) + 8 * signbit(-x), 15)
#define PRECISE(X)                                                                                 \
  COMMON(X) SAME(X, asinh) SAME(X, atanh) SAME(X, cbrt) SAME(X, erf) SAME(X, erfc) SAME(X, expm1)  \
  SAME(X, log1p) SAME(X, logb) SAME(X, ilogb) SAME(X, tgamma) SAME(X, lgamma)                      \
  X(acosh(x + 1), std::acosh(x + 1)) X(exp10(x), std::pow(10, x)) X(rcbrt(x), 1 / std::cbrt(x))    \
  X(sinpi(x + 1001), -std::sin(pi * x)) X(cospi(x - 7), -std::cos(pi * x))                         \
  X(tanpi(x / 4), std::tan(pi * x / 4)) X(erf(erfinv(-x)), -x) X(erfc(erfcinv(2 * x)), 2 * x)      \
  X(log(erfc(erfcinv(x * T(1e-30)))), std::log(x * 1e-30L)) X(phi(probit(x)), x)                   \
  X(phi(x), std::erfc(-x / std::sqrt(2.0L)) / 2) X(hypot(x, T(3)), std::hypot(x, 3))               \
  X(fdim(x, T(0.5)), std::fdim(x, 0.5)) X(copysign(x, -x), -x) X(fma(x, x, x), x * x + x)          \
  X(remainder(x * 8, T(3)), std::remainder(x * 8, 3)) X(scalbn(x, -2) + scalb(x, T(1)), 2.25 * x)  \
  X((t = remquo(x * -64, T(3), &n), t + n % 8), (t = std::remquo(x * -64, 3, &n), t + n % 8))      \
  X((lgamma(x * -3 - T(0.01), &n), n), std::tgamma(x * -3 - 0.01) < 0 ? -1 : 1)                    \
  X(nearbyint(x * 8), std::nearbyint(x * 8)) X(nextafter(x, T(2)) > x, 1)                          \
  X((fpclassify(x - x) == FP_ZERO) + isnormal(x) + isnan(nanf(0)), 3)

#define IN_KERNEL(got, wanted) results(i[0], row++) = got;
#define ON_HOST(got, wanted)                                                                       \
  if (const long double want = wanted; ++checks,                                                   \
      !(std::abs(results(i, row++) - want) <= tolerance * std::max(std::abs(want), 1.0L)))         \
    std::printf("FAILED %s at %Lg: %g, not %Lg\n", #got, x, double(results(i, row - 1)), want);
#define MATH(name, space, ROWS)                                                                    \
  template <class T> void name(long double tolerance) {                                            \
    array_view<T, 2> results(31, 64);                                                              \
    parallel_for_each(extent<1>(31), [=](index<1> i) restrict(amp) {                               \
      using namespace space;                                                                       \
      T x = T(i[0] + 1) / 32, t, u;                                                                \
      int row = 0, n;                                                                              \
      ROWS(IN_KERNEL)                                                                              \
    });                                                                                            \
    for (int i = 0; i < 31; ++i) {                                                                 \
      long double x = (i + 1) / 32.0L, t, u;                                                       \
      [[maybe_unused]] const long double pi = std::acos(-1.0L);                                    \
      int row = 0, n;                                                                              \
      ROWS(ON_HOST)                                                                                \
    }                                                                                              \
  }
MATH(precise, precise_math, PRECISE)
MATH(fast, fast_math, COMMON)

float length(float x, float y) restrict(cpu, amp) { return fast_math::sqrtf(x * x + y * y); }

/// The number of the first line that is wrong, or 0.
int vectors(int one) restrict(cpu, amp) {
#define EXPECT(...) if (!(__VA_ARGS__)) return __LINE__
  float_4 v(1, 2, 3, 4);
  EXPECT(v * 2 + float_4(one) == float_4(3, 5, 7, 9) && -v / 2.0f != v && float_4() == float_4(0));
  EXPECT(v.wzyx == float_4(4, 3, 2, 1) && v.bg == float_2(3, 2) && v.get_ywx() == float_3(2, 4, 1));
  v.zx = v.xy;
  v.y = v.w += 1;
  v.ref_x() *= 10;
  v[one + 1] += v[one];
  EXPECT(v == float_4(20, 5, 6, 5) && length(3, 4 * one) > 4.999f);
  int_3 n(int_3(float_3(7.9f, -7.9f, 2)) % 4);
  EXPECT(n++ == int_3(3, -3, 2) && (~n & 7) == int_3(3, 1, 4) && (uint_2(1, 2) << uint_2(4)).y == 32);
  EXPECT(double_2(float_2(0.5f)).x == 0.5 && sizeof(float_3) == 12);
  EXPECT(norm(0.75f) + norm(0.75f * one) == 1 && -norm(2) == -1 && unorm(0.25f) - unorm(0.5f) == 0);
  EXPECT(unorm(norm(-0.5f)) == 0 && norm(unorm(0.5f)) * 4.0f == 2);
  EXPECT(unorm_2(0.5f, 3.0f) + unorm_2(0.75f) == unorm_2(UNORM_MAX) && float_2(norm_2(-4.0f, 0.5f)) == float_2(-1, 0.5f));
  return 0;
}
static_assert(std::is_same<short_vector<unorm, 3>::type, unorm_3>::value && short_vector_traits<int_4>::size == 4);

void others() {
  array_view<int> out(7);
  parallel_for_each(extent<1>(1), [=](index<1> i) restrict(amp) {
    namespace hlsl = concurrency::direct3d;
    const int one = i[0] + 1;
    out[0] = vectors(one);
    out[1] = hlsl::countbits(0xf0f0 * one) + hlsl::firstbitlow(8 * one) + hlsl::firstbitlow(one - 1);
    out[2] = hlsl::firstbithigh(1024 * one) + hlsl::firstbithigh(-9 * one) + hlsl::firstbithigh(-one);
    out[3] = hlsl::reversebits(one) == 0x80000000;
    out[4] = hlsl::clamp(9 * one, 2, 5) + hlsl::sign(-one) + hlsl::abs(-one) + hlsl::mad(one, 2, 3);
    out[5] = 100 * (hlsl::smoothstep(0, 2, one) + hlsl::saturate(3 * one) + hlsl::step(2, one));
  });
  CHECK(vectors(1) == 0);
  CHECK(out[0] == 0 && out[1] == 10 && out[2] == 12 && out[3] == 1 && out[4] == 10 && out[5] == 150);
}

int main() {
  atomics(), precise<float>(2e-6), precise<double>(1e-14), fast<float>(1e-5), others();
  return finish();
}
