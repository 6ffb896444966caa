// width fits 31 bits
__global__ void columns_of(long *v, long width) {
  v[threadIdx.x] = threadIdx.x % width;
}

void run_columns_of(long *v, long width) { columns_of<<<1, 256>>>(v, width); }
