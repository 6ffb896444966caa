// A check looks at one kernel for one kind of trouble. Each has a file, with its page, and a line
// in the table of check.cpp. A false alarm is worse than a miss.
#pragma once

#include "analysis/unroll_trials.h"

#include <fmt/format.h>

namespace spillway {

struct OtherBuild {
  Build build;
  Disassembly machine;
};

/// All that is known of the kernel under examination.
struct Case {
  const Compiled &compiled;
  const Explanation &explanation;
  const KernelStudy &study;
  const KernelFacts &facts;
  IrFacts ir;
  std::string unoptimising_option;
  /// The compiles that a check may still start for this build, to confirm what it suspects.
  int &compiles_left;
  std::map<std::string, std::optional<OtherBuild>> &other_builds; ///< by the option that they add
  std::vector<double> work;                                       ///< estimated, by instruction
  double all_work = 1;

  /// The weight of a finding whose remedy would save the work of these instructions.
  double share_of(const std::vector<int> &instructions) const;
  /// The same where they take `times` as long as the estimate allows for.
  double share_if_slower(const std::vector<int> &instructions, double times) const;
  /// The same where occupancy could rise to so many waves.
  double share_of_occupancy(int wanted) const;
  /// The instructions that spill or reload.
  std::vector<int> spills() const;
  /// The source built with one more option. Null if that fails, or no compile is left.
  const OtherBuild *built_with(const std::string &option) const;

  /// In a small kernel, every finding is worth a line.
  bool is_large() const;
  /// It is large, and runs so many waves that more would seldom make it faster.
  bool has_waves_enough() const;

  bool amd() const { return facts.code.vendor == Vendor::amd; }
  bool shader() const { return compiled.unit && is_shader(compiled.unit->language); }
  bool amp() const { return compiled.unit && compiled.unit->language == Language::amp; }
  const char *registers() const { return words_for(explanation.target).registers; }
  const char *waves() const { return words_for(explanation.target).waves; }
  const char *wave() const { return words_for(explanation.target).wave; }

  template <typename Wanted> int count(const std::vector<int> &instructions, Wanted wanted) const {
    return std::ranges::count_if(instructions,
                                 [&](int i) { return wanted(facts.code.operations[i]); });
  }
  bool in_loop(const std::vector<int> &instructions) const {
    return std::ranges::any_of(instructions, [&](int i) { return facts.loop_depth(i) > 0; });
  }
};

using Findings = std::vector<Finding>;

struct Check {
  std::string_view name;
  std::string_view summary;
  std::string_view page; ///< Markdown
  Findings (*run)(const Case &);
  /// Whether it says anything of use about a build without optimisation.
  bool needs_optimised_code = true;
  /// Whether it is left out for code that does not name its operands.
  bool needs_operands = true;
  /// The most severe of its findings that a large kernel leaves out where they cost next to
  /// nothing.
  std::optional<Finding::Severity> negligible;
};

std::span<const Check *const> all_checks();
/// Takes any letter case. Throws InputError, with near matches.
const Check &find_check(std::string_view name);

Findings run_checks(const Case &kernel);
/// The costliest first, one of a check on a line, with its source, and without those that a comment
/// silences.
Findings tidied(Findings all, SourceFiles &files);

/// So many lines with one cause are too many to tell one by one.
constexpr size_t many_lines = 3;
/// Of findings with one cause on many lines, the first stands for all, and lists the others.
Findings told_once(const Findings &alike);

/// "a", or "a, b and c".
std::string in_a_sentence(const Strings &parts);
/// "`a`", or "`a`, `b` and `c`". A name in doubt becomes "`a` or `b`", and a phrase such as "the
/// thread's index" gets no quotes.
std::string quoted_list(Strings names);
/// The option that left a build without optimisation; empty for an optimised one.
std::string unoptimising_option(const Compiled &compiled);
/// "`a` and `b` are", or "`a` is".
std::string quoted_subject(const Strings &names);
/// Whether the same line of another instantiation passes `is_special`.
bool has_special_twin(const KernelFacts &facts, const Routine &routine,
                      const std::function<bool(const Routine &)> &is_special);
/// A reduction or a scan over the lanes of a wave.
bool is_shuffle_tree(const Case &kernel, const StudiedLoop &loop);
/// Whether a statement calls a function that brings FP64 and a stack array of its own.
bool calls_trigonometry(const Statement &statement);

} // namespace spillway
