// launch bounds of 256 threads
__global__ void negate_all(float *v) { v[threadIdx.x] = -v[threadIdx.x]; }
