// The checks through arrays, views, functors and deduced types.
// flags: --expt-relaxed-constexpr
#include <cuda/std/array>
#include <cmath>

// follow "unrolled loop of comparisons": bins[in[k * 256 + threadIdx.x] & 31]++; => _Pragma("unroll") for (int b = 0; b < 32; b++) bins[b] += b == (in[k * 256 + threadIdx.x] & 31);
__global__ void tally(const int *in, int *out, int n) {
  cuda::std::array<int, 32> bins{};  // expect: stack-array
  cuda::std::array<int, 32> fixed{}; // clean: stack-array
  for (int k = 0; k < n; k++) bins[in[k * 256 + threadIdx.x] & 31]++;
#pragma unroll
  for (int k = 0; k < 32; k++) fixed[k] = bins[k] * k;
#pragma unroll
  for (int k = 0; k < 32; k++) out[k * 256 + threadIdx.x] = fixed[k];
}

struct Matrix {
  float cells[8][8];
  __device__ float &operator()(int row, int column) { return cells[row][column]; }
};
struct Span {
  float *first;
  int size;
  __device__ float &operator[](int i) const { return first[i]; }
};
__global__ void pivot(float *v, const int *rows) {
  Matrix m;            // expect: stack-array
  Span view{v, 64};    // clean: stack-array
  for (int k = 0; k < 64; k++) m(k / 8, k % 8) = view[k * 256 + threadIdx.x];
  for (int k = 0; k < 16; k++) view[k * 256 + threadIdx.x] = m(rows[k] & 7, rows[k + 16] & 7)++;
}
__global__ void through_data(float *v, const int *at) {
  cuda::std::array<float, 40> window; // expect: stack-array
  for (int k = 0; k < 40; k++) window[k] = v[k * 256 + threadIdx.x];
  for (int k = 0; k < 16; k++) v[k * 256 + threadIdx.x] = window.data()[at[k]]++;
}

// follow "be inlined": __noinline__ void fetch => void fetch
// follow "remove `noinline`": __noinline__ float grow => float grow
__device__ __noinline__ void fetch(const uint4 *from, unsigned *to) {
  const uint4 v = *from;
  to[0] = v.x, to[1] = v.y, to[2] = v.z, to[3] = v.w;
}
__global__ void lends(const uint4 *in, unsigned *out) {
  unsigned words[8]; // expect: stack-array
  fetch(in + threadIdx.x, words);
  fetch(in + threadIdx.x + 256, words + 4);
  out[threadIdx.x] = words[0] * words[3] + words[5] * words[6];
}
__device__ __noinline__ float grow(float2 by_value) { return by_value.x * by_value.y; } // expect: not-inlined
__device__ float inlined(float x) { return x / 3.f; }                                   // clean: not-inlined
__global__ void passes_values(float *v) {
  float2 pair{v[threadIdx.x], 2}; // clean: stack-array
  v[threadIdx.x] = inlined(grow(pair));
}

struct Image { const float *in; float *out; int channels; float mean[8], scale[8]; };
// follow "const auto &image": Image image = => const auto &image =
__global__ void copies(const Image *images) {
  Image image = images[blockIdx.y]; // expect: stack-array
  for (int c = 0; c < image.channels; c++)
    image.out[threadIdx.x + c * 4096] = (image.in[threadIdx.x + c * 4096] - image.mean[c]) * image.scale[c];
}
// follow "test the real bound inside": for (int c = 0; c < n; c++) taps => _Pragma("unroll") for (int c = 0; c < 24; c++) if (c < n) taps ;; for (int c = 0; c < n; c++) sum => _Pragma("unroll") for (int c = 0; c < 24; c++) if (c < n) sum
__global__ void open_bound(float *v, int n) {
  float taps[24], sum = 0; // expect: stack-array
  for (int c = 0; c < n; c++) taps[c] = v[c * 256 + threadIdx.x];
  __syncthreads();
  for (int c = 0; c < n; c++) sum = sum * sum + taps[c];
  v[threadIdx.x] = sum;
}
// follow "unroll that loop fully": #pragma unroll 1 => #pragma unroll
__global__ void rolled(float *v) {
  float taps[40]; // expect: stack-array
#pragma unroll 1
  for (int c = 0; c < 40; c++) taps[c] = v[c * 256 + threadIdx.x];
  v[threadIdx.x] = taps[0] * taps[3] + taps[7];
}

