// What nvcc has built in or declares as a template, so that no plain declaration shows it.
struct alignas(16) Pair {
  long long a, b;
};

__global__ void wide_atomics(Pair *p) {
  p[1] = atomicCAS(p, p[2], p[3]);
  p[1] = atomicExch_block(p, p[2]);
  p[1] = atomicExch_system(p, atomicCAS_system(p, p[2], p[3]));
}

__global__ void images(cudaTextureObject_t texture, cudaSurfaceObject_t surface, float4 *v) {
  v[0] = tex2D<float4>(texture, v[0].x, v[0].y);
  v[1].x = tex1Dfetch<float>(texture, 1) + tex3DLod<float>(texture, 0, 0, 0, 1);
  surf2Dwrite(surf2Dread<float4>(surface, 0, 0), surface, 16, 0);
}

__device__ __inline_hint__ int hinted(int x) { return x; }
__device__ __noinline__ int apart(int x) { return x; }

__global__ void __cluster_dims__(2, 1, 1) hints(const __grid_constant__ Pair pair, int *v) {
  __builtin_assume(v[0] > 0);
  int *scratch = static_cast<int *>(alloca(v[0]));
  scratch[0] = __builtin_expect(hinted(v[1]), 1) + apart(pair.a) + __isGridConstant(&pair);
  if (!__isGlobal(__builtin_assume_aligned(v, 16))) __builtin_unreachable();
  __stcs(v, 0.5);
  v[1] = scratch[0];
}

#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
#define UPDATE(name)                                                                               \
  v[1] = __nv_atomic_fetch_##name(v, 1, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_BLOCK);             \
  __nv_atomic_##name(v, 1, __NV_ATOMIC_RELEASE, __NV_THREAD_SCOPE_DEVICE);

__global__ void ordered_atomics(unsigned *v) {
  UPDATE(add) UPDATE(sub) UPDATE(min) UPDATE(max) UPDATE(and) UPDATE(or) UPDATE(xor)
  unsigned a = __nv_atomic_load_n(v, __NV_ATOMIC_ACQUIRE, __NV_THREAD_SCOPE_CLUSTER), b = 0;
  __nv_atomic_load(v, &a, __NV_ATOMIC_CONSUME, __NV_THREAD_SCOPE_THREAD);
  __nv_atomic_store(v, &a, __NV_ATOMIC_RELEASE, __NV_THREAD_SCOPE_SYSTEM);
  __nv_atomic_store_n(v, 1, __NV_ATOMIC_SEQ_CST, __NV_THREAD_SCOPE_DEVICE);
  __nv_atomic_exchange(v, &a, &b, __NV_ATOMIC_ACQ_REL, __NV_THREAD_SCOPE_DEVICE);
  b += __nv_atomic_exchange_n(v, 1, __NV_ATOMIC_ACQ_REL, __NV_THREAD_SCOPE_DEVICE);
  v[2] = __nv_atomic_compare_exchange(v, &a, &b, false, __NV_ATOMIC_ACQ_REL, __NV_ATOMIC_RELAXED,
                                      __NV_THREAD_SCOPE_DEVICE);
  v[3] = __nv_atomic_compare_exchange_n(v, &a, 1, false, __NV_ATOMIC_ACQ_REL, __NV_ATOMIC_RELAXED,
                                        __NV_THREAD_SCOPE_DEVICE);
  __nv_atomic_thread_fence(__NV_ATOMIC_SEQ_CST, __NV_THREAD_SCOPE_DEVICE);
}
#endif
