#ifndef SPILLWAY_DEFER
#define SPILLWAY_DEFER
namespace spillway {
// An atomic that waits in `place`, if there is one. It then has no result.
template <typename Place, typename T, typename Value>
__device__ __forceinline__ T defer(Place *place, T *at, Value value) {
  if (!place) return Place::Op::apply(at, (T)value);
  place->take(at, (T)value);
  return T();
}
}
#endif

#ifndef SPILLWAY_PENDING
#define SPILLWAY_PENDING
namespace spillway {
// Atomics that are combined in a register while their address stays the same.
template <typename Operation, typename T> struct Pending {
  typedef Operation Op;
  T *at = nullptr;
  T value = T();
  __device__ void flush() const { if (at) Op::apply(at, value); }
  __device__ void take(T *to, T more) {
    if (to != at) flush();
    value = to == at ? Op::of(value, more) : more;
    at = to;
  }
  // All threads of the block call it.
  __device__ void finish() {
    __shared__ T *places[512];
    __shared__ T values[512];
    const unsigned rank = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    const unsigned threads = blockDim.x * blockDim.y * blockDim.z;
    for (unsigned half = 1u << (31 - __clz(threads * 2 - 1)) >> 1; half > 0; half /= 2) {
      __syncthreads();
      if (rank >= half && rank < 2 * half) places[rank - half] = at, values[rank - half] = value;
      __syncthreads();
      if (rank < half && rank + half < threads && places[rank]) take(places[rank], values[rank]);
    }
    if (rank == 0) flush();
  }
};
}
#endif

#ifndef SPILLWAY_DIVISOR
#define SPILLWAY_DIVISOR
namespace spillway {
// Multiplying by this, and shifting, divides (Granlund and Montgomery). 32 bits need only `high`.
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
}
#endif

#ifndef SPILLWAY_QUOTIENT_64
#define SPILLWAY_QUOTIENT_64
namespace spillway {
template <> struct Quotient<64> {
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
}
#endif

// combine atomics in registers, then in the block; divide 64 bits by multipliers from the host
// launched as 4096 x 256 with 1000
__device__ void raise_to(float *at, float value) {
  int old = *(int *)at, assumed;
  do {
    assumed = old;
    old = atomicCAS((int *)at, assumed, __float_as_int(fmaxf(value, __int_as_float(assumed))));
  } while (assumed != old);
}

struct raise_to_operation {
  template <typename Value> static __device__ Value of(Value a, Value b) { return fmax(a, b); }
  template <typename Value> static __device__ Value apply(Value *at, Value by) { return raise_to(at, by), Value(); }
};

static __device__ __forceinline__ void largest_sample_body(spillway::Pending<raise_to_operation, float> *max_most,
    const spillway::Magic *magics, const float *x, const unsigned long long *keys, int n,
    float *most) {
  spillway::defer(max_most, most, x[keys[blockIdx.x * blockDim.x + threadIdx.x] % spillway::divisor<64>(n, magics, 0)]);
}

__global__ void largest_sample(const float *x, const unsigned long long *keys, int n, float *most) {
  largest_sample_body(nullptr, nullptr, x, keys, n, most);
}

// Faster, with atomics that are combined first and multipliers in place of divisions.
__global__ void largest_sample_tuned(const spillway::Magics<1> magics, const float *x,
                                     const unsigned long long *keys, int n, float *most) {
  spillway::Pending<raise_to_operation, float> max_most;
  largest_sample_body(&max_most, magics.of, x, keys, n, most);
  max_most.finish();
}

inline void launch_largest_sample(dim3 grid, dim3 block, const float *x,
                                  const unsigned long long *keys, int n, float *most) {
  if (block.x * block.y * block.z <= 256 && n > 0 && n < (1ll << 31)) {
    const spillway::Magics<1> magics = {{spillway::magic_for(n)}};
    largest_sample_tuned<<<grid, block>>>(magics, x, keys, n, most);
  } else largest_sample<<<grid, block>>>(x, keys, n, most);
}

void find_largest(const float *x, const unsigned long long *keys, int n, float *most) {
  launch_largest_sample(4096, 256, x, keys, n, most);
}
