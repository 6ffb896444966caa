// Temperature of a metal plate with fixed edges after explicit heat-conduction steps.
// other size: 1531 2203 31
// result: f32
// kind: 4
#include "case.h"

__global__ void conduct(const float *T, float *Tnew, int rows, int cols, float alpha) {
  int r = blockIdx.x * blockDim.x + threadIdx.x;
  int c = blockIdx.y * blockDim.y + threadIdx.y;
  if (r < 1 || r >= rows - 1 || c < 1 || c >= cols - 1) return;
  size_t p = (size_t)r * cols + c;
  float around = T[p - cols] + T[p + cols] + T[p - 1] + T[p + 1];
  Tnew[p] = T[p] + alpha * (around - 4.0f * T[p]);
}

int main(int argc, char **argv) {
  int rows = arg(argc, argv, 1, 2048), cols = arg(argc, argv, 2, 2048),
      steps = arg(argc, argv, 3, 40);
  std::vector<float> T = random_reals<float>((size_t)rows * cols, -20, 80);
  float *d_T = upload(T), *d_Tnew = upload(T);

  dim3 block(32, 8);
  dim3 grid((rows + block.x - 1) / block.x, (cols + block.y - 1) / block.y);
  for (int s = 0; s < steps; s++) {
    conduct<<<grid, block>>>(d_T, d_Tnew, rows, cols, 0.2f);
    std::swap(d_T, d_Tnew);
  }
  report(download(d_T, T.size()));
  return 0;
}
