#pragma once

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>

namespace spillway::amp {

/// What it takes to count a loop's trips, outside a pass manager.
struct LoopAnalyses {
  explicit LoopAnalyses(llvm::Function &code)
      : names(code.getParent()->getTargetTriple()), library(names), assumptions(code),
        dominators(code), loops(dominators),
        evolution(code, library, assumptions, dominators, loops) {}

  llvm::TargetLibraryInfoImpl names;
  llvm::TargetLibraryInfo library;
  llvm::AssumptionCache assumptions;
  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::ScalarEvolution evolution;
};

} // namespace spillway::amp
