// Edge strength of a greyscale image by the Sobel operator, repeated as in a timing loop.
// other size: 3001 2111 5
// result: u8
// kind: 4
#include "case.h"

#define TILE 16
#define PIXEL(r, c) img[(size_t)(r) * width + (c)]
typedef unsigned char uchar;

__global__ void sobel(const uchar *img, uchar *edges, int width, int height) {
  const int row = threadIdx.x + blockIdx.x * TILE;
  const int col = threadIdx.y + blockIdx.y * TILE;
  if (row < height && col < width) {
    int strength = 0;
    if (row > 0 && col > 0 && row < height - 1 && col < width - 1) {
      int gx = PIXEL(row - 1, col + 1) + 2 * PIXEL(row, col + 1) + PIXEL(row + 1, col + 1) -
               PIXEL(row - 1, col - 1) - 2 * PIXEL(row, col - 1) - PIXEL(row + 1, col - 1);
      int gy = PIXEL(row + 1, col - 1) + 2 * PIXEL(row + 1, col) + PIXEL(row + 1, col + 1) -
               PIXEL(row - 1, col - 1) - 2 * PIXEL(row - 1, col) - PIXEL(row - 1, col + 1);
      strength = min((abs(gx) + abs(gy)) / 4, 255);
    }
    edges[(size_t)row * width + col] = (uchar)strength;
  }
}

int main(int argc, char **argv) {
  int width = arg(argc, argv, 1, 4096), height = arg(argc, argv, 2, 3072),
      repeats = arg(argc, argv, 3, 10);
  size_t pixels = (size_t)width * height;
  uchar *d_img = upload(random_ints<uchar>(pixels, 0, 255)), *d_edges = device_zeros<uchar>(pixels);

  for (int r = 0; r < repeats; r++)
    sobel<<<dim3((height + TILE - 1) / TILE, (width + TILE - 1) / TILE), dim3(TILE, TILE)>>>(
        d_img, d_edges, width, height);
  report(download(d_edges, pixels));
  return 0;
}
