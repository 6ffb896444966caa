// Scales a signal by a table, squares it, and smooths it. Usage: chain [changing|failing|crash]
#include "host.h"
#include <string.h>

int main(int argc, char **argv) {
  const int n = 1 << 22, used = 64;
  float *table = calloc(n, sizeof(float));
  start("chain.cl");
  cl_mem weights = upload(table, n * sizeof(float)), level = upload(table, used * sizeof(float));
  cl_mem scaled = clCreateBuffer(context, CL_MEM_READ_WRITE, used * sizeof(float), NULL, NULL);
  cl_mem squared = clCreateBuffer(context, CL_MEM_READ_WRITE, used * sizeof(float), NULL, NULL);
  for (int step = 0; step < 100; step++) {
    if (argc > 1) table[12345] = step;
    clEnqueueWriteBuffer(queue, weights, CL_TRUE, 0, n * sizeof(float), table, 0, NULL, NULL);
    launch("scale", scaled, weights, used);
    launch("square", squared, scaled, used);
    launch("smooth", level, squared, used);
  }
  clEnqueueReadBuffer(queue, level, CL_TRUE, 0, used * sizeof(float), table, 0, NULL, NULL);
  if (argc > 1 && !strcmp(argv[1], "crash")) abort();
  if (argc > 1 && !strcmp(argv[1], "failing")) clEnqueueReadBuffer(queue, level, CL_TRUE, 0, n, table, 0, NULL, NULL);
  puts("done");
}
