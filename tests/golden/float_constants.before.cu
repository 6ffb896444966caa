// power = 2.0f
__global__ void raise_all(float *v, float power) {
  v[threadIdx.x] = powf(v[threadIdx.x], power);
}

void run_raise_all(float *v, float power) { raise_all<<<1, 256>>>(v, power); }
