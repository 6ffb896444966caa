// keep `scale` in an SGPR; cap at 40 SGPRs
__kernel void k(__global float *v, float a) {
  const float scale = a * a;
  v[get_global_id(0)] *= scale;
}
