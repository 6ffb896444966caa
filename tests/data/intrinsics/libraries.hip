// Every public header of HIP, and a kernel for each part that a GPU program calls.
#include <hip/channel_descriptor.h>
#include <hip/device_functions.h>
#include <hip/driver_types.h>
#include <hip/hip_bfloat16.h>
#include <hip/hip_common.h>
#include <hip/hip_complex.h>
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_ext.h>
#include <hip/hip_fp16.h>
#include <hip/hip_profile.h>
#include <hip/hip_runtime.h>
#include <hip/hip_runtime_api.h>
#include <hip/hip_texture_types.h>
#include <hip/hip_vector_types.h>
#include <hip/hiprtc.h>
#include <hip/library_types.h>
#include <hip/math_functions.h>
#include <hip/surface_types.h>
#include <hip/texture_types.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <complex>
#include <limits>
#include <type_traits>

__global__ void halves(__half *v, __half2 *w, float *sum) {
  const __half x = v[threadIdx.x];
  const __half2 y = w[threadIdx.x];
  v[threadIdx.x] = __hfma(hrcp(x), hsqrt(x), hexp(x)) + hlog(x) / hrsqrt(x) - __habs(hsin(x));
  w[threadIdx.x] =
      __hfma2(h2rcp(y), h2sqrt(y), h2exp(y)) + __h2div(h2log(y), __hneg2(y)) * __hgt2(y, w[0]);
  *sum = __low2float(y) + __half22float2(y).y + __hisnan(x) + __half2int_rn(__ldg(v));
}

__global__ void brain_floats(hip_bfloat16 *v) { v[threadIdx.x] = v[0] * hip_bfloat16(2.0f) + v[1]; }

__global__ void complex_numbers(hipFloatComplex *v, std::complex<float> *w) {
  v[0] = hipCdivf(hipCmulf(v[1], v[2]), hipConjf(v[3]));
  w[0] = w[1] * w[2] + hipCabsf(v[4]);
}

__global__ void groups(int *v) {
  const auto block = cooperative_groups::this_thread_block();
  const auto tile = cooperative_groups::tiled_partition<16>(block);
  const int x = tile.shfl_down(v[block.thread_rank()], 1);
  block.sync();
  v[cooperative_groups::this_grid().thread_rank()] =
      x + cooperative_groups::coalesced_threads().size();
}

__global__ void warps(int *v, double *w) {
  const int x = v[threadIdx.x];
  w[0] = __shfl_xor(w[threadIdx.x], 1);
  v[threadIdx.x] = __shfl(x, 0) + __shfl_up(x, 1) + __popcll(__ballot(x)) + __any(x) + __all(x) +
                   __lane_id() + warpSize + __syncthreads_count(x);
}

__global__ void atomics(unsigned *v, float *f, double *d) {
  v[0] =
      atomicInc(v + 1, 7u) + atomicDec(v + 2, 7u) + atomicCAS(v + 3, 0u, 1u) + atomicMax(v + 4, 2u);
  __threadfence_block();
  f[0] = atomicAdd(f + 1, 1.0f) + atomicExch(f + 2, 1.0f) + unsafeAtomicAdd(f + 3, 1.0f);
  __threadfence_system();
  d[0] = atomicAdd(d + 1, 1.0);
}

__global__ void mathematics(float *v, double *w) {
  static_assert(std::is_floating_point<std::remove_pointer<decltype(v)>::type>::value, "");
  const float x = std::min(v[threadIdx.x], std::numeric_limits<float>::max());
  v[0] = std::exp(x) + std::tanh(x) + __sinf(x) + __fdividef(1.0f, x) + rsqrtf(x) + __frcp_rn(x) +
         std::isnan(x);
  w[0] = std::sqrt(w[1]) + __drcp_rn(w[2]);
}

__global__ void clocks(long long *v) { v[0] = clock64() + wall_clock64() + __smid(); }
