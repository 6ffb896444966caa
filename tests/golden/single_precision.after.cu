// floats in place of promoted doubles
__global__ void damp(float *v) { v[threadIdx.x] = v[threadIdx.x] * 0.3f + 0.1f; }
