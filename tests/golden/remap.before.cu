// lay warps along the quotient of the index, in blocks of 64 x 4; divide by multipliers from the host
// launched as 65536 x 256 with 4096
__global__ void scale_columns(float *v, int rows, int columns) {
  int t = blockIdx.x * blockDim.x + threadIdx.x;
  if (t < rows * columns) v[t % rows * columns + t / rows] *= 2;
}

void run_scale_columns(float *v, int rows, int columns) {
  scale_columns<<<(rows * columns + 255) / 256, 256>>>(v, rows, columns);
}
