// combine atomics in shared memory, 256 bins 8 times; 8 blocks a multiprocessor, in turns
// launched as 65536 x 256 with 16777216
__global__ void count_bytes(const unsigned char *text, unsigned *counts, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&counts[text[i]], 1);
}

void run_count_bytes(const unsigned char *text, unsigned *counts, int n) {
  count_bytes<<<(n + 255) / 256, 256>>>(text, counts, n);
}
