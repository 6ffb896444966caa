// The assignment step of k-means: each point's squared distance from the nearest centre.
#include "host.h"

__global__ void nearest_centre(float *distances, const float *points, const float *centres,
                               int count, int clusters, int features) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  float nearest = INFINITY;
  for (int c = 0; c < clusters; c++) {
    float sum = 0;
    for (int f = 0; f < features; f++) {
      float apart = points[i * features + f] - centres[c * features + f];
      sum += apart * apart;
    }
    if (sum < nearest) nearest = sum;
  }
  distances[i] = nearest;
}

int main(int argc, char **argv) {
  int count = scaled(1000000, argc, argv), clusters = 40, features = 12;
  auto points = random_values<float>(count * features, 0, 1);
  auto centres = random_values<float>(clusters * features, 0, 1);
  float *out = zeros_on_device<float>(count), *many = to_device(points), *few = to_device(centres);
  for (int i = 0; i < repeats; i++)
    nearest_centre<<<blocks_for(count, 256), 256>>>(out, many, few, count, clusters, features);

  return verdict(out, count, 1e-5, [&](int i) {
    std::vector<double> sums(clusters);
    for (int k = 0; k < clusters * features; k++)
      sums[k / features] += std::pow(points[i * features + k % features] - centres[k], 2);
    return *std::min_element(sums.begin(), sums.end());
  });
}