// follow "pass a float for `gain`": scale<double>(float *, double) => scale<float>(float *, float)
template <class S> __global__ void scale(float *x, S gain) { // expect: fp64-promotion
  x[threadIdx.x] = x[threadIdx.x] * gain + 1.f;
}
template __global__ void scale<double>(float *, double);
template <class T> __global__ void all_double(T *x, T gain) { // clean: fp64-promotion
  x[threadIdx.x] = x[threadIdx.x] * gain + 1.f;
}
template __global__ void all_double<double>(double *, double);
template <class T> __device__ float blend(float x, T by) { return x * by + x; }  // expect: fp64-promotion
template <class T> __device__ float weigh(float x, T by) { return x * by + x; }  // clean: fp64-promotion
// follow "write `0.3f`": * 0.3; => * 0.3f;
// follow "call `powf`": pow(x[i + 256], 2) => powf(x[i + 256], 2)
__global__ void deduced(float *x, double *exact, int n) {
  const int i = threadIdx.x;
  auto damped = x[i] * 0.3; // expect: fp64-promotion
  x[i] = damped + 1.f;
  x[i + 256] = pow(x[i + 256], 2);          // expect: fp64-promotion
  x[i + 512] = powf(x[i + 512], 2);         // clean: fp64-promotion
  x[i + 768] /= sqrt(n);                    // expect: fp64-promotion
  auto kept = x[i + 1024] * 0.7;            // clean: fp64-promotion
  exact[i] = kept;
  auto sum = 0.0;                           // clean: fp64-promotion
  for (int k = 0; k < n; k++) sum += x[k];
  x[i + 1280] = sum * x[i + 1280];          // clean: fp64-promotion
  x[i + 1536] = blend(x[i + 1536], 0.1) + weigh(x[i + 1792], exact[i + 256]);
}
// follow "declare `gain` as float": double gain; => float gain;
struct Gain {
  double gain;
  __device__ float operator()(float x) const { return x * gain + 1.f; } // expect: fp64-promotion
};
template <class F> __global__ void apply(float *x, F f) { x[threadIdx.x] = f(x[threadIdx.x]); }
template __global__ void apply(float *, Gain);

struct Row {
  float *first;
  const int *stride;
  __device__ float &operator[](int i) const { return first[stride[0] * i]; }
};
struct Tensor {
  float *first;
  int stride[2];
  __device__ Row operator[](int i) const { return {first + stride[0] * i, stride + 1}; }
};
struct Grid {
  float *first;
  int columns;
  __device__ float &operator()(int row, int column) const { return first[row * columns + column]; }
};
// follow "neighbouring elements": grid(c, blockIdx.y) = => grid(blockIdx.y, c) =
__global__ void accessors(Tensor tensor, Grid grid, const char *bytes, size_t step0, size_t step1) {
  const int c = blockIdx.x * blockDim.x + threadIdx.x;
  float x = tensor[blockIdx.y][c];                                // clean: uncoalesced
  x += *(const float *)(bytes + c * step0 + blockIdx.y * step1);  // clean: uncoalesced
  grid(c, blockIdx.y) = x;                                        // expect: uncoalesced
}

__global__ void terse_strides(float *out, const float *rows, size_t s0, size_t s1) {
  const int c = blockIdx.x * blockDim.x + threadIdx.x;
  const float *row = rows + blockIdx.y * s1;
  out[c] = row[c * s0 + blockIdx.z * 7]; // clean: uncoalesced
}

// follow "make the divisor a constant": size_t x = g % w; => size_t x = g % 640; ;; g / w; => g / 640;
__global__ void after_bounds_test(float *v, size_t w, size_t h) {
  int g = blockIdx.x * 256 + threadIdx.x;
  if (g >= w * h) return; // clean: runtime-division
  size_t x = g % w;       // expect: runtime-division
  size_t y = g / w;
  v[x * 4096 + y] = 1;    // clean: runtime-division
}
__global__ void cheap_way_first(unsigned *v, unsigned size, int shift) {
  const unsigned i = blockIdx.x * 256 + threadIdx.x;
  v[i] = (size & (size - 1)) == 0 ? i >> shift : i / size; // clean: runtime-division
}
__global__ void zero_test(unsigned *v, unsigned size) {
  const unsigned i = blockIdx.x * 256 + threadIdx.x;
  v[i] = size == 0 ? i >> 1 : i / size; // expect: runtime-division
}
template <int Width> __global__ void fallback(float *v, int any_width) {
  const int width = Width == 0 ? any_width : Width;
  float sum = 0;
#pragma unroll
  for (int c = 0; c < width; c++) sum += v[c * 256 + threadIdx.x]; // clean: unroll-ignored
  v[threadIdx.x / width] = sum;                                    // clean: runtime-division
}
template __global__ void fallback<0>(float *, int);
__global__ void once_before_much_work(float *v, int width, int n) {
  float x = threadIdx.x / width; // clean: runtime-division
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++) x = x * v[k] + v[i];
  v[threadIdx.x] = x;
}

