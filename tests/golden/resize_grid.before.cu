// a grid that fills the device 2 times
// launched as 16 x 256 with 16777216
__global__ void flip_signs(float *v, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) v[i] = -v[i];
}

void run_flip_signs(float *v, int n) { flip_signs<<<16, 256>>>(v, n); }
