// Runs a part of a kernel for a whole block, an access at a time. Indices are numbers, and data are
// the sets of threads whose inputs they have taken in.
#pragma once

#include "source/accesses/folds.h"

#include <llvm/ADT/BitVector.h>

namespace spillway {

class TreeRun {
public:
  struct Datum {
    std::optional<int64_t> number;
    int input = -1; ///< with no number either, it is garbage
    Fold fold;
    llvm::BitVector threads;

    bool is_complete() const { return input >= 0 && threads.all(); }
  };

  TreeRun(const Accesses &accesses, int threads)
      : accesses_(accesses), symbols_(accesses.symbols), threads_(threads), known_(threads) {}

  /// Each thread has this value, or has it in its element of an array.
  void add_input(int input, const Polynomial &value);
  void add_element(int input, const Polynomial &address);
  /// False if it does what cannot be followed.
  bool run(const AccessRange &range);
  Datum value(const Polynomial &polynomial, int thread);
  Datum contents(const Polynomial &address, int thread);

  std::set<SymbolId> constants;

private:
  Datum own(int input, int thread) const;
  static Datum combined(const Datum &a, const Datum &b, const std::optional<Fold> &fold);
  std::optional<int64_t> number(const Polynomial &polynomial, int thread);
  Datum symbol_value(SymbolId id, int thread);
  /// Nothing if the thread does not get there; else the conditions that data decide.
  std::optional<std::vector<Polynomial>> undecided(int scope, int thread);
  bool run(const AccessRange &range, int within);
  bool run_loop(const Loop &loop);
  bool read(const Access &access);
  bool write(const Access &access);
  bool shuffle(const Access &access);

  const Accesses &accesses_;
  const Symbols &symbols_;
  int threads_;
  int outer_scope_ = 0;
  std::vector<std::pair<int, Polynomial>> inputs_;
  std::map<int64_t, Datum> memory_;
  std::vector<std::map<SymbolId, Datum>> known_; ///< by thread
};

} // namespace spillway
