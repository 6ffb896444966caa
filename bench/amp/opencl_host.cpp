// Runs kernels.cl, from the current folder, on the first platform that has a CPU device.
#include "workloads.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <array>
#include <fstream>
#include <sstream>

namespace {

class Cpu {
public:
  Cpu() {
    std::array<cl_platform_id, 16> platforms{};
    clGetPlatformIDs(platforms.size(), platforms.data(), nullptr);
    cl_device_id device = nullptr;
    for (cl_platform_id platform : platforms)
      if (platform != nullptr && device == nullptr)
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr);
    context_ = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    queue_ = clCreateCommandQueue(context_, device, 0, nullptr);
    const std::string source = (std::ostringstream() << std::ifstream("kernels.cl").rdbuf()).str();
    const char *text = source.c_str();
    program_ = clCreateProgramWithSource(context_, 1, &text, nullptr, nullptr);
    clBuildProgram(program_, 1, &device, "", nullptr, nullptr);
  }

  /// The first buffer is the output. Any failure shows as a wrong result.
  Floats measure(const char *label, const char *name, std::vector<Floats> buffers,
                 std::array<size_t, 2> threads, std::array<size_t, 2> group) {
    cl_kernel kernel = clCreateKernel(program_, name, nullptr);
    std::vector<cl_mem> handles;
    for (Floats &values : buffers) {
      handles.push_back(clCreateBuffer(context_, CL_MEM_COPY_HOST_PTR,
                                       values.size() * sizeof(float), values.data(), nullptr));
      clSetKernelArg(kernel, handles.size() - 1, sizeof(cl_mem),
                     static_cast<void *>(&handles.back()));
    }
    time_kernel(
        label,
        [&] {
          clEnqueueNDRangeKernel(queue_, kernel, 2, nullptr, threads.data(), group.data(), 0,
                                 nullptr, nullptr);
        },
        [&] { clFinish(queue_); });
    Floats &out = buffers.front();
    clEnqueueReadBuffer(queue_, handles.front(), CL_TRUE, 0, out.size() * sizeof(float), out.data(),
                        0, nullptr, nullptr);
    return out;
  }

private:
  cl_context context_;
  cl_command_queue queue_;
  cl_program program_;
};

} // namespace

int main(int, char **arguments) {
  const Workloads work(arguments);
  const size_t side = work.side, length = work.length, bodies = work.bodies;
  Cpu cpu;
  work.check_product(cpu.measure("product", "product", {Floats(work.a.size()), work.a, work.b},
                                 {side, side}, {product_tile, product_tile}));
  work.check_sums(cpu.measure("reduction", "reduction", {Floats(length / row_tile), work.terms},
                              {length, 1}, {row_tile, 1}));
  work.check_pulls(cpu.measure("n-body", "bodies", {Floats(4 * bodies), work.positions},
                               {bodies, 1}, {row_tile, 1}));
}
