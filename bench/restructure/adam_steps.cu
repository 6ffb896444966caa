// Steps of the Adam optimiser that pull a vector of weights towards a target.
// other size: 3000019 7
// result: f32
// kind: 7
#include "case.h"
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

#define GRID_SIZE 40
#define BLOCK_SIZE 256

struct Adam {
  float rate, beta1, beta2, eps;
};

__global__ void adam_step(float *w, float *m, float *v, const float *target, size_t n, Adam opt) {
  cg::grid_group grid = cg::this_grid();
  for (size_t i = grid.thread_rank(); i < n; i += grid.size()) {
    float g = w[i] - target[i];
    m[i] += (1.0f - opt.beta1) * (g - m[i]);
    v[i] += (1.0f - opt.beta2) * (g * g - v[i]);
    w[i] -= opt.rate * m[i] / (sqrtf(v[i]) + opt.eps);
  }
}

int main(int argc, char **argv) {
  size_t n = arg(argc, argv, 1, 4194304);
  int steps = arg(argc, argv, 2, 10);
  float *d_w = upload(random_reals<float>(n, -1, 1));
  float *d_target = upload(random_reals<float>(n, -1, 1));
  float *d_m = device_zeros<float>(n), *d_v = device_zeros<float>(n);

  for (int t = 1; t <= steps; t++) {
    Adam opt = {0.01f * sqrtf(1 - powf(0.999f, t)) / (1 - powf(0.9f, t)), 0.9f, 0.999f, 1e-4f};
    adam_step<<<GRID_SIZE, BLOCK_SIZE>>>(d_w, d_m, d_v, d_target, n, opt);
  }
  report(download(d_w, n));
  return 0;
}
