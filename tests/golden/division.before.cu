// divide by multiplying in `scatter`
__global__ void scatter(int *v, unsigned n, unsigned width) {
  for (unsigned i = threadIdx.x; i < n; i += 256)
    v[i / width] += i % width;
}
