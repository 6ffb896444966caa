// n = 16
template <typename T>
__global__ void shift_down(T *v, int n) {
  v[threadIdx.x] /= n;
}

int next_block();

#define SHIFT_DOWN(T) \
  shift_down<T><<<1, next_block()>>>((T *)v, n)

void run_shift_down(void *v, int n, bool is_signed) {
  if (is_signed) SHIFT_DOWN(int);
  else SHIFT_DOWN(unsigned);
}
