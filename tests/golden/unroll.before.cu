// unroll 8 at line 4; unroll 2 at line 6
__global__ void count_up(float *v, int n) {
#pragma unroll 2 // keeps its comment
  for (int i = 0; i < n; i++)
    v[i] += i;
  while (v[n] > 0)
    n++;
  v[0] = n;
}
