#pragma once

#include <string>
#include <vector>

namespace spillway {

struct Sizes {
  Sizes(size_t x, size_t y = 1) : x(x), y(y) {}
  size_t x, y;
};

/// With one, `out` and `in` are the same.
enum class Buffers { two, one };

/// Runs `kernel(out, in, integers...)` through OpenCL directly, as a user's host program would.
/// It shares no code with the runner. `out` starts as zeros, and is as long as `in`.
std::vector<float> run_opencl(const std::string &source, const char *kernel, std::vector<float> in,
                              const std::vector<int> &integers, const Sizes &global,
                              const Sizes &block, Buffers buffers = Buffers::two);

std::vector<float> random_floats(size_t count);

} // namespace spillway
