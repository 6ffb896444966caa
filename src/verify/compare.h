// Compares what two runs got back from the device, and the files that they wrote.
#pragma once

#include "verify/workspace.h"

namespace spillway {

/// A buffer of the original's by its number, or an output file by its name.
using ResultKey = std::variant<int, std::string>;

/// How far results may lie from the original's. An error is `|a - b| / max(|b|, the root mean
/// square of b)`, and infinite for anything but finite floats.
struct Allowance {
  double tolerance = 0;
  std::map<ResultKey, double> spread; ///< what the original's own runs justify
  std::set<ResultKey> unordered; ///< the original gives these values in any order, as appends do
  std::set<ResultKey> unsteady;  ///< nothing can be said of these
  /// Where the original has an infinity or a NaN, varied input has left the range it was meant for.
  bool finite_only = false;

  double of(const ResultKey &key) const;
};

struct Difference {
  ResultKey key;
  const Readback *readback = nullptr; ///< the original's; null for a file
  /// Of the first value that is too far off: an element of the buffer, or a line of a text.
  uint64_t place = 0;
  bool is_line = false;
  std::string original;
  std::string patched;
  uint64_t count = 0; ///< of such values
  uint64_t total = 0;
  double error = 0;
  bool is_reordering = false;
};

struct Differences {
  std::vector<Difference> beyond;
  /// The original's readbacks that have no counterpart, or whose bytes were too many to keep.
  std::vector<const Readback *> missing;
  bool identical = true;
  double largest_error = 0; ///< among the values that are allowed

  bool none() const { return beyond.empty() && missing.empty(); }
};

/// `other` may cut its readbacks up or join them, make them in another order, and make more.
Differences compare_runs(const Run &original, const Run &other, const Allowance &allowance,
                         const VerifyOptions &options);

/// The share of a run's floats that are infinities or NaNs.
double share_not_finite(const RunTrace &trace);

} // namespace spillway
