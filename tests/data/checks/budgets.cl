// target: gfx942
__kernel void just_over(__global float *v) { __asm__ volatile("" ::: "v65"); }   // expect: near-cliff
__kernel void well_over(__global float *v) { __asm__ volatile("" ::: "v107"); }  // clean: near-cliff unoptimised-build
__attribute__((amdgpu_num_vgpr(32))) // expect: cap-ignored
__kernel void doubled(__global float *v) { __asm__ volatile("" ::: "v31", "a20"); }
__attribute__((amdgpu_waves_per_eu(8))) // clean: cap-ignored
__kernel void squeezed(__global float *v) {
  float held[80];
#pragma unroll
  for (int i = 0; i < 80; i++) held[i] = v[i * 8 + get_local_id(0)]; // expect: spill
  barrier(CLK_GLOBAL_MEM_FENCE);
#pragma unroll
  for (int i = 0; i < 80; i++) v[i * 12 + get_local_id(0)] = held[i]; // clean: spill
}
__kernel void samples(read_only image2d_t image, __global float4 *out) {
  out[get_global_id(0)] = read_imagef(image, (int2)(get_global_id(0), 0)); // expect: unsupported-feature
}
