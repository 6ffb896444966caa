#pragma once

#include "verify/reference.h"
#include "verify/variation_plan.h"
#include "verify/verification.h"

namespace spillway {

/// Holds the patched program to the original on one set of arguments.
class InputCheck {
public:
  /// Runs the original. Throws InputError if it fails.
  InputCheck(Workspace &workspace, const VerifyOptions &options, const Strings &arguments);

  /// Whether two runs of the original differ by more than rounding.
  bool original_varies();
  /// On the program's own data.
  InputResult plain();
  /// After `plain`.
  InputResult varied(DataVariation::Kind kind, uint32_t seed);
  /// What `varied` will ask of both programs, unless it has nothing to vary.
  std::optional<RunRequest> request_for(DataVariation::Kind kind, uint32_t seed) const;
  /// Whether its runs are short, small, and write no file, so that several can be made at once.
  bool is_light() const;
  /// A timed run is left to itself, so it shows a wait that is missing. Its twin is the original's.
  InputResult timed(const Run &original, const Run &patched);

  const Run &original() const { return reference_.first(); }
  const Run &patched() const { return *patched_; }
  /// A request for these arguments, with the patience that the patched program gets.
  RunRequest request() const;

private:
  InputResult judge(Reference &reference, const Run &patched, InputResult result);
  InputResult &blame_fault(InputResult &result, const Run &patched, const RunFault &fault) const;
  InputResult &blame_difference(InputResult &result, const Run &original,
                                const Difference &difference) const;
  std::string buffer_text(Side side, const RunTrace &trace, int buffer, Mismatch &mismatch) const;
  std::optional<SteadyOutput::Lost> lost_line(const Run &patched);
  std::optional<std::string> why_not_comparable() const;
  std::optional<std::string> why_not_taken(const Reference &varied) const;
  bool is_ill_conditioned(const Reference &varied, const Run &patched);

  Workspace &workspace_;
  const VerifyOptions &options_;
  Reference reference_;
  std::optional<Run> patched_;
  bool rounds_otherwise_ = false;
};

} // namespace spillway
