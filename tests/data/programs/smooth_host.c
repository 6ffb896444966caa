// smooth_host RADIUS [whole | hard]: runs `smooth` from smooth.cl, or from the string SOURCE, and checks it.
// `whole` leaves the group size to the driver. `hard` adds kernels that cannot be replayed.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { n = 1 << 18 };
static float in[n], out[n];
static char text[1 << 16];
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static cl_program built(const char *first, const char *second) {
  const char *parts[] = {first, second};
  cl_program program = clCreateProgramWithSource(context, 2, parts, NULL, NULL);
  if (clBuildProgram(program, 1, &device, "-D SCALE=1 -I inc", NULL, NULL)) exit(3);
  return program;
}

static void run_once(cl_program program, const char *name, cl_mem a, cl_mem b, cl_event after) {
  const size_t size = 16;
  cl_kernel kernel = clCreateKernel(program, name, NULL);
  clSetKernelArg(kernel, 0, sizeof a, &a);
  clSetKernelArg(kernel, 1, sizeof b, &b);
  clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, after != NULL, after ? &after : NULL, NULL);
  clReleaseKernel(kernel);
}

static void hard_cases(cl_mem buffer) {
  cl_program program = built("kernel void pictured(global int *a, read_only image2d_t b) { *a = get_image_width(b); }\n",
                             "kernel void overlapping(global int *a, global int *b) { *a = *b; }\n"
                             "kernel void held(global int *a, global int *b) { *a = 1; }\n"
                             "kernel void quoted(global int *a, global int *b) { *a = 2; }\n");
  const cl_image_format format = {CL_RGBA, CL_FLOAT};
  const cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 4, 4};
  const cl_buffer_region part = {0, 1024};
  run_once(program, "pictured", buffer, clCreateImage(context, CL_MEM_READ_ONLY, &format, &shape, NULL, NULL), NULL);
  run_once(program, "overlapping", buffer, clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &part, NULL), NULL);
  cl_event go = clCreateUserEvent(context, NULL);
  run_once(program, "held", buffer, buffer, go);
  clSetUserEventStatus(go, CL_COMPLETE);
  run_once(program, "quoted", buffer, buffer, NULL);
  clFinish(queue);
}

int main(int argc, char **argv) {
  const int radius = atoi(argv[1]), size = n;
  const char *mode = argc > 2 ? argv[2] : "";
  cl_platform_id platform;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueue(context, device, 0, NULL);
#ifdef SOURCE
  cl_program program = built("", SOURCE);
#else
  fread(text, 1, sizeof text - 1, fopen("smooth.cl", "rb"));
  cl_program program = built("typedef float real;\n", text + (text[0] == '\xEF' ? 3 : 0));
#endif
  for (int i = 0; i < n; i++) in[i] = i % 251 * 0.37f;
  cl_mem from = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR | CL_MEM_HOST_NO_ACCESS, sizeof in, in, NULL);
  cl_mem to = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof out, out, NULL);
  cl_kernel kernel = clCreateKernel(program, "smooth", NULL);
  clSetKernelArg(kernel, 0, sizeof to, &to);
  clSetKernelArg(kernel, 1, sizeof from, &from);
  clSetKernelArg(kernel, 2, sizeof size, &size);
  clSetKernelArg(kernel, 3, sizeof radius, &radius);
  const size_t half = n / 2, block = 64;
  for (int repeat = 0; repeat < 4; repeat++) {
    const size_t offset = repeat % 2 ? 0 : half;
    clEnqueueNDRangeKernel(queue, kernel, 1, &offset, &half, strcmp(mode, "whole") ? &block : NULL, 0, NULL, NULL);
  }
  clEnqueueReadBuffer(queue, to, CL_TRUE, 0, sizeof out, out, 0, NULL, NULL);
  if (!strcmp(mode, "hard")) hard_cases(to);
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int d = -radius; d <= radius; d++) sum += in[(i + d + n) % n];
    if (sum != out[i]) return puts("FAIL"), 1;
  }
  puts("PASS");
}
