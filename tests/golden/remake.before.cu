// recompute `row` at line 6; reload `weight` at line 7
__global__ void weigh(float *v, const float *__restrict__ weights, int n) {
  const int t = threadIdx.x;
  const int row = t * n;
  const float weight = weights[t];
  const float sum = v[row] + v[row + 1] * weight;
  v[row] = sum * weight;
}
