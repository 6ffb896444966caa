// Atomics, constant memory, wide accesses and the tensor cores' loads.
#include <cuda_pipeline.h>
#include <mma.h>
using namespace nvcuda;

// follow "accumulate in a register": for (int i = threadIdx.x; i < n; i += 256) atomicAdd(total, x[i]); => float s = 0; for (int i = threadIdx.x; i < n; i += 256) s += x[i]; for (int by = 16; by > 0; by /= 2) s += __shfl_xor_sync(~0u, s, by); if (threadIdx.x % 32 == 0) atomicAdd(total, s);
__global__ void sum_all(const float *x, float *total, int n) {
  for (int i = threadIdx.x; i < n; i += 256) atomicAdd(total, x[i]); // expect: atomic-contention
}
__global__ void other_atomics(const float *x, float *sums, int *counts, const int *bin, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  atomicAdd(&sums[blockIdx.x], x[i]);                // expect: atomic-contention
  atomicAdd(&sums[i + 4096], x[i]);                  // clean: atomic-contention cas-loop
  atomicAdd(&sums[bin[i]], x[i]);                    // clean: atomic-contention
  atomicAdd(counts, 1);                              // clean: atomic-contention
  if (threadIdx.x % 32 == 0) atomicAdd(sums + 1, x[i]); // clean: atomic-contention
  if (x[i] > 1e6f) atomicAdd(sums + 2, x[i]);        // clean: atomic-contention
  if (i == n - 1 || i == 0) atomicAdd(sums + 3, x[i]); // clean: atomic-contention
  if (i < n % 4) atomicAdd(sums + 5, x[n - i]);      // clean: atomic-contention
  if (i >= n - 2) atomicAdd(sums + 6, x[i]);         // clean: atomic-contention
  atomicExch(sums + 4, x[i]);                        // clean: atomic-contention
}
// follow "32-bit integers": __shared__ float bins => __shared__ int bins ;; x[threadIdx.x]); // expect => int(x[threadIdx.x] * 1024)); // expect
__global__ void histogram(const float *x, const int *bin, float *out) {
  __shared__ float bins[256];
  bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[bin[threadIdx.x]], x[threadIdx.x]); // expect: cas-loop
  __syncthreads();
  out[threadIdx.x] = bins[threadIdx.x];
}
__global__ void own_swaps(int *most, const int *at) {
  int *place = most + at[threadIdx.x];
  for (int seen = *place, before = ~seen; seen != before;) {
    before = seen;
    seen = atomicCAS(place, before, before * 3); // clean: cas-loop
  }
}

// follow "global memory": __constant__ float taper => __device__ float taper
__constant__ float taper[256];
__constant__ float taps[256];
struct Weights { float of[64]; };
__global__ void constants(float *v, const int *keys, Weights weights, int n) {
  float x = taper[threadIdx.x];           // expect: constant-conflict
  x += taps[keys[threadIdx.x]];           // expect: constant-conflict
  x += weights.of[threadIdx.x % 64];      // expect: constant-conflict
  x += taps[blockIdx.x];                  // clean: constant-conflict
  x += taps[threadIdx.x / 32];            // clean: constant-conflict
  x += taps[keys[blockIdx.x]];            // clean: constant-conflict
  for (int k = 0; k < n; k++) x *= taps[k]; // clean: constant-conflict
  __shared__ float copy[256];
  copy[threadIdx.x] = taps[threadIdx.x];  // clean: constant-conflict
  __syncthreads();
  x += copy[n];
  v[threadIdx.x] = sinf(x);               // clean: constant-conflict
}

