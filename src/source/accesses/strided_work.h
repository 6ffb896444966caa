// A kernel whose threads use their index for nothing but to take the trips of loops in turn, as in
// `for (i = index; i < n; i += count)`. It does the same work with any number of threads.
#pragma once

#include "source/accesses/dependences.h"
#include "source/accesses/trees.h"

namespace spillway {

enum class Among { block, grid };

struct StridedWork {
  struct Strided {
    const Loop *loop = nullptr;
    IndependentTrips trips;
  };

  std::vector<Strided> loops;
  /// The constants that stand for the block's size, and that the launch must test to be that.
  std::set<SymbolId> block_sizes;
  Premises premises;
  bool depends_on_order = false;
};

/// For blocks of so many threads in x. Throws Refusal, with the reason.
StridedWork strided_work(const Accesses &accesses, Among among, int threads, const Trees &trees);

} // namespace spillway
