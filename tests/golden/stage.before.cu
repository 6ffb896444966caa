// stage 512 trips of the loop at line 6 in shared memory; keep `out` in registers
// launched as 64 x 256 with 16384
__global__ void potentials(const float *x, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  for (int j = 0; j < n; j++) out[i] += rsqrtf(1 + fabsf(x[i] - x[j]));
}

void run_potentials(const float *x, float *out, int n) {
  potentials<<<(n + 255) / 256, 256>>>(x, out, n);
}
