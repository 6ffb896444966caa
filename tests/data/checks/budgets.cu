// flags: -maxrregcount=96
template <int size> __device__ void mix(float *v, int steps) {
  float held[size];
#pragma unroll
  for (int i = 0; i < size; i++) held[i] = v[i * 1024 + threadIdx.x];
#pragma unroll 1
  for (int k = 0; k < steps; k++)
#pragma unroll
    for (int i = 0; i < size; i++) held[i] = held[i] * held[(i + 1) % size] + 1;
#pragma unroll
  for (int i = 0; i < size; i++) v[i * 1024 + threadIdx.x] = held[i];
}
// follow "cap it at 64 registers": __maxnreg__(66) => __maxnreg__(64)
// follow "a count of blocks": __launch_bounds__(128) => __launch_bounds__(128, 7)
// follow "no more blocks than": __launch_bounds__(1024, 4) => __launch_bounds__(1024, 2)
__global__ void __maxnreg__(66) just_over(float *v, int n) { mix<60>(v, n); } // expect: near-cliff
__global__ void __maxnreg__(64) at_the_step(float *v, int n) { mix<52>(v, n); } // clean: near-cliff cap-ignored spill
__global__ void __launch_bounds__(128) bounds_win(float *v, int n) { mix<110>(v, n); } // expect: cap-ignored
__global__ void __launch_bounds__(1024, 4) too_many_blocks(float *v, int n) { mix<8>(v, n); } // expect: cap-ignored
__global__ void __launch_bounds__(256, 4) blocks_fit(float *v, int n) { mix<8>(v, n); } // clean: cap-ignored unoptimised-build
// follow "allow more registers": __maxnreg__(32) => __maxnreg__(64)
__global__ void __maxnreg__(32) squeezed(float *v, int steps) { // clean: cap-ignored
  float held[40]; // clean: stack-array
#pragma unroll
  for (int i = 0; i < 40; i++) held[i] = v[i * 1024 + threadIdx.x]; // expect: spill
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 40; i++) v[i * 2048 + threadIdx.x] = held[i];
}
// follow "a version for this target": >= 1000 => >= 750
__global__ void for_newer_chips(float *v) {
#if __CUDA_ARCH__ >= 1000 // expect: unsupported-feature
  v[threadIdx.x] = 1;
#endif
}
__global__ void for_all_chips(float *v) {
#if __CUDA_ARCH__ >= 1000 // clean: unsupported-feature
  v[threadIdx.x] = 1;
#else
  v[threadIdx.x] = 2;
#endif
}
