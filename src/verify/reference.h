#pragma once

#include "verify/compare.h"
#include "verify/printed.h"

#include <deque>

namespace spillway {

/// The original's runs on one input, and how far they lie from one another.
class Reference {
public:
  /// Runs the original once. `allowance` is what is known of it from other inputs.
  Reference(Workspace &workspace, const VerifyOptions &options, RunRequest request,
            Allowance allowance);

  const Run &first() const { return runs_.front(); }
  const RunRequest &request() const { return request_; }
  const Allowance &allowance() const { return allowance_; }
  /// Runs it until there are so many runs.
  void repeat(size_t count);
  /// Why some of its results cannot serve to judge by, if that is so.
  const std::string &unsteadiness() const { return unsteadiness_; }
  /// Whether even the number of its copies, or its exit status, varies.
  bool is_shapeless() const { return shapeless_; }

  SteadyOutput &printed() { return printed_; }

private:
  void learn_from(const Run &another);

  Workspace &workspace_;
  const VerifyOptions &options_;
  RunRequest request_;
  Allowance allowance_;
  std::deque<Run> runs_;
  std::string unsteadiness_;
  bool shapeless_ = false;
  SteadyOutput printed_{""};
};

} // namespace spillway
