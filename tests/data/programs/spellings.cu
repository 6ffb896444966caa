// Ordinary ways to spell a kernel, which a move that edits text may trip over.
#include "show.h"

struct Pair { int low, high; };
struct Best { int score = 7, at = -1; };
struct View {
  int *data;
  __host__ __device__ View(int *given) : data(given) {}
  __device__ int &at(int i) { return data[i]; }
};
struct Sum {
  int value;
  __device__ Sum(int a, int b) : value(a + b) {}
};
typedef const int constant;
__device__ int step(int x) { return x + 3; }

__global__ void binds(int *v, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  auto [low, high] = Pair{1, n};
  for (int j = 0; j < 3; j++)
    if (i > j) low += v[j + 2048] + high;
  v[i] = low;
}

__global__ void starts_members(int *v, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  Best best[2] = {0};
  best[1].at = n;
  v[i] += best[i % 2].score;
}

__global__ void changes_a_view(View view, int n) { view.at(threadIdx.x) += n; }

__global__ void constant_by_typedef(int *v, int n) {
  constant i = blockIdx.x * blockDim.x + threadIdx.x;
  v[i] += n;
}

__global__ void one_line(int *v, int n) { if (n < 500) return; int i = blockIdx.x * blockDim.x + threadIdx.x; v[i] += i; }

__global__ void declares_together(int *v, int n) { /* A comment that starts
  beside the brace. */
  const int size = 4, i = blockIdx.x * blockDim.x + threadIdx.x, *own = v + i;
  int window[size], s = *own;
  constexpr int count = sizeof(window) / sizeof(int);
  for (int j = 0; j < count; j++) window[j] = s + j;
  {
    int before = s, s = before + n;
    v[i] = s + window[i % size];
  }
}

__global__ void stores_an_object(Sum *v, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) v[i] = Sum(v[i].value, i);
}

__global__ void hides_a_function(int *v, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int step = i; step < n; step += 1024) v[step] ^= 5;
  v[i] = step(v[i]);
}

__device__ int scale = 3;
constexpr int offset = 11;

// Each run of arithmetic has a variable that must outlive it, in one way or another.
__global__ void computes(int *v, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  int total = v[i] % 1000;
  const int a = total + offset, b = a * 3;
  auto c = step(b) ^ i; // a remark
  if (c % 2 == 0) total += a;
  const int offset = c % 7, d = offset + b;
  const int common = n / 3;
  const int f = d + common, g = f * 5, h = g ^ 9, j = h - c, k = j % 97;
  const int *pointer = &k;
  int first = 0, second = scale, scale = second + i;
  int l = h + 1, m = l * 3, o = m - 2, p = o ^ 5;
  long zero = 0, wide = p;
  zero += wide % 13; // the last
  v[i] = total + offset + *pointer + first + scale + (int)zero;
}

__global__ void remarks(int *v, int n) {
  const int first = /* remark 1 */ blockIdx.x * blockDim.x + threadIdx.x;
  if (first >= n) // remark 2
    return;
  const int c = v[first];
  const int // remark 3
      w = c + 1,
      h = c - 1;
  const int area = w * h % 1000, half = area / 2,
            rest = area - half; // remark 4
  const int left = half ^ w, right = rest ^ h;
  for (int i = first; // remark 5
       i < n;         // remark 6
       i += 1024)
    v[i] += // remark 7
        left + right + rest;
}

extern "C" {
__global__ void in_c_block(int *v, int n) { v[blockIdx.x * blockDim.x + threadIdx.x] += n; }
}

extern "C" __global__ void with_c_linkage(int *v, int n) {
  v[blockIdx.x * blockDim.x + threadIdx.x] ^= n;
}

__global__ void declared_early(int *, int);
namespace ops {
__global__ void qualified(int *v, int n);
}

int main() {
  int *v;
  cudaMalloc(&v, 4096 * sizeof(int));
  for (int n = 13; n <= 1000; n += 329) {
    binds<<<4, 256>>>(v, n);
    starts_members<<<4, 256>>>(v, n);
    changes_a_view<<<1, 256>>>(View(v), n);
    constant_by_typedef<<<4, 256>>>(v, n);
    one_line<<<4, 256>>>(v, n);
    declares_together<<<4, 256>>>(v, n);
    stores_an_object<<<4, 256>>>((Sum *)v, n);
    hides_a_function<<<4, 256>>>(v, n);
    computes<<<4, 256>>>(v, n);
    remarks<<<4, 256>>>(v, n);
    in_c_block<<<4, 256>>>(v, n);
    with_c_linkage<<<4, 256>>>(v, n);
    declared_early<<<4, 256>>>(v, n);
    ops::qualified<<<4, 256>>>(v, n);
    show("v", v, 1024);
  }
}

typedef int word;
__global__ void declared_early(word *v, int n) { v[blockIdx.x * blockDim.x + threadIdx.x] -= n; }
__global__ void ops::qualified(int *v, int n) { v[threadIdx.x] %= n; }
