// The places where a block's threads combine a value of each into one, through shared memory,
// shuffles or CUB. A tree is known by what it computes: it is run for a whole block, on sets of
// threads in place of numbers.
#pragma once

#include "source/accesses/folds.h"

namespace spillway {

/// An array in shared memory with an element for each thread. Outside its trees, a thread touches
/// only its own element, and reads the result in the first.
struct TreeArray {
  Polynomial origin;
  clang::QualType type;

  Polynomial own_element(const Accesses &accesses) const;
};

struct Tree {
  struct Value {
    int array = -1; ///< -1 for a call's argument
    Fold fold;
    clang::QualType type;
    std::vector<const Access *> inputs;         ///< the writes to its array since the last tree
    std::vector<const clang::VarDecl *> copies; ///< that have the result in the first thread
  };

  AccessRange accesses;
  std::vector<Value> values;
  /// Statements of the kernel that follow one another, or else a call that returns the result.
  std::vector<const clang::Stmt *> statements;
  const clang::CallExpr *call = nullptr;
  const clang::Expr *argument = nullptr;
  Polynomial input;
  SymbolId result = -1;
};

struct Trees {
  std::vector<Tree> all;
  std::vector<TreeArray> arrays;
  std::set<SymbolId> storages;  ///< that nothing else uses
  std::set<SymbolId> constants; ///< whose values in this build they were run with

  bool holds(size_t position) const;
  /// The array whose first or own element an address is; -1 if there is none.
  int array_at(const Accesses &accesses, const Polynomial &address) const;
};

/// For a block of so many threads in x. Throws Refusal if threads exchange values in another way.
const Trees &trees_of(const Accesses &accesses, int threads);

/// It holds for the thread 0, and for no other in a block of any size.
bool picks_first_thread(const Symbols &symbols, const Polynomial &condition);
bool only_first_thread_reaches(const Accesses &accesses, int scope);

} // namespace spillway
