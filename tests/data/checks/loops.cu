// follow "`#pragma unroll 4`": #pragma unroll => #pragma unroll 4
__global__ void hints(float *v, int n) {
  float s = 0;
#pragma unroll
  for (int i = 0; i < n; i++) s = s * s + v[i]; // expect: unroll-ignored
#pragma unroll 4
  for (int i = 0; i < n; i++) s = s * v[i] + 1; // clean: unroll-ignored unroll-pressure
#pragma unroll 16
  for (int i = 0; i < 6; i++) s = s * s - v[i]; // clean: unroll-ignored
#pragma unroll
  for (int i = 0; i < 64; i++) s = s * s * v[i]; // clean: unroll-ignored code-blowup
#pragma unroll 1
  for (int i = 0; i < 4096; i++) s = sinf(s); // clean: unroll-ignored code-blowup
  v[threadIdx.x] = s;
}
__global__ void nested(float *v) {
  float s = v[threadIdx.x];
#pragma unroll
  for (int row = 0; row < 4; row++) { // clean: code-blowup
// follow "`#pragma unroll 2`": #pragma unroll => #pragma unroll 2
#pragma unroll
    for (int i = 0; i < 400; i++) s = s * v[i + row] + __expf(s); // expect: code-blowup
  }
  v[threadIdx.x] = s;
}
// follow "`#pragma unroll 1`": #pragma unroll 32 => #pragma unroll 1
__global__ void __launch_bounds__(256, 1) many_loads(double *out, const double *__restrict__ in, int n) {
  double sum = 0;
#pragma unroll 32
  for (int i = 0; i < n; i++) sum += in[i * 4096 + threadIdx.x] * in[i * 8192 + threadIdx.x]; // expect: unroll-pressure
  out[threadIdx.x] = sum;
}
