// The program behind recordings/v1.rec.
__constant__ int step = 3;
__global__ void count_up(int *v, int n) {
  if (threadIdx.x < n) v[threadIdx.x] += step;
}
int main() {
  int host[64], *v;
  for (int i = 0; i < 64; i++) host[i] = i;
  cudaMalloc(&v, sizeof host);
  cudaMemcpy(v, host, sizeof host, cudaMemcpyHostToDevice);
  for (int pass = 0; pass < 2; pass++) count_up<<<1, 64>>>(v + 4, 60);
  return cudaDeviceSynchronize();
}
