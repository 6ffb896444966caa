// Kernels (out, in, n) that touch memory in the ways that `timeline` must tell apart.
#define KERNEL(name) extern "C" __global__ void name(float *out, const float *in, int n)
#define I (blockIdx.x * blockDim.x + threadIdx.x)

__device__ float scale;
__device__ float *hidden;

KERNEL(twice) { if (int i = I; i < n) out[i] = 2 * in[i]; }
KERNEL(in_place) { if (size_t i = I; i < n) out[i] += sinf(in[i]) / n; }
KERNEL(strided) { for (int i = I; i < n; i += blockDim.x * gridDim.x) out[i] += in[i]; }
KERNEL(pairs) { int i = I; out[2 * i] = in[2 * i + 1]; out[2 * i + 1] = in[2 * i]; }
KERNEL(planes) { if (int i = I; i < n / 2) out[i] = out[i + n] = in[i] + in[i + n]; }
KERNEL(stencil) { if (int i = I; i + 1 < n) out[i] = in[i] + in[i + 1]; }
KERNEL(gather) { int i = I; out[i] = in[int(in[i]) % n]; }
KERNEL(mirror) { int i = I; out[i] = in[n - 1 - i]; }
KERNEL(first) { out[I] = in[0]; }
KERNEL(by_block) { if (threadIdx.x == 0) out[blockIdx.x] = in[blockIdx.x]; }
KERNEL(sums) { atomicAdd(out, in[I]); }
KERNEL(rows) { for (int k = 0; k < n; k++) out[I] += in[I + k]; }
KERNEL(indirect) { hidden[I] = in[I]; }
KERNEL(to_variable) { scale = in[I]; }

__device__ __noinline__ void store(float *to, float value) { *to = value; }
KERNEL(through_call) { store(out + I, in[I]); }
