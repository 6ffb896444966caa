// n = 8; 0 <= at < 65536
__global__ void gather(float *v, const long *where, int n) {
  const long at = where[threadIdx.x];
  v[threadIdx.x % n] = v[at];
}
