// Included first when Clang parses a source that nvcc compiles, so that both see the same code.
// Its names are reserved ones, since the user's macros are defined already.
#pragma once
#pragma clang system_header

// Without these, kernels under `#ifdef __NVCC__` or a test of the version would vanish.
#define __NVCC__ 1
#define __CUDACC_VER_MAJOR__ (CUDA_VERSION / 1000)
#define __CUDACC_VER_MINOR__ (CUDA_VERSION % 1000 / 10)
#define __CUDACC_VER_BUILD__ 0
#define __CUDA_ARCH_LIST__ __CUDA_ARCH__

#ifndef __maxnreg__
#define __maxnreg__(registers)
#endif

// nvcc offers these to host code too; Clang's prelude has them for the device alone.
template <typename _Ta, typename _Tb> __host__ auto min(_Ta __a, _Tb __b) -> decltype(__a + __b);
template <typename _Ta, typename _Tb> __host__ auto max(_Ta __a, _Tb __b) -> decltype(__a + __b);

#include "nvcc_intrinsics.h"
