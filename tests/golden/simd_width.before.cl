// require SIMD8
__kernel void k(__global float *v) { v[get_global_id(0)] *= 2; }
