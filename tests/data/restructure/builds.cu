// Divisions whose operands another build changes in a roundabout way. The first kernel stands right
// below the `#include`, where each patch puts its definitions.
// build: -DOTHER
// gets: from_data host-division
// gets: by_default host-division
// gets: by_size host-division
// gets: by_result host-division
// gets: by_overload host-division
// gets: by_rank host-division
// refuses: by_formula host-division
// refuses: by_operator host-division
// refuses: by_specialisation host-division
#include "results.h"

__global__ void from_data(int w, int *out) { out[threadIdx.x] = (out[threadIdx.x] - 50) / w; }

#ifdef OTHER
#define NEXT(i) ((i) - 9)
#define SIGN -
#define PAD -9
#define RANK 4
typedef signed char Index;
#else
#define NEXT(i) ((i) + 1)
#define SIGN +
#define PAD 1
#define RANK 2
typedef int Index;
#endif
#define THREAD (int)threadIdx.x

__device__ int padded(int i, int by = PAD) { return i + by; }
__global__ void by_default(int w, int *out) { out[THREAD] += padded(THREAD) % w + (THREAD + (PAD)) / w; }

struct Cell { Index parts[2]; };
__global__ void by_size(int w, int *out) {
  out[THREAD] += 999 / (w * (int)sizeof(Index)) + 999 / (w * (int)sizeof(Cell));
}

__device__ Index as_index(int i) { return i; }
__global__ void by_result(int w, int *out) { out[THREAD] += as_index(THREAD) % w; }

__device__ int moved(int i, int) { return i; }
__device__ int moved(int i, signed char) { return i - 9; }
__global__ void by_overload(int w, int *out) { out[THREAD] += moved(THREAD, Index()) % w; }

struct Shape { int sides[RANK]; };
__global__ void by_rank(Shape shape, int *out) {
  for (int d = 0; d < RANK; ++d) out[THREAD] += THREAD % shape.sides[d];
}

__global__ void by_formula(int w, int *out) { out[THREAD] += NEXT(THREAD) % w; }
__global__ void by_operator(int w, int *out) { out[THREAD] += (THREAD SIGN 9) % w; }

template <int Rank> __device__ int shifted(int i) { return i; }
template <> __device__ int shifted<4>(int i) { return i - 9; }
__global__ void by_specialisation(int w, int *out) { out[THREAD] += shifted<RANK>(THREAD) % w; }

int main() {
  int *out = buffer<int>(256, 0, 99);
  Shape shape;
  for (int d = 0; d < RANK; ++d) shape.sides[d] = 3 + 2 * d;
  from_data<<<1, 256>>>(7, out);
  by_default<<<1, 256>>>(7, out);
  by_size<<<1, 256>>>(7, out);
  by_result<<<1, 256>>>(7, out);
  by_overload<<<1, 256>>>(7, out);
  by_rank<<<1, 256>>>(shape, out);
  by_formula<<<1, 256>>>(7, out);
  by_operator<<<1, 256>>>(7, out);
  by_specialisation<<<1, 256>>>(7, out);
  show("all", out, 256);
}
