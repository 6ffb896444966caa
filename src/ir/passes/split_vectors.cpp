// Splits vectors into their elements, as the code generator will, so that each can be evicted
// alone.
#include "ir/passes/pass.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/Transforms/Scalar/Scalarizer.h>

namespace spillway {

void split_vectors(llvm::Function &kernel) {
  llvm::FunctionAnalysisManager analyses;
  analyses.registerPass([] { return llvm::PassInstrumentationAnalysis(); });
  analyses.registerPass([] { return llvm::DominatorTreeAnalysis(); });
  analyses.registerPass([] { return llvm::TargetIRAnalysis(); });
  // From CDNA 2 on, one instruction takes a pair of floats.
  const bool packs_floats =
      kernel.getFnAttribute("target-features").getValueAsString().contains("+gfx90a-insts");
  llvm::ScalarizerPass(
      {.ScalarizeMinBits = packs_floats ? 64U : 32U, .ScalarizeVariableInsertExtract = false})
      .run(kernel, analyses);
}

} // namespace spillway