// follow "put a constant in place of `blockDim.x`": c += blockDim.x) => c += 256)
// follow "count from 0": int c = threadIdx.x; c < 1024; c += 256) m *= v[c]; => int c = 0; c < 1024; c += 256) m *= v[c + threadIdx.x];
__global__ void steps(float *v) {
  float m = 0;
#pragma unroll
  for (int c = 0; c < 1024; c += blockDim.x) m = fmaxf(m, __shfl_xor_sync(~0u, v[c + threadIdx.x], 1)); // expect: unroll-ignored
#pragma unroll
  for (int c = threadIdx.x; c < 1024; c += 256) m *= v[c]; // expect: unroll-ignored
#pragma unroll
  for (int by = warpSize / 2; by > 0; by /= 2) m += __shfl_xor_sync(~0u, m, by); // clean: unroll-ignored
  v[threadIdx.x] = m;
}

__device__ void prepare(float a, float &weight) { weight = cosf(a) * sqrtf(a); }
// follow "to global memory": __syncthreads(); // unread => __syncthreads(); v[threadIdx.x] = unread[threadIdx.x ^ 1];
__global__ void stages(float *v) {
  __shared__ float unread[256], read[256];
  prepare(v[threadIdx.x], unread[threadIdx.x]);     // expect: dead-code
  prepare(v[threadIdx.x + 256], read[threadIdx.x]); // clean: dead-code
  __syncthreads(); // unread
  v[threadIdx.x + 256] = read[threadIdx.x ^ 1];
}
__global__ void captures(float *v, float *w, int n) {
  float sum = 0;
  const auto add = [&](int i) { sum += v[i] * v[i], w[i] = sum; };
  for (int i = 0; i < n; i++) add(i); // clean: dead-code
  v[threadIdx.x] = sum;
}
// follow "declare it `static`": const int corners => static const int corners
__global__ void looks_up(int *v, int n) {
  const int corners[24] = {0, 1, 1, 2, 2, 3, 3, 0, 4, 5, 5, 6, 6, 7, 7, 4, 0, 4, 1, 5, 2, 6, 3, -7}; // expect: stack-array
  for (int k = 0; k < n; k++) v[k * 256 + threadIdx.x] = corners[v[k * 256 + threadIdx.x]];
}
struct Kept {
  float all[24];
  int count = 0;
  __device__ void push_back(float x) { all[count++] = x; }
};
// follow "loop of comparisons": kept.push_back(x); => for (int j = 0; j < 24; j++) if (j == kept.count) kept.all[j] = x; ;; #pragma unroll 1 => #pragma unroll
__global__ void filters(float *v) {
  Kept kept; // expect: stack-array
  for (int k = 0; k < 24; k++)
    if (const float x = v[k * 256 + threadIdx.x]; x > 0) kept.push_back(x);
#pragma unroll 1
  for (int k = 0; k < 24; k++) v[k * 256 + threadIdx.x] = kept.all[k];
}
__global__ void widens(double *out, const float *in) {
  const auto exact = [](float x) { return x * 0.7 + 1; }; // clean: fp64-promotion
  out[threadIdx.x] = exact(in[threadIdx.x]);
}
__global__ void narrows(float *v) {
  const auto damp = [](float x) { return x * 0.7 + 1; }; // expect: fp64-promotion
  v[threadIdx.x] = damp(v[threadIdx.x]);
}

struct Shape { __device__ virtual float hit(float x) const = 0; };
struct Ball : Shape { __device__ float hit(float x) const override { return 2 * x; } };
struct Group : Shape {
  Shape **parts;
  __device__ float hit(float x) const override { return parts[0]->hit(x) + parts[1]->hit(x); } // expect: unbounded-stack
};
__global__ void makes(Shape **shapes) { shapes[0] = new Ball, shapes[1] = new Group; }
__global__ void traces(Shape **shapes, float *v) { v[threadIdx.x] = shapes[1]->hit(v[threadIdx.x]); }
