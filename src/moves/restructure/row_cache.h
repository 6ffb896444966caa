// A row that several loops read stays in the registers of the lanes that share it. The loops are
// unrolled, so that each trip names its register. Longer rows get the body with `Kept` at 0.
//
//   float x_kept[4];
//   for (int k = 0; k < Kept; ++k) { int c = tid + k * Team::size; if (c < n) x_kept[k] = x[c]; }
//   int k = 0;
//   for (int c = tid; (!Kept || k < Kept) && c < n; ...) sum += (Kept ? x_kept[k] : x[c]);
#pragma once

#include "moves/restructure/restructuring.h"
#include "source/accesses/strided_work.h"

namespace spillway {

class RowCache {
public:
  /// Each lane keeps `count` elements; with 0 it does nothing. Throws Refusal if no row is read
  /// twice.
  RowCache(Restructuring &kernel, const StridedWork &work, std::string team, int64_t lanes,
           int64_t count);

  /// Edits a loop, and returns the statements that go before it.
  Strings before(const Loop &loop);

private:
  struct Row {
    Polynomial first; ///< the address of a lane's first element
    std::vector<const Access *> reads;
    std::string name;
  };

  const Loop *loop_of(const Access &access) const;
  bool can_keep(const Row &row, Premises &premises) const;
  Strings filling(const Loop &loop);

  Restructuring &kernel_;
  const Accesses &accesses_;
  const StridedWork &work_;
  std::string team_;
  std::string kept_; ///< the body's parameter for how many elements a lane keeps
  int64_t count_;
  std::vector<Row> rows_;
};

} // namespace spillway
