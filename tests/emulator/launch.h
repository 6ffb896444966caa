// The one launch that the random kernels are written for, and that the emulator makes.
#pragma once

namespace emulator {

constexpr int block_x = 16;
constexpr int block_y = 4;
constexpr int blocks = 3;
constexpr int threads = block_x * block_y * blocks;
constexpr int trips = 7;
constexpr int floats = threads * 128; ///< in each buffer

} // namespace emulator
