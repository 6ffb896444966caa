// What can be told only once a kernel's calls are known.
#include "amp/compiler/back_end.h"
#include "amp/compiler/loop_analyses.h"
#include "cpu/barriers.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>

namespace spillway::amp {
namespace {

using namespace llvm;

/// NVIDIA's limits, which are the lower: static shared memory, and parameters since CUDA 12.1.
constexpr uint64_t most_tile_static_bytes = 49152;
constexpr int64_t most_parameter_bytes = 32764;
/// About what an instruction cache holds, and where ptxas starts to take seconds.
constexpr uint64_t most_unrolled_instructions = 8192;

DebugLoc first_place_in(const Function &code) {
  for (const Instruction &one : instructions(code))
    if (one.getDebugLoc()) return one.getDebugLoc();
  return {};
}

bool is_supplied(const Function &function) {
  return function.isIntrinsic() || function.getName().starts_with("spillway_amp_") ||
         function.getName().starts_with("amp.");
}

class Unrolling : LoopAnalyses {
public:
  using LoopAnalyses::LoopAnalyses;

  void check() {
    for (const Loop *loop : loops) size_of(*loop);
  }

private:
  uint64_t copies_of(const Loop &loop) {
    const auto *taken = dyn_cast<SCEVConstant>(evolution.getBackedgeTakenCount(&loop));
    const uint64_t trips = taken == nullptr ? 0
                                            : taken->getAPInt().getLimitedValue(UINT32_MAX) +
                                                  (loop.isRotatedForm() ? 1 : 0);
    if (const auto count = getOptionalIntLoopAttribute(&loop, "llvm.loop.unroll.count"))
      return trips == 0 ? *count : std::min<uint64_t>(*count, trips);
    const bool whole = getBooleanLoopAttribute(&loop, "llvm.loop.unroll.enable") ||
                       getBooleanLoopAttribute(&loop, "llvm.loop.unroll.full");
    return whole ? std::max<uint64_t>(trips, 1) : 1;
  }

  /// After a warning it counts as small, so that the loops around it are not blamed too.
  uint64_t size_of(const Loop &loop) {
    uint64_t body = 0;
    for (const BasicBlock *block : loop.blocks())
      if (loops.getLoopFor(block) == &loop)
        body += count_if(*block, [](const Instruction &one) {
          return !isa<PHINode, CastInst, GetElementPtrInst, BranchInst>(one);
        });
    for (const Loop *inner : loop) body += size_of(*inner);
    const uint64_t copies = copies_of(loop);
    if (copies == 1 || body * copies <= most_unrolled_instructions) return body * copies;
    diagnose(loop.getStartLoc(), warning,
             formatv("unrolling this loop {0} times asks for about {1} instructions, which is slow "
                     "to build and to run; give `#pragma unroll` a small factor",
                     copies, body * copies));
    return 0;
  }
};

} // namespace

void diagnose(const DebugLoc &where, Severity severity, const Twine &message) {
  static StringSet<> said; // several kernels can come from one lambda
  std::string text;
  raw_string_ostream out(text);
  if (where)
    out << where->getFilename() << ':' << where.getLine() << ':' << std::max(where.getCol(), 1U)
        << ": ";
  out << (severity == warning ? "warning: " : "error: ") << message << '\n';
  if (said.insert(text).second) errs() << text;
  if (severity == error) std::_Exit(1);
}

void check_calls(Module &module) {
  for (Function &function : module)
    for (const CallBase *call : cpu::all_of_kind<CallBase>(function)) {
      const Function *callee = call->getCalledFunction();
      if (callee == nullptr)
        diagnose(call->getDebugLoc(), error,
                 "a kernel cannot call through a pointer or a virtual function, or use assembly");
      else if (callee->isDeclaration() && !is_supplied(*callee))
        diagnose(call->getDebugLoc(), error,
                 "a kernel calls `" + demangle(callee->getName()) +
                     "`, which must be defined in this file or in a header that it includes");
    }
  for (const GlobalVariable &variable : module.globals())
    if (variable.isDeclaration())
      diagnose({}, error,
               "a kernel uses `" + demangle(variable.getName()) +
                   "`, which is in the host's memory: capture a copy of it");
  CallGraph calls(module);
  for (Function &function : module)
    if (function.hasExternalLinkage() && !function.isDeclaration())
      for (auto circle = scc_begin(calls[&function]); !circle.isAtEnd(); ++circle)
        if (const Function *member = circle->front()->getFunction();
            circle.hasCycle() && member != nullptr)
          diagnose(first_place_in(*member), error,
                   "a kernel cannot use recursion, and `" + demangle(member->getName()) +
                       "` calls itself");
}

void check_flat_kernel(const Kernel &kernel, const Options &options) {
  Function &code = *kernel.code;
  const auto check_bytes = [&](uint64_t bytes, uint64_t limit, StringRef what) {
    if (bytes > limit)
      diagnose(first_place_in(code), error,
               formatv("the kernel in {0} has {1} bytes of {2}; the limit is {3}", kernel.name,
                       bytes, what, limit));
  };
  uint64_t shared = 0;
  for (const GlobalVariable *variable : shared_variables(code))
    shared += code.getDataLayout().getTypeAllocSize(variable->getValueType());
  if (shared > 0 && !kernel.is_tiled)
    diagnose(first_place_in(code), error,
             "the kernel in " + kernel.name +
                 " uses tile_static, so it must run over a tiled extent");
  check_bytes(shared, most_tile_static_bytes, "tile_static variables");
  check_bytes(kernel.parameter_bytes(), most_parameter_bytes, "captures");
  if (const auto divergent = cpu::study_barriers(code, kernel.may_return_early).divergent) {
    const auto &[barrier, branch] = *divergent;
    diagnose(
        barrier, options.allows_divergent_barriers ? warning : error,
        formatv("some threads of a tile may go round this barrier: the branch{0} depends on "
                "the thread. Move the barrier out of it, or have those threads return",
                branch && branch.getLine() != 0 ? " on line " + utostr(branch.getLine()) : ""));
  }
  if (!options.is_silent) Unrolling(code).check();
}

} // namespace spillway::amp
