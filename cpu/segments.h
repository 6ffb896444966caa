// Compiles one thread's code for the CPU in segments: straight runs, each as a loop over the lanes
// that have come to it. A thread's values live in its frame between segments, so it can wait at
// any boundary and needs no stack of its own.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

namespace llvm {
class Function;
class LLVMContext;
class Module;
} // namespace llvm

namespace spillway::cpu {

/// A bit for each lane of a wave.
using LaneMask = uint64_t;

/// The head of each frame. The code gets a pointer to it.
struct Thread {
  std::array<uint32_t, 3> index;
  std::array<uint32_t, 3> group;
  uint32_t lane;
  uint32_t number;                  ///< within its group
  std::array<uint64_t, 4> operands; ///< what it brings to a meeting
  std::array<uint64_t, 2> results;  ///< and what it takes away
  void *host;
};

/// `void (i32)`. The call is removed, and its number noted in the segment.
constexpr const char *mark_function = "cpu.mark";
/// `void (i32)`. The segment ends here, and its lanes meet: at a barrier, say, or for a vote.
constexpr const char *meet_function = "cpu.meet";

struct Segment {
  /// Returns the lanes that go on to `taken`. The others go to `next`.
  LaneMask (*run)(void *frames, LaneMask active) = nullptr;
  int taken = -1;
  int next = -1; ///< -1 where the thread ends
  int meeting = -1;
  std::vector<int> marks;
};

class CompiledCode {
public:
  /// `code` is `void (Thread *)`, with every call of the module's own functions inlined.
  CompiledCode(std::unique_ptr<llvm::LLVMContext> context, std::unique_ptr<llvm::Module> module,
               llvm::Function &code);
  ~CompiledCode();

  /// Each comes before all that it leads to, loops apart, and a loop before what follows it.
  std::vector<Segment> segments;
  size_t frame_bytes = sizeof(Thread);

private:
  struct Jit;
  std::unique_ptr<Jit> jit_;
};

} // namespace spillway::cpu
