// flags: -G
__global__ void unoptimised(float *v, int n) { // expect: unoptimised-build
  float few[4] = {v[0], v[1], v[2], v[3]};     // clean: stack-array
  for (int i = 0; i < 4; i++) v[i] = few[i] * 0.5; // clean: fp64-promotion
}
