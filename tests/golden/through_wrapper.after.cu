// blocks of 128; n = 16
struct Shape {
  dim3 blocks, threads;
};

template <typename Kernel, typename... Args>
void start(Kernel kernel, const Shape &shape, Args... args) {
  kernel<<<shape.blocks, shape.threads>>>(args...);
}

template <typename T>
static __device__ __forceinline__ void wrap_around_body(T *v, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  v[i] %= n;
}

template <typename T>
__global__ void wrap_around(T *v, int n) {
  wrap_around_body<T>(v, n);
}

// Faster, with another block size and known values. `launch_wrap_around` chooses.
template <typename T>
__global__ void wrap_around_tuned(T *v, int n) {
  __builtin_assume(n == 16);
  wrap_around_body<T>(v, n);
}

template <typename T>
inline void launch_wrap_around(const Shape &shape, T *v, int n) {
  const dim3 grid = shape.blocks, block = shape.threads;
  if (n == 16 && block.x == 256 && block.y == 1 && block.z == 1 && grid.x < (1 << 23)) {
    auto tuned_shape = shape;
    tuned_shape.blocks = dim3(grid.x * 2, grid.y, grid.z);
    tuned_shape.threads = 128;
    start(wrap_around_tuned<T>, tuned_shape, v, n);
  } else start(wrap_around<T>, shape, v, n);
}

void run_wrap_around(int *v, int n) { launch_wrap_around<int>({100, 256}, v, n); }
