#include "harness/opencl_host.h"

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include <random>

namespace spillway {

std::vector<float> run_opencl(const std::string &source, const char *kernel, std::vector<float> in,
                              const std::vector<int> &integers, const Sizes &global,
                              const Sizes &block, Buffers buffers) {
  std::vector<float> out = buffers == Buffers::one ? in : std::vector<float>(in.size());
  const cl::Buffer out_buffer(out.begin(), out.end(), false);
  const cl::Buffer in_buffer(in.begin(), in.end(), true);
  cl::Kernel function(cl::Program(source, true), kernel);
  function.setArg(0, out_buffer);
  function.setArg(1, buffers == Buffers::one ? out_buffer : in_buffer);
  for (size_t i = 0; i < integers.size(); ++i) function.setArg(2 + i, integers[i]);
  cl::CommandQueue::getDefault().enqueueNDRangeKernel(function, cl::NullRange, {global.x, global.y},
                                                      {block.x, block.y});
  cl::copy(out_buffer, out.begin(), out.end());
  return out;
}

std::vector<float> random_floats(size_t count) {
  std::mt19937 generator(count);
  std::vector<float> values(count);
  for (float &value : values) value = std::uniform_real_distribution<float>(-1, 1)(generator);
  return values;
}

} // namespace spillway
