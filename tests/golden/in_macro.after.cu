// n = 16
template <typename T>
static __device__ __forceinline__ void shift_down_body(T *v, int n) {
  v[threadIdx.x] /= n;
}

template <typename T>
__global__ void shift_down(T *v, int n) {
  shift_down_body<T>(v, n);
}

// Faster, with known values. `launch_shift_down` chooses.
template <typename T>
__global__ void shift_down_tuned(T *v, int n) {
  __builtin_assume(n == 16);
  shift_down_body<T>(v, n);
}

template <typename T>
inline void launch_shift_down(dim3 grid_dims, dim3 block_dims, T *v, int n) {
  if (n == 16 && block_dims.x * block_dims.y * block_dims.z <= 256)
    shift_down_tuned<T><<<grid_dims, block_dims>>>(v, n);
  else shift_down<T><<<grid_dims, block_dims>>>(v, n);
}

int next_block();

#define SHIFT_DOWN(T) \
  do { \
    const dim3 block_dims = next_block(); \
    launch_shift_down<T>(1, block_dims, (T *)v, n); \
  } while (0)

void run_shift_down(void *v, int n, bool is_signed) {
  if (is_signed) SHIFT_DOWN(int);
  else SHIFT_DOWN(unsigned);
}
