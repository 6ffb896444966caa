// Included first when Clang compiles HIP. It lets headers older than the compiler still build.
#pragma once
#pragma clang system_header

#include <hip/hip_version.h>

// Clang no longer defines this.
#if HIP_VERSION_MAJOR < 7 && !defined(__AMDGCN_WAVEFRONT_SIZE)
#define __AMDGCN_WAVEFRONT_SIZE SPILLWAY_WAVE_SIZE
#endif

#if HIP_VERSION_MAJOR < 6 && __has_builtin(__builtin_amdgcn_atomic_inc32)
// HIP 5's versions of these two name intrinsics that LLVM no longer has.
#define atomicInc __spillway_replaced_inc
#define atomicDec __spillway_replaced_dec
#include <hip/hip_runtime.h>
#undef atomicInc
#undef atomicDec

__device__ inline unsigned atomicInc(unsigned *__address, unsigned __limit) {
  return __builtin_amdgcn_atomic_inc32(__address, __limit, __ATOMIC_RELAXED, "agent");
}
__device__ inline unsigned atomicDec(unsigned *__address, unsigned __limit) {
  return __builtin_amdgcn_atomic_dec32(__address, __limit, __ATOMIC_RELAXED, "agent");
}
#else
#include <hip/hip_runtime.h>
#endif

// HIP 5's hip_fp16.h expects these from Clang's own prelude, which no longer has them.
#if HIP_VERSION_MAJOR < 6
#define __llvm_amdgcn_rcp_f16 __builtin_amdgcn_rcph
#define __llvm_amdgcn_rcp_2f16 __spillway_reciprocals

typedef _Float16 __spillway_halves __attribute__((ext_vector_type(2)));
__device__ inline __spillway_halves __spillway_reciprocals(__spillway_halves __x) {
  return __spillway_halves{__builtin_amdgcn_rcph(__x[0]), __builtin_amdgcn_rcph(__x[1])};
}
#endif

// HIP 5 declares this and expects it from a device library that later releases left empty.
#if HIP_VERSION_MAJOR < 6 && defined(__HIP_DEVICE_COMPILE__)
#define SPILLWAY_FENCE(order)                                                                      \
  (scope == __memory_scope_work_group ? __builtin_amdgcn_fence(order, "workgroup")                 \
   : scope == __memory_scope_device   ? __builtin_amdgcn_fence(order, "agent")                     \
                                      : __builtin_amdgcn_fence(order, ""))

extern "C" __device__ inline __attribute__((always_inline)) void
__atomic_work_item_fence(__cl_mem_fence_flags, __memory_order order, __memory_scope scope) {
  if (order == __memory_order_acquire)
    SPILLWAY_FENCE(__ATOMIC_ACQUIRE);
  else if (order == __memory_order_release)
    SPILLWAY_FENCE(__ATOMIC_RELEASE);
  else
    SPILLWAY_FENCE(__ATOMIC_SEQ_CST);
}
#endif
