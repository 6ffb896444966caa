// flags: --extended-lambda
#include <cub/block/block_reduce.cuh>
#include <thrust/execution_policy.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/transform.h>

struct Halve {
  __device__ float operator()(float x) const { return x * 0.51; } // expect: fp64-promotion
};
void fade(float *v, int n, double gain) { // expect: fp64-promotion
  const auto halved = thrust::make_transform_iterator(v, Halve{});
  thrust::transform(thrust::device, halved, halved + n, v, [=] __device__(float x) -> float {
    const float y = x * 0.3f + 0.1f; // clean: fp64-promotion
    return y * gain + y;
  });
}
__global__ void reduces(float *v) {
  using Reduce = cub::BlockReduce<float, 64>;
  __shared__ Reduce::TempStorage room;
  v[blockIdx.x] = Reduce(room).Reduce(v[threadIdx.x], [](float a, float b) -> float {
    return a * 0.9 + b; // expect: fp64-promotion
  });
}
