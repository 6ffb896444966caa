// selects for the branches in the loop at line 4
__global__ void sum_below(float *v, int n, int end) {
  float sum = 0;
  for (int j = 0; j < n; j++) {
    if (j + threadIdx.x < end)
      sum += v[j];
  }
  v[threadIdx.x] = sum;
}
