// blocks of 128; n = 16
struct Shape {
  dim3 blocks, threads;
};

template <typename Kernel, typename... Args>
void start(Kernel kernel, const Shape &shape, Args... args) {
  kernel<<<shape.blocks, shape.threads>>>(args...);
}

template <typename T>
__global__ void wrap_around(T *v, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  v[i] %= n;
}

void run_wrap_around(int *v, int n) { start(wrap_around<int>, {100, 256}, v, n); }
