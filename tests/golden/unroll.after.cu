// unroll 8 at line 4; unroll 2 at line 6
__global__ void count_up(float *v, int n) {
#pragma unroll 8 // keeps its comment
  for (int i = 0; i < n; i++)
    v[i] += i;
  #pragma unroll 2
  while (v[n] > 0)
    n++;
  v[0] = n;
}
