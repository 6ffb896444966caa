// Steps of the Adam optimiser that pull a vector of weights towards a target. Changed: the grid is
// sized from the data and the device, and aligned arrays move as float4 with a scalar tail; same
// arithmetic. other size: 3000019 7 result: f32 kind: 7
#include "case.h"
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

#define BLOCK_SIZE 256

struct Adam {
  float rate, beta1, beta2, eps;
};

__device__ void update(float &w, float &m, float &v, float target, const Adam &opt) {
  float g = w - target;
  m += (1.0f - opt.beta1) * (g - m);
  v += (1.0f - opt.beta2) * (g * g - v);
  w -= opt.rate * m / (sqrtf(v) + opt.eps);
}

__global__ void adam_step(float *w, float *m, float *v, const float *target, size_t n, Adam opt) {
  cg::grid_group grid = cg::this_grid();
  bool aligned = ((uintptr_t)w | (uintptr_t)m | (uintptr_t)v | (uintptr_t)target) % 16 == 0;
  size_t quads = aligned ? n / 4 : 0;
  for (size_t q = grid.thread_rank(); q < quads; q += grid.size()) {
    float4 w4 = ((float4 *)w)[q], m4 = ((float4 *)m)[q], v4 = ((float4 *)v)[q],
           t4 = ((const float4 *)target)[q];
    update(w4.x, m4.x, v4.x, t4.x, opt);
    update(w4.y, m4.y, v4.y, t4.y, opt);
    update(w4.z, m4.z, v4.z, t4.z, opt);
    update(w4.w, m4.w, v4.w, t4.w, opt);
    ((float4 *)w)[q] = w4, ((float4 *)m)[q] = m4, ((float4 *)v)[q] = v4;
  }
  for (size_t i = 4 * quads + grid.thread_rank(); i < n; i += grid.size())
    update(w[i], m[i], v[i], target[i], opt);
}

int main(int argc, char **argv) {
  size_t n = arg(argc, argv, 1, 4194304);
  int steps = arg(argc, argv, 2, 10);
  float *d_w = upload(random_reals<float>(n, -1, 1));
  float *d_target = upload(random_reals<float>(n, -1, 1));
  float *d_m = device_zeros<float>(n), *d_v = device_zeros<float>(n);

  int sms;
  CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  unsigned blocks = (unsigned)std::min<size_t>(n / (4 * BLOCK_SIZE) + 1, 32 * sms);
  for (int t = 1; t <= steps; t++) {
    Adam opt = {0.01f * sqrtf(1 - powf(0.999f, t)) / (1 - powf(0.9f, t)), 0.9f, 0.999f, 1e-4f};
    adam_step<<<blocks, BLOCK_SIZE>>>(d_w, d_m, d_v, d_target, n, opt);
  }
  report(download(d_w, n));
  return 0;
}
