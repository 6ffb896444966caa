// Multiplying by this divides by `d`. The quotient is right, or one too small.
__device__ __forceinline__ unsigned scatter_inverse_unsigned(unsigned d) {
  return ~(unsigned)0 / (d == 0 ? 1 : d);
}

__device__ __forceinline__ unsigned scatter_div_unsigned(unsigned x, unsigned d, unsigned inverse) {
  const unsigned guess = __umulhi(x, inverse);
  return guess + (x - guess * d >= d);
}

__device__ __forceinline__ unsigned scatter_mod_unsigned(unsigned x, unsigned d, unsigned inverse) {
  const unsigned guess = x - __umulhi(x, inverse) * d;
  return guess >= d ? guess - d : guess;
}

// divide by multiplying in `scatter`
__global__ void scatter(int *v, unsigned n, unsigned width) {
  const unsigned inverse_1 = scatter_inverse_unsigned(width);
  for (unsigned i = threadIdx.x; i < n; i += 256)
    v[scatter_div_unsigned(i, width, inverse_1)] += scatter_mod_unsigned(i, width, inverse_1);
}
