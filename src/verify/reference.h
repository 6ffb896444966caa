#pragma once

#include "verify/compare.h"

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

  /// Takes the printed lines of one more run.
  void note_printed(const std::string &printed);
  /// A line that the original prints every time and `printed` lacks, and the line that is most like
  /// it there. Lines about time do not count. Unless `exact`, numbers need only be near.
  std::optional<std::pair<std::string, std::string>> lost_line(const std::string &printed,
                                                               bool exact) const;

private:
  void learn_from(const Run &another);

  Workspace &workspace_;
  const VerifyOptions &options_;
  RunRequest request_;
  Allowance allowance_;
  std::deque<Run> runs_;
  std::string unsteadiness_;
  bool shapeless_ = false;
  Strings steady_lines_;
};

} // namespace spillway
