// n = 8; 0 <= at < 65536
__global__ void gather(float *v, const long *where, int n) {
  if (n != 8) { /* fail the launch */ *(volatile int *)0 = 0; return; }
  const long at = where[threadIdx.x];
  if ((unsigned long long)at >= 65536) { /* fail the launch */ *(volatile int *)0 = 0; return; }
  v[threadIdx.x % n] = v[at];
}