struct alignas(16) Pack { half e[8]; };
// follow "copy the whole element": for (int k = 0; k < 8; k++) out[i].e[k] = __hneg(in[i].e[k]); => for (int k = 0; k < 1; k++) { Pack a = in[i]; for (half &h : a.e) h = __hneg(h); out[i] = a; }
__global__ void overlapping(const Pack *in, Pack *out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll
  for (int k = 0; k < 8; k++) out[i].e[k] = __hneg(in[i].e[k]); // expect: narrow-access // clean: uncoalesced
}
// follow "alignas(16)": struct Point { => struct alignas(16) Point {
struct Point { float x, y, z, w; };
struct Triple { float x, y, z; };
// follow "one vector of 16 B": flat[4 * i] * flat[4 * i + 1] + flat[4 * i + 2] * flat[4 * i + 3]; => [](float4 q) { return q.x * q.y + q.z * q.w; }(((const float4 *)flat)[i]);
__global__ void elements(const Point *points, const Triple *triples, const float4 *quads, const float *flat, float *out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const Point p = points[i];   // expect: narrow-access // clean: uncoalesced
  const Triple t = triples[i]; // clean: narrow-access uncoalesced
  const float4 q = quads[i];   // clean: narrow-access uncoalesced
  float x = flat[4 * i] * flat[4 * i + 1] + flat[4 * i + 2] * flat[4 * i + 3]; // expect: narrow-access
  x += flat[i + 8192] + flat[i + 8193] + flat[i + 8194] + flat[i + 8195];      // clean: narrow-access
  x *= out[4 * i + 1] + out[4 * i + 2] + out[4 * i + 3] + out[4 * i + 4];      // clean: narrow-access
  out[i] = x + p.x * p.y * p.z * p.w + t.x * t.y * t.z + q.x * q.y * q.z * q.w;
}

// follow "pad each row by 16 B": half tile[16][64]; => half tile[16][72]; ;; &tile[0][0], 64) => &tile[0][0], 72)
// follow "pad each row by 32 B": sums[16][32]; => sums[16][40]; ;; &sums[0][0], c, 32, => &sums[0][0], c, 40,
__global__ void __launch_bounds__(32) fragments(const half2 *in, float *out) {
  __shared__ __align__(32) half tile[16][64];
  __shared__ __align__(32) half padded[16][72];
  __shared__ __align__(32) float sums[16][32];
  for (int r = 0; r < 16; r++) ((half2 *)tile[r])[threadIdx.x] = ((half2 *)padded[r])[threadIdx.x] = in[r * 32 + threadIdx.x]; // clean: bank-conflict
  __syncthreads();
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> b;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;
  wmma::fill_fragment(c, 0.f);
  wmma::load_matrix_sync(a, &tile[0][0], 64);   // expect: bank-conflict
  wmma::load_matrix_sync(b, &padded[0][0], 72); // clean: bank-conflict
  wmma::mma_sync(c, a, b, c);
  wmma::store_matrix_sync(&sums[0][0], c, 32, wmma::mem_row_major); // expect: bank-conflict
  __syncthreads();
  out[threadIdx.x] = sums[blockIdx.x][threadIdx.x];
}
#define LOAD_MATRICES(to, row) asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(to.x), "=r"(to.y), "=r"(to.z), "=r"(to.w) : "r"(unsigned(__cvta_generic_to_shared(row))))
// follow "swizzle": &rows[lane % 16][lane / 16]); => &rows[lane % 16][lane / 16 ^ lane % 8]);
// follow "neighbouring 16 B": &rows[lane][0], in + lane, => &rows[lane / 8 + 8][lane % 8], in + lane,
__global__ void __launch_bounds__(32) matrices(const uint4 *in, uint4 *out) {
  __shared__ uint4 rows[32][8];
  const int lane = threadIdx.x;
  __pipeline_memcpy_async(&rows[lane / 8][lane % 8], in + lane, 16);      // clean: bank-conflict uncoalesced
  __pipeline_memcpy_async(&rows[lane][0], in + lane, 16);                 // expect: bank-conflict
  __pipeline_memcpy_async(&rows[lane / 8 + 4][lane % 8].x, in + lane * 64, 4); // expect: uncoalesced
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  uint4 a, b;
  LOAD_MATRICES(a, &rows[lane % 16][lane / 16]);            // expect: bank-conflict
  LOAD_MATRICES(b, &rows[lane % 16][(lane / 16 + 2) ^ lane % 8]); // clean: bank-conflict
  out[lane] = make_uint4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w);
}
// follow "pad each row by 4 B": tile[32][32]; => tile[32][33];
__global__ void columns(float *v) {
  __shared__ float tile[32][32];
  tile[0][threadIdx.x] = v[threadIdx.x];
  __syncthreads();
  v[threadIdx.x] = tile[threadIdx.x % 32][blockIdx.x]; // expect: bank-conflict
}
