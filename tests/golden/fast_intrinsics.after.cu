// approximate `exp`; approximate division
__global__ void squash(float *v) { v[threadIdx.x] = __fdividef(v[0], (1 + __expf(-v[threadIdx.x]))); }
