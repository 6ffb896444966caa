// The gravitational potential at each of many bodies, summed over all pairs.
#include "host.h"

struct Body {
  float x, y, z, mass;
};

__global__ void nbody(float *potential, const Body *bodies, int count, float softening) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  Body own = bodies[i];
  float sum = 0;
  for (int k = 0; k < count; k++) {
    float dx = bodies[k].x - own.x, dy = bodies[k].y - own.y, dz = bodies[k].z - own.z;
    sum -= bodies[k].mass / sqrtf(dx * dx + dy * dy + dz * dz + softening);
  }
  potential[i] = sum;
}

int main(int argc, char **argv) {
  int count = scaled(50000, argc, argv);
  float softening = 1e-3f;
  auto numbers = random_values<float>(4 * count, 0, 1);
  std::vector<Body> bodies;
  for (int i = 0; i < 4 * count; i += 4)
    bodies.push_back({numbers[i], numbers[i + 1], numbers[i + 2], numbers[i + 3]});
  float *potential = zeros_on_device<float>(count);
  Body *data = to_device(bodies);
  for (int i = 0; i < repeats; i++)
    nbody<<<blocks_for(count, 128), 128>>>(potential, data, count, softening);

  return verdict(potential, count, 1e-3, [&](int i) {
    double sum = 0;
    for (const Body &other : bodies) {
      double apart =
          std::hypot(other.x - bodies[i].x, other.y - bodies[i].y, other.z - bodies[i].z);
      sum -= other.mass / std::sqrt(apart * apart + softening);
    }
    return sum;
  });
}
