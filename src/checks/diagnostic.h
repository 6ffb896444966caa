// What a report has to say of one place, in the form that editors, SARIF and gates share.
#pragma once

#include "analysis/explanation.h"

namespace spillway {

struct Diagnostic {
  std::string check;
  Finding::Severity severity = Finding::error;
  Location place; ///< with line 0, its file is the input that held the kernel
  std::string message;
  Strings details; ///< each led by its label: "cause: ...", "help: ..."
  std::string kernel;
  std::string target;
  size_t others = 0; ///< further kernels of which the same holds
  double weight = 0; ///< as in `Finding`

  /// The message, and the kernel that it is about.
  std::string headline() const;
};
using Diagnostics = std::vector<Diagnostic>;

/// The verdict of `diff`, or of `explain --budgets`.
struct Gate {
  size_t checked = 0; ///< kernels that were compared or held to a budget
  Diagnostics failures;
  Diagnostics notes; ///< what the verdict rests on

  bool passed() const { return failures.empty(); }
};

/// A check that has no page, as those of a gate.
struct Rule {
  std::string_view name;
  std::string_view summary;
};
constexpr Rule lost_occupancy{"lost-occupancy", "A kernel runs fewer threads at once than it did"};
constexpr Rule new_spills{"new-spills", "A kernel spills more than it did"};
constexpr Rule new_stack{"new-stack", "A kernel keeps more of its values on the stack than it did"};
constexpr Rule over_budget{"over-budget", "A kernel breaks a limit that was set for it"};
constexpr Rule costly_fit{"costly-fit", "A budget is met only with far more work"};
constexpr Rule unused_budget{"unused-budget", "A budget's pattern matches no kernel"};
constexpr Rule unread_input{"unread-input", "A part of the build could not be read"};
constexpr Rule missing_target{"missing-target", "A build has no code for a target that it should"};
constexpr Rule nothing_checked{"nothing-checked", "The gate had no kernel to judge"};
constexpr Rule assumed_block{"assumed-block", "The verdict rests on an assumed block size"};

/// `display_path`, remembered: a report names a few files very often.
const std::string &shown_path(const std::string &file);
std::string place_text(const Location &place);
/// Without the file's folder.
std::string short_place_text(const Location &place);
std::string limiter_text(Limiter limiter, const Words &words);

/// `input` stands in for a place that is not known.
Diagnostic failure_of(const Rule &rule, const Explanation &one, const std::string &input,
                      std::string message, const Location &place = {});
Diagnostic failure_of(const Rule &rule, const Location &place, std::string message);
Diagnostic diagnostic_of(const Finding &finding, const std::string &kernel,
                         const std::string &target, const std::string &input);

} // namespace spillway
