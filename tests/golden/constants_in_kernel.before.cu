// n = 16
extern "C" __global__ void wrap_by_name(float *v, int n) {
  v[threadIdx.x] += v[threadIdx.x % n];
}
