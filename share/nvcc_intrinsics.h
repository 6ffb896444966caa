// The device functions that nvcc offers every source, and Clang's prelude lacks. They have no
// bodies, so an analysis that does not know one by name must assume that it may do anything.
#pragma once
#pragma clang system_header

#define SPILLWAY_CACHE_HINTS(T)                                                                    \
  __device__ T __ldca(const T *);                                                                  \
  __device__ T __ldlu(const T *);                                                                  \
  __device__ void __stwb(T *, T);                                                                  \
  __device__ void __stcg(T *, T);                                                                  \
  __device__ void __stcs(T *, T);
#define SPILLWAY_EITHER_SIGN(T) SPILLWAY_CACHE_HINTS(signed T) SPILLWAY_CACHE_HINTS(unsigned T)
#define SPILLWAY_VECTORS(T) SPILLWAY_CACHE_HINTS(T##2) SPILLWAY_CACHE_HINTS(T##4)
// clang-format off
SPILLWAY_EITHER_SIGN(char) SPILLWAY_EITHER_SIGN(short) SPILLWAY_EITHER_SIGN(int)
SPILLWAY_EITHER_SIGN(long) SPILLWAY_EITHER_SIGN(long long)
SPILLWAY_CACHE_HINTS(char) SPILLWAY_CACHE_HINTS(float) SPILLWAY_CACHE_HINTS(double)
SPILLWAY_VECTORS(char) SPILLWAY_VECTORS(short) SPILLWAY_VECTORS(int) SPILLWAY_VECTORS(float)
SPILLWAY_VECTORS(uchar) SPILLWAY_VECTORS(ushort) SPILLWAY_VECTORS(uint)
SPILLWAY_CACHE_HINTS(longlong2) SPILLWAY_CACHE_HINTS(ulonglong2) SPILLWAY_CACHE_HINTS(double2)
// clang-format on
#undef SPILLWAY_VECTORS
#undef SPILLWAY_EITHER_SIGN
#undef SPILLWAY_CACHE_HINTS

                        __device__ unsigned long __ldcg(const unsigned long *);
__device__ unsigned long __ldcs(const unsigned long *);
__device__ unsigned long __ldcv(const unsigned long *);
__device__ void __stwt(long *, long);
__device__ void __stwt(unsigned long *, unsigned long);

__device__ __attribute__((const)) int __signbit(double);
__device__ void *__nv_aligned_device_malloc(size_t, size_t);

/// `_Tp`, in a place from which it is not deduced.
template <typename _Tp, bool _Allowed = true> struct __spillway_operand {};
template <typename _Tp> struct __spillway_operand<_Tp, true> {
  typedef __remove_cv(_Tp) __type;
};

#if __CUDA_ARCH__ >= 800
__device__ int __reduce_add_sync(unsigned, int); // Clang's would make it unsigned
#endif

#if __CUDA_ARCH__ >= 1000
#define SPILLWAY_PAIRED_FLOATS(rounding)                                                           \
  __device__ __attribute__((const)) float2 __fadd2_##rounding(float2, float2);                     \
  __device__ __attribute__((const)) float2 __fmul2_##rounding(float2, float2);                     \
  __device__ __attribute__((const)) float2 __ffma2_##rounding(float2, float2, float2);
SPILLWAY_PAIRED_FLOATS(rn)
SPILLWAY_PAIRED_FLOATS(rz)
SPILLWAY_PAIRED_FLOATS(rd)
SPILLWAY_PAIRED_FLOATS(ru)
#undef SPILLWAY_PAIRED_FLOATS
#endif

#if __CUDA_ARCH__ >= 900
#define SPILLWAY_WIDE_ATOMICS(scope)                                                               \
  template <typename _Tp>                                                                          \
  __device__ typename __spillway_operand<_Tp, sizeof(_Tp) == 16>::__type atomicCAS##scope(         \
      _Tp *, _Tp, _Tp);                                                                            \
  template <typename _Tp>                                                                          \
  __device__ typename __spillway_operand<_Tp, sizeof(_Tp) == 16>::__type atomicExch##scope(_Tp *,  \
                                                                                           _Tp);
SPILLWAY_WIDE_ATOMICS()
SPILLWAY_WIDE_ATOMICS(_block)
SPILLWAY_WIDE_ATOMICS(_system)
#undef SPILLWAY_WIDE_ATOMICS
#endif

#if CUDA_VERSION >= 12080
__device__ __attribute__((const)) float __tanhf(float);

enum {
  __NV_ATOMIC_RELAXED,
  __NV_ATOMIC_CONSUME,
  __NV_ATOMIC_ACQUIRE,
  __NV_ATOMIC_RELEASE,
  __NV_ATOMIC_ACQ_REL,
  __NV_ATOMIC_SEQ_CST
};
enum {
  __NV_THREAD_SCOPE_THREAD,
  __NV_THREAD_SCOPE_BLOCK,
  __NV_THREAD_SCOPE_CLUSTER,
  __NV_THREAD_SCOPE_DEVICE,
  __NV_THREAD_SCOPE_SYSTEM
};

#define SPILLWAY_T typename __spillway_operand<_Tp>::__type
#define SPILLWAY_ATOMIC(result, name, ...)                                                         \
  template <typename _Tp>                                                                          \
  __device__ result __nv_atomic_##name(__VA_ARGS__, int __order,                                   \
                                       int __scope = __NV_THREAD_SCOPE_SYSTEM);
#define SPILLWAY_UPDATE(name)                                                                      \
  SPILLWAY_ATOMIC(SPILLWAY_T, fetch_##name, _Tp *, SPILLWAY_T)                                     \
  SPILLWAY_ATOMIC(void, name, _Tp *, SPILLWAY_T)
SPILLWAY_UPDATE(add)
SPILLWAY_UPDATE(sub)
SPILLWAY_UPDATE(min)
SPILLWAY_UPDATE(max)
SPILLWAY_UPDATE(and)
SPILLWAY_UPDATE(or)
SPILLWAY_UPDATE(xor)
SPILLWAY_ATOMIC(void, load, _Tp *, SPILLWAY_T *)
SPILLWAY_ATOMIC(SPILLWAY_T, load_n, _Tp *)
SPILLWAY_ATOMIC(void, store, _Tp *, const SPILLWAY_T *)
SPILLWAY_ATOMIC(void, store_n, _Tp *, SPILLWAY_T)
SPILLWAY_ATOMIC(void, exchange, _Tp *, const SPILLWAY_T *, SPILLWAY_T *)
SPILLWAY_ATOMIC(SPILLWAY_T, exchange_n, _Tp *, SPILLWAY_T)
SPILLWAY_ATOMIC(bool, compare_exchange, _Tp *, SPILLWAY_T *, const SPILLWAY_T *, bool, int)
SPILLWAY_ATOMIC(bool, compare_exchange_n, _Tp *, SPILLWAY_T *, SPILLWAY_T, bool, int)
__device__ void __nv_atomic_thread_fence(int __order, int __scope = __NV_THREAD_SCOPE_SYSTEM);
#undef SPILLWAY_UPDATE
#undef SPILLWAY_ATOMIC
#undef SPILLWAY_T
#endif
