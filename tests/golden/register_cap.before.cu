// allow 64 registers
__global__ void square(float *v) { v[threadIdx.x] *= v[threadIdx.x]; }

void run_square(float *v, int threads) { square<<<1, threads>>>(v); }
