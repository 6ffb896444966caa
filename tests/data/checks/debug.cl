// flags: -O0
__kernel void unoptimised(__global float *v) { // expect: unoptimised-build
  float few[4] = {v[0], v[1], v[2], v[3]};     // clean: stack-array
  for (int i = 0; i < 4; i++) v[i] = few[i];
}
