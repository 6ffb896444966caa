// A box blur over an image that wraps at its edges. Its sizes are known only at run time.
//   nvcc -O3 -arch=native blur.cu -o blur && spillway tune -- ./blur
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void blur(float *out, const float *in, int width, int height, int radius) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= width * height) return;
  int x = i % width, y = i / width;
  float sum = 0;
  for (int dy = -radius; dy <= radius; dy++)
    for (int dx = -radius; dx <= radius; dx++)
      sum += in[(y + dy + height) % height * width + (x + dx + width) % width];
  out[i] = sum / ((2 * radius + 1) * (2 * radius + 1));
}

static double expected(const std::vector<float> &image, int width, int height, int radius, int i) {
  double sum = 0;
  for (int dy = -radius; dy <= radius; dy++)
    for (int dx = -radius; dx <= radius; dx++)
      sum += image[(i / width + dy + height) % height * width + (i % width + dx + width) % width];
  return sum / ((2 * radius + 1) * (2 * radius + 1));
}

int main(int argc, char **argv) {
  int width = argc > 1 ? atoi(argv[1]) : 3000;
  int height = argc > 2 ? atoi(argv[2]) : 2000;
  int radius = argc > 3 ? atoi(argv[3]) : 3;
  int pixels = width * height;
  std::vector<float> image(pixels), blurred(pixels);
  for (float &pixel : image) pixel = rand() / float(RAND_MAX);

  float *in, *out;
  cudaMalloc(&in, pixels * sizeof(float));
  cudaMalloc(&out, pixels * sizeof(float));
  cudaMemcpy(in, image.data(), pixels * sizeof(float), cudaMemcpyHostToDevice);
  for (int pass = 0; pass < 20; pass++)
    blur<<<(pixels + 255) / 256, 256>>>(out, in, width, height, radius);
  cudaError_t status = cudaMemcpy(blurred.data(), out, pixels * sizeof(float), cudaMemcpyDefault);

  bool right = status == cudaSuccess;
  for (int i = 0; right && i < pixels; i += 97)
    right = std::fabs(blurred[i] - expected(image, width, height, radius, i)) < 1e-5;
  puts(right ? "PASS" : "FAIL");
  return right ? 0 : 1;
}
