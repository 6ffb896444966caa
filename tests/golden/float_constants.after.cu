// power = 2.0f
static __device__ __forceinline__ void raise_all_body(float *v, float power) {
  v[threadIdx.x] = powf(v[threadIdx.x], power);
}

__global__ void raise_all(float *v, float power) { raise_all_body(v, power); }

// Faster, with known values. `launch_raise_all` chooses.
__global__ void raise_all_tuned(float *v, float power) {
  __builtin_assume(power == 2.0f);
  raise_all_body(v, power);
}

inline void launch_raise_all(dim3 grid, dim3 block, float *v, float power) {
  if (power == 2.0f && block.x * block.y * block.z <= 256)
    raise_all_tuned<<<grid, block>>>(v, power);
  else raise_all<<<grid, block>>>(v, power);
}

void run_raise_all(float *v, float power) { launch_raise_all(1, 256, v, power); }
