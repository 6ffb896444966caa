// share the loop at line 5 among 65536 lanes in 256 blocks
// launched as 1 x 1 with 10000000
__global__ void peak(const int *v, int *out, int n) {
  int most = 0;
  for (int j = 0; j < n; j++) most = max(most, v[j]);
  *out = most;
}

void run_peak(const int *v, int *out, int n) { peak<<<1, 1>>>(v, out, n); }
