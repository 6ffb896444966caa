// Each launch but the first is enqueued from the callback of the one before.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static cl_command_queue queue;
static cl_kernel kernels[4];
static atomic_int done;

static void next(cl_event finished, cl_int status, void *data) {
  const size_t threads = 64;
  const long step = (long)data;
  cl_event event;
  if (step == 3) {
    done = 1;
    return;
  }
  clEnqueueNDRangeKernel(queue, kernels[step], 1, NULL, &threads, NULL, 0, NULL, &event);
  clSetEventCallback(event, CL_COMPLETE, next, (void *)(step + 1));
  clFlush(queue);
}

int main(void) {
  const char *source = "kernel void a(global int *v) { for (int i = 0; i < 200000; i++) atomic_inc(v); }\n"
                       "kernel void b(global int *v) { for (int i = 0; i < 200000; i++) atomic_inc(v); }\n"
                       "kernel void c(global int *v) { atomic_inc(v); }\n"
                       "kernel void d(global int *v) { atomic_inc(v); }\n";
  const char *names[] = {"a", "b", "c", "d"};
  const size_t threads = 64;
  int count = 0;
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof count, &count, NULL);
  for (int i = 0; i < 4; i++) clSetKernelArg(kernels[i] = clCreateKernel(program, names[i], NULL), 0, sizeof buffer, &buffer);
  next(NULL, CL_COMPLETE, 0);
  clEnqueueNDRangeKernel(queue, kernels[3], 1, NULL, &threads, NULL, 0, NULL, NULL); // beside the callbacks
  while (!done) usleep(1000);
  clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof count, &count, 0, NULL, NULL);
  printf("count %d\n", count);
}
