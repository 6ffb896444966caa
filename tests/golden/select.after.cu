// selects for the branches in the loop at line 4
__global__ void sum_below(float *v, int n, int end) {
  float sum = 0;
  for (int j = 0; j < n; j++) {
    {
      const bool taken = (j + threadIdx.x < end);
      auto const old_sum = sum;
      sum += (taken ? v[j] : 0);
      sum = taken ? sum : old_sum;
    }
  }
  v[threadIdx.x] = sum;
}
