// let ptxas spill to shared memory
__global__ void __launch_bounds__(256) negate(float *v) {
  v[threadIdx.x] = -v[threadIdx.x];
}
