// launch bounds of 256 threads
__global__ void __launch_bounds__(256) negate_all(float *v) { v[threadIdx.x] = -v[threadIdx.x]; }
