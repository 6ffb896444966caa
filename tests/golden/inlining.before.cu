// inline `cube`
__device__ __noinline__ float cube(float x) { return x * x * x; }

__global__ void cubes(float *v) { v[threadIdx.x] = cube(v[threadIdx.x]); }
