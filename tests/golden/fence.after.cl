// The scheduler moves no instruction across this.
#if defined(__AMDGCN__) && __clang_major__ >= 15
#define SPILLWAY_IN_ORDER() __builtin_amdgcn_sched_barrier(0)
#else
#define SPILLWAY_IN_ORDER() ((void)0)
#endif

// keep the trips of the loop at line 5 in order
__kernel void k(__global float *v, int n) {
  float sum = 0;
#pragma unroll 16
  for (int i = 0; i < n; i++) {
    SPILLWAY_IN_ORDER();
    sum += v[get_global_id(0) + i * n];
  }
  v[get_global_id(0)] = sum;
}
