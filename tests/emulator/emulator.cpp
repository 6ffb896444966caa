// Runs the GPU's own LLVM IR of `sample(out, in, threads, trips)` on the CPU, after `emulate` has
// linked the two. Each thread is a fiber, and all of a block reach a barrier before any goes on.
//
//   program INPUT OUTPUT [BLOCK_Y]
#include "launch.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <fstream>
#include <map>
#include <string>
#include <ucontext.h>
#include <utility>
#include <vector>

extern "C" void sample(float *out, const float *in, int threads, int trips);

namespace emulator {
namespace {

constexpr int most_threads = 256;

struct Thread {
  ucontext_t context;
  bool done;
  std::map<void *, size_t> lane_reads; ///< by the place that reads
  // Like shared memory, a stack has to lie where 32 bits can point.
  alignas(64) std::array<char, 1 << 17> stack;
};

std::array<Thread, most_threads> fibers;
ucontext_t scheduler;
alignas(64) std::array<float, floats> in, out;
std::array<int, 3> block_size{block_x, block_y, 1};
int block = 0;
int thread = 0;
std::map<void *, std::vector<uint64_t>> first_lane;

void run_thread() {
  sample(out.data(), in.data(), threads, trips);
  fibers.at(thread).done = true;
}

void run_block() {
  const int count = block_size[0] * block_size[1];
  first_lane.clear();
  for (int i = 0; i < count; ++i) {
    Thread &fiber = fibers.at(i);
    getcontext(&fiber.context);
    fiber.context.uc_stack = {.ss_sp = fiber.stack.data(), .ss_size = fiber.stack.size()};
    fiber.context.uc_link = &scheduler;
    fiber.done = false;
    fiber.lane_reads.clear();
    makecontext(&fiber.context, run_thread, 0);
  }
  for (bool running = true; std::exchange(running, false);)
    for (thread = 0; thread < count; ++thread)
      if (!fibers.at(thread).done) {
        swapcontext(&scheduler, &fibers.at(thread).context);
        running = true;
      }
}

void barrier() { swapcontext(&fibers.at(thread).context, &scheduler); }

/// The block is one wave, and its first thread to come by gives the value for all.
template <typename T, typename Bits> T read_first_lane(T value, void *place) {
  std::vector<uint64_t> &values = first_lane[place];
  const size_t visit = fibers.at(thread).lane_reads[place]++;
  if (visit == values.size()) values.push_back(std::bit_cast<Bits>(value));
  return std::bit_cast<T>(static_cast<Bits>(values[visit]));
}

/// AMD's dispatch packet and hidden arguments, in halves of words.
const uint16_t *amd_sizes(size_t at) {
  static std::map<size_t, std::array<uint16_t, 128>> records;
  auto &record = records[at];
  std::ranges::copy(block_size, record.begin() + at);
  if (at == 2) { // the grid, in threads
    record[6] = blocks * block_size[0];
    record[8] = block_size[1];
    record[10] = 1;
  } else { // in blocks, and its rank
    record[0] = blocks;
    record[2] = record[4] = 1;
    record[32] = 2;
  }
  return record.data();
}

} // namespace

#define BUILTIN(name, type, function, parameters, result)                                          \
  type function parameters asm(name);                                                              \
  type function parameters { return result; }

// NOLINTBEGIN(bugprone-macro-parentheses)
BUILTIN("amdgcn.workitem.id.x", int, amd_thread_x, (), thread % block_size[0])
BUILTIN("amdgcn.workitem.id.y", int, amd_thread_y, (), thread / block_size[0])
BUILTIN("amdgcn.workitem.id.z", int, amd_thread_z, (), 0)
BUILTIN("amdgcn.workgroup.id.x", int, amd_block_x, (), block)
BUILTIN("amdgcn.workgroup.id.y", int, amd_block_y, (), 0)
BUILTIN("amdgcn.workgroup.id.z", int, amd_block_z, (), 0)
BUILTIN("amdgcn.dispatch.ptr", const void *, amd_packet, (), amd_sizes(2))
BUILTIN("amdgcn.implicitarg.ptr", const void *, amd_hidden_arguments, (), amd_sizes(6))
BUILTIN("amdgcn.s.barrier", void, amd_barrier, (), barrier())
BUILTIN("amdgcn.wave.barrier", void, amd_wave_barrier, (), barrier())
BUILTIN("amdgcn.sched.barrier", void, amd_fence, (), void())
BUILTIN("amdgcn.readfirstlane.i32", int, first_int, (int x),
        (read_first_lane<int, uint32_t>(x, __builtin_return_address(0))))
BUILTIN("amdgcn.readfirstlane.i64", long, first_long, (long x),
        (read_first_lane<long, uint64_t>(x, __builtin_return_address(0))))
BUILTIN("amdgcn.readfirstlane.f32", float, first_float, (float x),
        (read_first_lane<float, uint32_t>(x, __builtin_return_address(0))))
BUILTIN("amdgcn.readfirstlane.f64", double, first_double, (double x),
        (read_first_lane<double, uint64_t>(x, __builtin_return_address(0))))
BUILTIN("nvvm.read.ptx.sreg.tid.x", int, nvidia_thread_x, (), thread % block_size[0])
BUILTIN("nvvm.read.ptx.sreg.tid.y", int, nvidia_thread_y, (), thread / block_size[0])
BUILTIN("nvvm.read.ptx.sreg.tid.z", int, nvidia_thread_z, (), 0)
BUILTIN("nvvm.read.ptx.sreg.ntid.x", int, nvidia_size_x, (), block_size[0])
BUILTIN("nvvm.read.ptx.sreg.ntid.y", int, nvidia_size_y, (), block_size[1])
BUILTIN("nvvm.read.ptx.sreg.ntid.z", int, nvidia_size_z, (), 1)
BUILTIN("nvvm.read.ptx.sreg.ctaid.x", int, nvidia_block_x, (), block)
BUILTIN("nvvm.d2i.lo", int, low_half, (double x), static_cast<int>(std::bit_cast<int64_t>(x)))
BUILTIN("nvvm.d2i.hi", int, high_half, (double x),
        static_cast<int>(std::bit_cast<int64_t>(x) >> 32))
BUILTIN("nvvm.barrier.cta.sync.aligned.all", void, nvidia_barrier, (), barrier())
// NOLINTEND(bugprone-macro-parentheses)

} // namespace emulator

int main(int count, char **words) {
  using namespace emulator;
  if (count > 3) block_size[1] = std::stoi(words[3]);
  std::ifstream(words[1], std::ios::binary).read(reinterpret_cast<char *>(in.data()), sizeof in);
  for (block = 0; block < blocks; ++block) run_block();
  std::ofstream(words[2], std::ios::binary).write(reinterpret_cast<char *>(out.data()), sizeof out);
}
