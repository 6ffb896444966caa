// Instructions whose operands take several registers. None of these kernels makes a call.
#include <cuda_fp16.h>
#include <mma.h>

using namespace nvcuda::wmma;

__global__ void wide(double2 *d, long long *l, float4 *f, __half2 *h, int n) {
  __shared__ float4 tile[64];
  const int t = threadIdx.x;
  tile[t] = f[t];
  __syncthreads();
  double2 sum = d[t];
  long long product = l[t];
  for (int i = 0; i < n; i++) {
    sum.x = sum.x * sum.y + tile[i].x;
    sum.y += (double)product;
    product = product * l[i] + (product >> i);
    h[i] = __hfma2(h[i], h[t], h[n]);
  }
  d[t] = sum;
  f[t] = tile[t ^ 1];
  atomicCAS((unsigned long long *)l, product, __shfl_down_sync(~0u, product, 1));
  atomicAdd(&d->x, sum.y);
}

template <typename In, typename Out, int M, int N, int K> __global__ void tensor(Out *c, const In *a, int n) {
  fragment<matrix_a, M, N, K, In, row_major> left;
  fragment<matrix_b, M, N, K, In, col_major> right;
  fragment<accumulator, M, N, K, Out> sum;
  load_matrix_sync(sum, c, 16, mem_row_major);
#pragma unroll 1
  for (int i = 0; i < n; i++) {
    load_matrix_sync(left, a + 256 * i, 16);
    load_matrix_sync(right, a + 512 * i, 16);
    mma_sync(sum, left, right, sum);
  }
  store_matrix_sync(c, sum, 16, mem_row_major);
}
template __global__ void tensor<__half, float, 16, 16, 16>(float *, const __half *, int);
template __global__ void tensor<__half, __half, 16, 16, 16>(__half *, const __half *, int);
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 720
template __global__ void tensor<signed char, int, 16, 16, 16>(int *, const signed char *, int);
#endif
#if __CUDA_ARCH__ >= 800
template __global__ void tensor<double, double, 8, 8, 4>(double *, const double *, int);
#endif

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
__global__ void warp_group(float *v, unsigned long long left, unsigned long long right) {
  float d[8];
  for (int i = 0; i < 8; i++) d[i] = v[i * 128 + threadIdx.x];
  asm volatile("wgmma.fence.sync.aligned;\n"
               "wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 {%0,%1,%2,%3,%4,%5,%6,%7}, %8, %9, 1, 1, 1, 0, 0;\n"
               "wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;"
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]), "+f"(d[6]), "+f"(d[7])
               : "l"(left), "l"(right));
  for (int i = 0; i < 8; i++) v[i * 128 + threadIdx.x] = d[i];
}
#endif
