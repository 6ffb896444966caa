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

#ifndef SPILLWAY_QUOTIENT_31
#define SPILLWAY_QUOTIENT_31
namespace spillway {
template <> struct Quotient<31> { // the launch tests that it is that small, and not negative
  template <typename T> static __host__ __device__ T of(T x, T, Magic magic) {
    const unsigned size = (unsigned)x;
    return (T)(((unsigned)((unsigned long long)size * (magic.high + 1) >> 32) + size) >> magic.shift);
  }
};
}
#endif

// lay warps along the quotient of the index, in blocks of 64 x 4; divide by multipliers from the host
// launched as 65536 x 256 with 4096
static __device__ __forceinline__ void scale_columns_body(dim3 threadIdx, dim3 blockIdx,
    dim3 blockDim, const spillway::Magic *magics, float *v, int rows, int columns) {
  int t = blockIdx.x * blockDim.x + threadIdx.x;
  if (t < rows * columns) v[t % spillway::divisor<31>(rows, magics, 0) * columns + t / spillway::divisor<31>(rows, magics, 0)] *= 2;
}

__global__ void scale_columns(float *v, int rows, int columns) {
  scale_columns_body(threadIdx, blockIdx, blockDim, nullptr, v, rows, columns);
}

// Faster, with neighbouring lanes on neighbouring addresses and multipliers in place of divisions.
__global__ void scale_columns_tuned(const spillway::Magics<1> magics, unsigned row_length,
                                    unsigned threads, float *v, int rows, int columns) {
  const unsigned column = blockIdx.y * 4 + threadIdx.y;
  const unsigned thread = (blockIdx.x * 64 + threadIdx.x) * row_length + column;
  if (column >= row_length || thread >= threads) return;
  scale_columns_body(dim3(thread % 256, 0, 0), dim3(thread / 256, 0, 0), 256, magics.of, v, rows,
                     columns);
}

inline void launch_scale_columns(dim3 grid, dim3 block, float *v, int rows, int columns) {
  if (block.x == 256 && block.y == 1 && block.z == 1 && rows >= 2 && rows < 262140 && rows > 0 &&
      rows < (1ll << 31) && 2.0 * 256 * grid.x < (1ll << 31) && grid.x < (1 << 22) &&
      grid.y * grid.z == 1 && grid.x * 256 >= (long long)rows * 16) {
    const spillway::Magics<1> magics = {{spillway::magic_for(rows)}};
    scale_columns_tuned<<<dim3((unsigned)((grid.x * 256 + ((long long)rows * 64 - 1)) / ((long long)rows * 64)), (unsigned)(((long long)rows + 3) / 4)),
                          dim3(64, 4)>>>(magics, (unsigned)rows, grid.x * 256, v, rows, columns);
  } else scale_columns<<<grid, block>>>(v, rows, columns);
}

void run_scale_columns(float *v, int rows, int columns) {
  launch_scale_columns((rows * columns + 255) / 256, 256, v, rows, columns);
}
