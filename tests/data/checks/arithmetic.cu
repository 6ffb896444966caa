#define TWO_PI 6.283185307179586
constexpr double damping = 0.97; // expect: fp64-promotion
__device__ double square(double x) { return x * x + x; }
__global__ void promoted(float *v,
                         double scale) { // expect: fp64-promotion
  float x = v[threadIdx.x];
  x *= scale;
  x = x * damping;
  x = sinf(x * TWO_PI);  // expect: fp64-promotion
  x = pow(x, 1.5);       // expect: fp64-promotion
  x = square(x);         // expect: fp64-promotion
  x = x +
      0.1;               // expect: fp64-promotion
  v[threadIdx.x] = x;
}
__device__ float fraction(double place) { return place - (int)place; } // clean: fp64-promotion
__global__ void meant(float *v, double *sums, double scale) { // clean: fp64-promotion
  float x = v[threadIdx.x];
  sums[threadIdx.x] += x * 0.3 * scale; // clean: fp64-promotion
  x = (double)x * x - 0.1;              // clean: fp64-promotion
  x += fraction(sums[0]) + (float)__hiloint2double(x, 1); // clean: fp64-promotion
  x = cosf(x * 0.25) + 1.0;             // clean: fp64-promotion
  x = x * float(2 * 3.14159) + sqrt(x); // clean: fp64-promotion
  v[threadIdx.x] = x < 0.0 ? 0.0 : x;   // clean: fp64-promotion
}
__device__ int wrap(int i, int size) { return i % size; } // clean: runtime-division
__global__ void divisions(int *v, long long *wide, float *real, int width) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int row = i / width;        // expect: runtime-division
  wide[i] %= wide[0];         // expect: runtime-division
  v[i] = v[i + 1] / v[i + 2]; // clean: runtime-division
  real[i] /= width;           // clean: runtime-division
  v[wrap(row, 48)] = 1;       // clean: runtime-division
}
__global__ void unravel(float *v, int width, int height, int depth) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int x = i % width;                   // expect: runtime-division
  const int y = i / width % height;          // clean: runtime-division
  const int z = i / width / height % depth;  // clean: runtime-division
  v[i] = x + 2 * y + 3 * z;
}
// follow "`unsigned`": size_t n) => unsigned n) ;; size_t i => unsigned i
__global__ void wide_counter(float *v, size_t n) {
  for (size_t i = threadIdx.x; i < n; i += blockDim.x) v[i] *= 2; // expect: wide-index
}
__global__ void narrow_counter(float *v, const float *table, unsigned long long hash, int n) { // clean: wide-index
  size_t start = blockIdx.x; // clean: wide-index
  for (int i = threadIdx.x; i < n; i += blockDim.x) { // clean: wide-index
    hash = hash * 6364136223846793005 + 1;
    v[start + i] *= table[hash >> 56];
  }
}
__device__ float heavy(float x) { return expf(x) * logf(x); }
// follow "store the result": v[threadIdx.x] = 1; => v[threadIdx.x] = y;
__global__ void result_dropped(float *v) {
  float y = heavy(v[threadIdx.x]); // expect: dead-code
  v[threadIdx.x] = 1;
}
__global__ void same_each_time(float *__restrict__ out, const float *__restrict__ in, int repeats) {
  float y = 0;
  for (int r = 0; r < repeats; r++) y = in[threadIdx.x] * 3; // expect: dead-code
  out[threadIdx.x] = y;
}
template <bool with_sum> __global__ void optional_sum(float *v, int n) {
  float sum = 0, folded = 0;
  int unused = threadIdx.x * 4;                // clean: dead-code
  for (int i = 0; i < n; i++) sum += v[i];     // clean: dead-code
  for (int i = 0; i < 4; i++) folded += i * 2.5f; // clean: dead-code
  for (int i = 0; i < n; i++) v[i] *= folded;  // clean: dead-code
  if (with_sum) v[0] = sum;
}
template __global__ void optional_sum<false>(float *, int);
