// The host program writes what `operations` must: `operations INPUT OUTPUT`. Each of the device's
// intrinsics stands beside a plain form of it.
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>

#ifdef __CUDA_ARCH__
#define EITHER(device, host) (device)
#else
#define EITHER(device, host) (host)
#endif

constexpr int threads = 256, results = 64;
using Word = unsigned long long;

struct Pair {
  short low;
  double high;
};

__host__ __device__ __noinline__ Pair swapped(Pair pair, signed char more) {
  return {static_cast<short>(pair.high * 100), static_cast<double>(pair.low + more)};
}

__host__ __device__ Word bits(double x) {
  Word word;
  memcpy(&word, &x, sizeof word);
  return word;
}

template <typename Term> __host__ __device__ Word sum(int count, Term term) {
  Word total = 0;
  for (int i = 0; i < count; i++) total += term(i);
  return total;
}

// Each copy has a label and a register of its own, and the register hides one of the compiler's.
__device__ unsigned doubled_if_odd(unsigned x) {
  asm("{ .reg .pred even; .reg .b32 %%r<2>; and.b32 %%r0, %0, 1; setp.eq.u32 even, %%r0, 0; mov.b32 %%r1, 2;\n"
      "@even bra DONE; mul.lo.u32 %0, %0, %%r1; DONE: }" : "+r"(x));
  return x;
}

__constant__ int primes[] = {2, 3, -5, 7};

__host__ __device__ void compute(Word *out, const Word *in, int t) {
  const Word x = in[t], y = in[t + threads] >> t % 64 | 1;
  const unsigned a = x, b = y, lane = t % 32;
  const int p = a, q = x >> 40;
  const float f = p / 65536.0f, g = q + 0.5f;
  const double d = static_cast<long long>(x) / 1e12;
  [[maybe_unused]] const auto of = [=](int i) { return static_cast<unsigned>(in[t - lane + i]); };

  *out++ = a / b, *out++ = a % b, *out++ = p / (q | 1), *out++ = p % (q | 1), *out++ = p / 7;
  *out++ = x / y, *out++ = static_cast<long long>(x) % static_cast<long long>(y | 2), *out++ = x * y;
  *out++ = static_cast<long long>(p) * q, *out++ = p >> lane, *out++ = x << t % 64, *out++ = a >> 7 & 63;
  *out++ = static_cast<signed char>(a) * static_cast<short>(b), *out++ = p < q ? a : ~b;
  *out++ = a << lane | a >> (-lane & 31), *out++ = (static_cast<__uint128_t>(x) * y + x) >> 60;
  *out++ = EITHER(__umulhi(a, b), Word(a) * b >> 32);
  *out++ = EITHER(__mul24(p, 77), int(unsigned(int(a << 8) >> 8) * 77));
  *out++ = EITHER(__popcll(x), __builtin_popcountll(x)), *out++ = EITHER(__clz(b), __builtin_clz(b));
  *out++ = EITHER(__ffs(a), __builtin_ffs(a));
  *out++ = EITHER(__brev(a), sum(32, [=](int i) { return (a >> i & 1) << (31 - i); }));
  *out++ = EITHER(__byte_perm(a, b, 0x1074), (b & 0xff) | (b >> 24 << 8) | a << 16);
  *out++ = EITHER(__usad(a, b, 3), (a > b ? a - b : b - a) + 3);
  *out++ = EITHER(__dp4a(a, b, 5u), 5 + sum(4, [=](int i) { return (a >> 8 * i & 255) * (b >> 8 * i & 255); }));
  *out++ = EITHER(doubled_if_odd(a) + doubled_if_odd(q), (a << a % 2) + (q << q % 2));
  *out++ = EITHER(primes[t % 4], (t % 4 == 0 ? 2 : t % 4 == 1 ? 3 : t % 4 == 2 ? -5 : 7));

  *out++ = bits(f / g), *out++ = bits(sqrtf(g)), *out++ = bits(fmaf(f, g, -f)), *out++ = bits(d / g);
  *out++ = bits(floorf(f)), *out++ = bits(rint(d)), *out++ = bits(fminf(f, -g)), *out++ = bits(fmodf(g, 3.7f));
  *out++ = static_cast<int>(f), *out++ = static_cast<long long>(d), *out++ = bits(static_cast<float>(x));
  *out++ = bits(copysignf(g, f)), *out++ = bits(roundf(f)), *out++ = !(f < d), *out++ = bits(ldexp(d, t - 99));
  *out++ = EITHER(bits(__int2float_rd(p)), bits(double(float(p)) > p ? nextafterf(p, -INFINITY) : float(p)));
  *out++ = EITHER(bits(__fdiv_ru(f, g)), bits(double(f / g) * g < f ? nextafterf(f / g, INFINITY) : f / g));

  const Pair pair = swapped({static_cast<short>(a), f / 1000.0}, b);
  *out++ = pair.low, *out++ = bits(pair.high);
  unsigned table[8];
  for (int i = 0; i < 8; i++) table[(i + t) % 8] = a * i;
  *out++ = table[b / 2 % 8];

  *out++ = EITHER(__shfl_xor_sync(~0u, a, 5), of(lane ^ 5));
  *out++ = EITHER(__shfl_up_sync(~0u, a, 3, 8), of(lane % 8 < 3 ? lane : lane - 3));
  *out++ = EITHER(__shfl_down_sync(~0u, a, 3, 16), of(lane % 16 > 12 ? lane : lane + 3));
  *out++ = EITHER(__shfl_sync(~0u, a, b, 4), of(lane / 4 * 4 + b % 4));
  *out++ = EITHER(__ballot_sync(~0u, a & 1), sum(32, [=](int i) { return (of(i) & 1) << i; }));
  *out++ = EITHER(__match_any_sync(~0u, a % 3), sum(32, [=](int i) { return Word(of(i) % 3 == a % 3) << i; }));
  *out++ = EITHER(__reduce_add_sync(~0u, a), unsigned(sum(32, of)));
  *out++ = EITHER(__syncthreads_count(a & 1), sum(threads, [=](int i) { return in[i] & 1; }));

  // Library functions agree to a few units in the last place, and these are rounded to far fewer.
  *out++ = llround(64 * sinf(t * 1000.0f)), *out++ = llround(64 * expf(t / 64.0f));
  *out++ = llround(4096 * cos(t * 1e7)), *out++ = llround(4096 * pow(t + 0.5, 1.25));
  *out++ = llround(4096 * log(t + 1.0)), *out++ = llround(64 * atan2f(t, 77));
}

__global__ void operations(Word *out, const Word *in) {
  compute(out + results * threadIdx.x, in, threadIdx.x);
}

int main(int, char **files) {
  static Word in[2 * threads], out[threads * results];
  if (fread(in, sizeof in, 1, fopen(files[1], "rb")) != 1) return 1;
  for (int t = 0; t < threads; t++) compute(out + results * t, in, t);
  return fwrite(out, sizeof out, 1, fopen(files[2], "wb")) != 1;
}
