// approximate `exp`; approximate division
__global__ void squash(float *v) { v[threadIdx.x] = v[0] / (1 + expf(-v[threadIdx.x])); }
