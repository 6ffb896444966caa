// One explicit step of the heat equation in a box whose walls keep their temperature.
#include "host.h"

struct Box {
  int nx, ny, nz;
  float rate;
};

__global__ void heat(float *next, const float *now, Box box) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || x >= box.nx - 1 || y < 1 || y >= box.ny - 1) return;
  int layer = box.nx * box.ny;
  for (int z = 1; z < box.nz - 1; z++) {
    int i = z * layer + y * box.nx + x;
    float around = now[i - 1] + now[i + 1] + now[i - box.nx] + now[i + box.nx] + now[i - layer] +
                   now[i + layer];
    next[i] = now[i] + box.rate * (around - 6 * now[i]);
  }
}

int main(int argc, char **argv) {
  Box box{512, std::max(8, scaled(512, argc, argv)), 100, 0.1f};
  int layer = box.nx * box.ny, cells = layer * box.nz;
  auto start = random_values<float>(cells, 250, 350);
  float *now = to_device(start), *next = to_device(start);
  dim3 block(32, 8), grid(blocks_for(box.nx, 32), blocks_for(box.ny, 8));
  for (int i = 0; i < repeats; i++) heat<<<grid, block>>>(next, now, box);

  return verdict(next, cells, 1e-5, [&](int i) {
    double value = start[i];
    if ((i + 1) % box.nx < 2 || (i / box.nx + 1) % box.ny < 2 || (i / layer + 1) % box.nz < 2)
      return value;
    for (int step : {-layer, -box.nx, -1, 1, box.nx, layer})
      value += box.rate * (start[i + step] - start[i]);
    return value;
  });
}
