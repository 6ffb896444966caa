// Edge strength of a greyscale image by the Sobel operator, repeated as in a timing loop. Changed:
// x walks the columns and y (continued in z past the grid limit) the rows, in blocks of 64 by 4;
// bit-exact. other size: 3001 2111 5 result: u8 kind: 4
#include "case.h"

#define TILE_W 64
#define TILE_H 4
#define PIXEL(r, c) img[(size_t)(r) * width + (c)]
typedef unsigned char uchar;

__global__ void sobel(const uchar *img, uchar *edges, int width, int height) {
  const int col = threadIdx.x + blockIdx.x * TILE_W;
  const int row = threadIdx.y + (blockIdx.z * gridDim.y + blockIdx.y) * TILE_H;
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

  int row_blocks = (height + TILE_H - 1) / TILE_H, layers = (row_blocks + 65534) / 65535;
  dim3 grid((width + TILE_W - 1) / TILE_W, (row_blocks + layers - 1) / layers, layers);
  for (int r = 0; r < repeats; r++)
    sobel<<<grid, dim3(TILE_W, TILE_H)>>>(d_img, d_edges, width, height);
  report(download(d_edges, pixels));
  return 0;
}
