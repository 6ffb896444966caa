// pad the rows of `tile`
__global__ void flip(float *v) {
  __shared__ float tile[32][32];
  tile[threadIdx.y][threadIdx.x] = v[32 * threadIdx.y + threadIdx.x];
  __syncthreads();
  v[32 * threadIdx.y + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
