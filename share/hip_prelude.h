// Included first when Clang compiles HIP. It lets headers older than the compiler still build.
#pragma once
#pragma clang system_header

#include <hip/hip_version.h>

// Clang no longer defines this.
#if HIP_VERSION_MAJOR < 7 && !defined(__AMDGCN_WAVEFRONT_SIZE)
#define __AMDGCN_WAVEFRONT_SIZE SPILLWAY_WAVE_SIZE
#endif

#include <hip/hip_runtime.h>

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
