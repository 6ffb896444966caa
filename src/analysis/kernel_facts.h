// All that is worked out about one kernel's machine code, joined to its source.
#pragma once

#include "analysis/machine_loops.h"
#include "analysis/source_files.h"
#include "analysis/values.h"
#include "ir/ir_facts.h"
#include "toolchain/build.h"

namespace spillway {

/// The user's own lines that an instruction comes from: its own first, then each call that it was
/// inlined through.
using Chain = std::vector<Location>;

struct PlacedStatement {
  const Routine *routine;
  const Statement *statement;
};

struct PlacedTerm {
  const Routine *routine;
  const Statement *statement;
  const Term *term;
};

class KernelFacts {
public:
  /// `ir` is the PTX, if any, which ties NVIDIA's machine code to the facts of the IR.
  KernelFacts(const Build &built, const Kernel &studied, const Disassembly &machine,
              const Disassembly &ir, const SourceModel &model, SourceFiles &source_files);
  KernelFacts(const KernelFacts &) = delete;
  KernelFacts &operator=(const KernelFacts &) = delete;

  const Build &build;
  const Kernel &kernel;
  SourceFiles &files;
  const std::vector<Routine> &outline;
  /// The kernel and all of the user's functions that it reaches. Empty without a source.
  std::vector<const Routine *> routines;
  Code code;
  Liveness liveness;
  Values values;
  MachineLoops loops;

  const Chain &chain_of(int instruction) const { return chains_[chain_numbers_[instruction]]; }
  Chain chain_of(const Site &site) const;
  /// Its innermost line of the user's, without the column; line 0 if it has none.
  Location line_of(int instruction) const;
  /// Failing a line of the user's, that of a library's header.
  Location any_line_of(int instruction) const;
  /// The line that declares the kernel.
  Location kernel_line() const;
  bool is_reachable(int instruction) const {
    return liveness.reachable[code.block_of[instruction]];
  }
  int loop_depth(int instruction) const { return loops.depth_of(code.block_of[instruction]); }
  bool is_spill(int instruction) const;

  /// The symbol of the function that a call goes to, without the caller that ptxas puts before it.
  std::string callee_of(int instruction) const;

  /// The instructions that come from an extent, through calls too, in order.
  std::vector<int> instructions_in(const Extent &extent) const;
  /// The instructions that were made from one of the IR, in order.
  std::vector<int> instructions_from(const Site &site) const;

  std::vector<PlacedStatement> statements_at(const Location &location) const;
  /// The terms that pass `wanted` and stand at this very column; failing that, in its statement.
  std::vector<PlacedTerm> terms_at(const Location &location,
                                   const std::function<bool(const Term &)> &wanted) const;
  /// Follows a pointer or a reference that is a parameter out through the calls of `chain`.
  Root resolve(Root root, const Routine &routine, std::span<const Location> callers) const;

  /// Clang gives the column of each operator. nvcc gives a statement's first line and no more.
  bool has_exact_columns = false;
  /// The kernel is written in a system header, as Thrust's are.
  bool in_library = false;

private:
  void add_routines(int number);

  std::vector<Chain> chains_;
  std::vector<int> chain_numbers_;            ///< by instruction
  std::vector<std::vector<int>> chain_users_; ///< the instructions of each chain
  std::map<Chain, int> chain_index_;
  std::map<int, std::vector<int>> by_ptx_line_;
  mutable std::map<Location, std::vector<PlacedStatement>> statements_;
};

} // namespace spillway
