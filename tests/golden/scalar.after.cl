// x is the same in every thread, so an SGPR can hold it.
#if defined(__AMDGCN__)
#define SPILLWAY_SCALAR(x) do { int bits_ = 0; __builtin_memcpy(&bits_, &x, sizeof(x) < 4 ? sizeof(x) : 4); \
  __asm__("" : "+v"(bits_)); bits_ = __builtin_amdgcn_readfirstlane(bits_); \
  __builtin_memcpy(&x, &bits_, sizeof(x) < 4 ? sizeof(x) : 4); } while (0)
#else
#define SPILLWAY_SCALAR(x) ((void)0)
#endif

// What suits gfx942, and what other targets get.
#if defined(__gfx942__)
#define SPILLWAY_ON_GFX942(here, elsewhere) here
#else
#define SPILLWAY_ON_GFX942(here, elsewhere) elsewhere
#endif

// keep `scale` in an SGPR; cap at 40 SGPRs
__kernel void SPILLWAY_ON_GFX942(__attribute__((amdgpu_num_sgpr(40))), ) k(__global float *v, float a) {
  float scale = a * a;
  SPILLWAY_SCALAR(scale);
  v[get_global_id(0)] *= scale;
}
