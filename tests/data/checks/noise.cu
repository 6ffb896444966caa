// Findings that share a cause are told once, and a large kernel leaves out those that cost nothing.
// target: sm_90
#include <cstdio>
#include <cub/block/block_reduce.cuh>

__device__ __noinline__ void give_up(int line) { // clean: not-inlined
  printf("bad input on line %d\n", line);
  __trap();
}
__global__ void checked(float *v, int n) {
  if (n < 0) give_up(__LINE__);
  v[threadIdx.x] = n;
}

// follow "let every thread reach": if (threadIdx.x >= n) return; => ;
__global__ void three_barriers(float *v, int n) {
  __shared__ float row[256];
  if (threadIdx.x >= n) return;
  row[threadIdx.x] = v[threadIdx.x];
  __syncthreads(); // expect: divergent-barrier
  const float next = row[(threadIdx.x + 1) % 256];
  __syncthreads(); // clean: divergent-barrier
  row[threadIdx.x] = next;
  __syncthreads(); // clean: divergent-barrier
  v[threadIdx.x] = row[(threadIdx.x + 2) % 256];
}

__global__ void rows(float *out, const float *in, int pitch) {
  const float *row = in + threadIdx.x * pitch;
  float x = row[0]; // expect: uncoalesced
  x *= row[1];      // clean: uncoalesced
  x -= row[2];      // clean: uncoalesced
  out[threadIdx.x] = x;
}

__global__ void derived_index(float *out, const float *in, long n, long step, long shift) {
#pragma unroll 1
  for (long i = threadIdx.x; i < n; i += step) { // expect: wide-index
    const long from = 3 * i + shift;             // clean: wide-index
    out[i] = in[from];
  }
}

// The same store and the same division, beside little work and beside much.
__global__ void light(float *out, const float *in, int width) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = i / width; // expect: runtime-division
  out[64 * i] = in[row];     // expect: uncoalesced
}
__global__ void heavy(float *out, const float *in, int width, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = i / width; // clean: runtime-division
  float x = in[row];
#pragma unroll 1
  for (int k = 0; k < n; ++k)
#pragma unroll
    for (int j = 0; j < 20; ++j) {
      x = x * x + 1;
      x = x * x + 2;
      x = x * x + 3;
      x = x * x + 4;
      x = x * x + 5;
      x = x * x + 6;
      x = x * x + 7;
      x = x * x + 8;
      x = x * x + 9;
      x = x * x + 10;
      x = x * x + 11;
      x = x * x + 12;
      x = x * x + 13;
      x = x * x + 14;
      x = x * x + 15;
      x = x * x + 16;
      x = x * x + 17;
      x = x * x + 18;
    }
  out[64 * i] = x; // clean: uncoalesced
}

// The conflicts in CUB's own storage are not the caller's to mend.
__global__ void in_library(float *v) {
  using Reduce = cub::BlockReduce<cub::KeyValuePair<long, float>, 1024, cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>;
  __shared__ Reduce::TempStorage storage;
  const cub::KeyValuePair<long, float> own(threadIdx.x, v[threadIdx.x]);
  v[threadIdx.x] = Reduce(storage).Reduce(own, cub::ArgMax(), 1024).key; // clean: bank-conflict
}

// All threads take one arm. Only the test inside the arm differs, and it ends where the arms do.
__global__ void windows(float *v, int n) {
  __shared__ float limit[2];
  int left = 0, right = 0;
  bool done = false;
  limit[threadIdx.x % 2] = v[threadIdx.x % 2];
  do {
    __syncthreads(); // clean: divergent-barrier
    const bool goes_left = limit[0] <= limit[1];
    v[left + right + threadIdx.x] += 1;
    __syncthreads(); // clean: divergent-barrier
    if (goes_left && left < n) {
      left += 256;
      if (threadIdx.x == 255) limit[0] = v[left];
    } else if (right < n) {
      right += 256;
      if (threadIdx.x == 0) limit[1] = v[n + right];
    } else {
      done = true;
    }
  } while (!done);
}

// Both ends of the range differ between threads, and its length does not.
__global__ void ranges(int *v, int length) {
  int first = v[threadIdx.x];
  int last;
  asm("add.s32 %0, %1, %2;" : "=r"(last) : "r"(first), "r"(length));
  if (last - first > 64) __syncthreads();        // clean: divergent-barrier
  v[first] = last;
  if (last - 2 * first > 64) __syncthreads();    // expect: divergent-barrier
  v[last] = first;
}

template <int Bytes> __device__ void copy(void *to, const void *from) { memcpy(to, from, Bytes); }

// A constant is no work, and a type may be all that uses it.
template <int Bits, int Lanes> __global__ void sized(char *out, const char *in) {
  for (int i = 0; i < 4; ++i) {
    const int bytes = Bits * Lanes * 2 / 4 / 2 / 2; // clean: dead-code
    copy<bytes>(out + 4 * (threadIdx.x + 256 * i), in + 4 * threadIdx.x);
  }
}
template __global__ void sized<8, 4>(char *, const char *);

struct Pile {
  float *items;
  int count;
  __device__ explicit Pile(float *storage) : items(storage), count(0) {}
  __device__ void push(float x) { items[count++ & 15] = x; }
  __device__ float top() const { return items[(count + 13) & 15]; }
};
struct Window {
  float *cells;
};

// What is indexed is the array behind the pointer, and not the struct that holds the pointer.
__global__ void behind_a_member(float *v, int n) {
  float storage[16] = {}; // expect: stack-array
  Pile pile(storage);     // clean: stack-array
  for (int i = 0; i < n; ++i)
    if (const float x = v[i]; x > threadIdx.x) pile.push(x);
  v[threadIdx.x] = pile.top();
}
__global__ void behind_an_aggregate(float *v, int n) {
  float storage[16] = {}; // expect: stack-array
  Window window{storage}; // clean: stack-array
  for (int i = 0; i < n; ++i) window.cells[static_cast<int>(v[i]) & 15] += threadIdx.x;
  v[threadIdx.x] = window.cells[n & 15];
}

struct Fixed {
  short bits;
  __device__ float value() const { return bits / 256.0f; } // clean: uncoalesced
};

// The line to change is the one with the index.
__global__ void through_a_helper(float *out, const Fixed *in) {
  out[threadIdx.x] = in[64 * threadIdx.x].value(); // expect: uncoalesced
}

__device__ void count_in(float *bins, float x) { bins[static_cast<int>(x) & 15] += x; }
__global__ void behind_an_argument(float *v, int n) {
  float storage[16] = {}; // expect: stack-array
  Window window{storage}; // clean: stack-array
  for (int i = 0; i < n; ++i) count_in(window.cells, v[i]);
  v[threadIdx.x] = storage[0] + storage[9];
}

// No thread is past the block's width.
__global__ void as_wide_as_its_block(float *v, int width) {
  if (threadIdx.x >= width) return;
  v[threadIdx.x] = 1;
  __syncthreads(); // clean: divergent-barrier
  v[threadIdx.x + width] = v[0];
}
__global__ void narrower_than_its_block(float *v, int width) {
  if (threadIdx.x >= width) return;
  v[threadIdx.x] = 1;
  __syncthreads(); // expect: divergent-barrier
  v[threadIdx.x + width] = v[0];
}
void launch_both(float *v, int width, int threads) {
  const dim3 block(width, 1, 1);
  as_wide_as_its_block<<<1, block>>>(v, width);
  narrower_than_its_block<<<1, width>>>(v, width);
  narrower_than_its_block<<<1, threads>>>(v, width);
}
