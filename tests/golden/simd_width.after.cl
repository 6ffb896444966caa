// What only Intel's compilers know.
#if defined(cl_intel_required_subgroup_size)
#define SPILLWAY_ON_INTEL(here, elsewhere) here
#else
#define SPILLWAY_ON_INTEL(here, elsewhere) elsewhere
#endif

// require SIMD8
__kernel void SPILLWAY_ON_INTEL(__attribute__((intel_reqd_sub_group_size(8))), ) k(__global float *v) { v[get_global_id(0)] *= 2; }
