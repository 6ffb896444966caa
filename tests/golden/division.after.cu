// What dividing by `d` is a multiplication with. The product is right, or one too small.
__device__ __forceinline__ unsigned int scatter_inverse_unsigned_int(unsigned int d) {
  return ~(unsigned int)0 / (d == 0 ? 1 : d);
}

__device__ __forceinline__ unsigned int scatter_div_unsigned_int(unsigned int x, unsigned int d, unsigned int inverse) { // x / d
  const unsigned int a = x, b = d, guess = __umulhi(a, inverse);
  const unsigned int q = guess + (a - guess * b >= b);
  return q;
}

__device__ __forceinline__ unsigned int scatter_mod_unsigned_int(unsigned int x, unsigned int d, unsigned int inverse) { // x % d
  const unsigned int a = x, b = d, guess = a - __umulhi(a, inverse) * b;
  const unsigned int r = guess >= b ? guess - b : guess;
  return r;
}

// divide by multiplying in `scatter`
__global__ void scatter(int *v, unsigned n, unsigned width) {
  const unsigned int inverse_1 = scatter_inverse_unsigned_int(width);
  for (unsigned i = threadIdx.x; i < n; i += 256)
    v[scatter_div_unsigned_int(i, width, inverse_1)] += scatter_mod_unsigned_int(i, width, inverse_1);
}
