#include "moves/restructure/multipliers.h"

#include <bit>

namespace spillway {
namespace {

constexpr const char *division_text =
    R"(// Multiplying by this, and shifting, divides (Granlund and Montgomery). 32 bits need only `high`.
struct Magic { unsigned low, high, shift; };
template <int Count> struct Magics { Magic of[Count]; };
inline Magic magic_for(long long d) {
  if (d < 1) return {0, 0, 64};
  unsigned shift = 0;
  while ((1ull << shift) < (unsigned long long)d) ++shift;
  unsigned long long rest = (1ull << shift) - d, bits = 0;
  for (int i = 0; i < 64; ++i) {
    rest *= 2, bits *= 2;
    if (rest >= (unsigned long long)d) rest -= d, ++bits;
  }
  return {(unsigned)bits, (unsigned)(bits >> 32), shift};
}
// `value` must be what the launch has made `all[which]` for. `Bits` is for the dividend.
template <int Bits> struct Quotient;
template <int Bits, typename D> struct Divisor { D value; const Magic *all; int which; bool may_lack_magic; };
template <int Bits, typename D>
__host__ __device__ Divisor<Bits, D> divisor(D value, const Magic *all, int which, bool may_lack_magic = false) {
  return {value, all, which, may_lack_magic};
}
template <typename X, int Bits, typename D>
__host__ __device__ auto operator/(X x, Divisor<Bits, D> d) -> decltype(x / d.value) {
  typedef decltype(x / d.value) T;
  if (!d.all || (d.may_lack_magic && d.all[d.which].shift > 31)) return x / d.value;
  return Quotient<Bits>::of((T)x, (T)d.value, d.all[d.which]);
}
template <typename X, int Bits, typename D>
__host__ __device__ auto operator%(X x, Divisor<Bits, D> d) -> decltype(x % d.value) {
  return d.all ? x - x / d * d.value : x % d.value;
}
)";

constexpr const char *small_text =
    R"(template <> struct Quotient<31> { // the launch tests that it is that small, and not negative
  template <typename T> static __host__ __device__ T of(T x, T, Magic magic) {
    const unsigned size = (unsigned)x;
    return (T)(((unsigned)((unsigned long long)size * (magic.high + 1) >> 32) + size) >> magic.shift);
  }
};
)";

constexpr const char *usual_text = R"(template <> struct Quotient<32> {
  template <typename T> static __host__ __device__ T of(T x, T d, Magic magic) {
    if (sizeof(T) > 4 && (unsigned long long)x >> 32) return x / d;
    const bool is_int = sizeof(T) == 4 && (T)-1 < (T)1, is_negative = is_int && (int)x < 0;
    const unsigned size = is_negative ? 0 - (unsigned)x : (unsigned)x;
    const unsigned long long sum = ((unsigned long long)size * (magic.high + 1) >> 32) + size;
    const unsigned q = is_int ? (unsigned)sum >> magic.shift : (unsigned)(sum >> magic.shift);
    return (T)(is_negative ? 0 - q : q);
  }
};
)";

constexpr const char *wide_text = R"(template <> struct Quotient<64> {
  template <typename T> static __host__ __device__ T of(T x, T, Magic magic) {
    typedef unsigned long long Wide;
    const bool is_negative = (T)-1 < (T)1 && (long long)x < 0;
    const Wide size = is_negative ? 0 - (Wide)x : (Wide)x, m = ((Wide)magic.high << 32 | magic.low) + 1;
    const Wide middle = (size >> 32) * (unsigned)m + ((Wide)(unsigned)size * (unsigned)m >> 32);
    const Wide t = (size >> 32) * (m >> 32) + (middle >> 32) + (((m >> 32) * (unsigned)size + (unsigned)middle) >> 32);
    const Wide q = magic.shift == 0 ? size : (t + ((size - t) >> 1)) >> (magic.shift - 1);
    return (T)(is_negative ? 0 - q : q);
  }
};
)";

constexpr const char *assignments_text =
    R"(template <typename X, int Bits, typename D>
__host__ __device__ X &operator/=(X &x, Divisor<Bits, D> d) { return x = (X)(x / d); }
template <typename X, int Bits, typename D>
__host__ __device__ X &operator%=(X &x, Divisor<Bits, D> d) { return x = (X)(x % d); }
)";

constexpr const char *elements_text =
    R"(template <typename T, int N> Magic magic_for(const T (&all)[N], int i) { return magic_for(i < N ? all[i] : 0); }
)";

constexpr const char *in_place_text =
    R"(// Without this, an argument whose array is indexed by a variable is copied to local memory.
#if defined(__CUDA_ARCH__) && defined(__NVCC__) && __CUDA_ARCH__ >= 700 && __CUDACC_VER_MAJOR__ >= 12
#define SPILLWAY_IN_PLACE __grid_constant__
#else
#define SPILLWAY_IN_PLACE
#endif
)";

// The words of `magic_for`, for a replay.
int64_t shift_for(int64_t d) { return d < 1 ? 64 : std::bit_width<uint64_t>(d - 1); }

template <int word> int64_t multiplier_for(int64_t d) {
  __extension__ using Wide = unsigned __int128;
  return d < 1 ? 0
               : static_cast<uint32_t>((((Wide{1} << shift_for(d)) - d) << 64) / d >> (32 * word));
}

} // namespace

void define_division(Restructuring &kernel, int bits, bool assigns) {
  kernel.define("SPILLWAY_DIVISOR", division_text);
  kernel.define(fmt::format("SPILLWAY_QUOTIENT_{}", bits), bits == 31   ? small_text
                                                           : bits == 32 ? usual_text
                                                                        : wide_text);
  if (assigns) kernel.define("SPILLWAY_DIVISOR_ASSIGNMENTS", assignments_text);
}

std::string define_in_place(Restructuring &kernel) {
  kernel.define("SPILLWAY_HAS_IN_PLACE", in_place_text);
  return "SPILLWAY_IN_PLACE ";
}

std::string magic_call(Restructuring &kernel, const Formula &divisor) {
  const std::string text = divisor.text({"grid", "block"});
  const auto element = match(R"(^([][A-Za-z0-9_.]+)\[([0-9]+)\]$)", text);
  if (element.empty()) return fmt::format("spillway::magic_for({})", text);
  kernel.define("SPILLWAY_MAGIC_FOR_ELEMENTS",
                elements_text); // another build's array may be shorter
  return fmt::format("spillway::magic_for({}, {})", element[1], element[2]);
}

std::vector<Formula> magic_words(const Formula &divisor) {
  return {Formula::computed(multiplier_for<0>, divisor),
          Formula::computed(multiplier_for<1>, divisor), Formula::computed(shift_for, divisor)};
}

} // namespace spillway
