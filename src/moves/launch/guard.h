// Shared by the files that write a kernel's head, its guard and its launch.
#pragma once

#include "moves/candidate.h"
#include "moves/draft.h"
#include "moves/formatting.h"
#include "source/tokens.h"

namespace spillway {

/// A block of this many threads can be launched whatever registers a kernel takes.
constexpr int always_launchable = 256;

bool has_own_bounds(const Evidence &evidence);
/// Throws Refusal, with the reason, unless a patch can edit every launch.
void require_own_launches(const Evidence &evidence);
/// The same, unless there can be a guard at all.
void require_movable_body(const SourceKernel &kernel);

std::optional<Regrouping> regrouping_of(const Draft &draft);
/// All that the compiler is told, with the sizes that `geometry` has.
Guard facts_of(const LaunchRequest &request, const Geometry &geometry);

std::string literal_for(const Parameter &parameter, int64_t value);

/// A kernel's definition, and the text that is made from it.
struct KernelText {
  KernelText(const Evidence &evidence, const FileTexts &all, const SourceKernel &own)
      : dialect(evidence.dialect()), texts(all), kernel(own), format(all, own) {}

  /// `k_body`, `k_tuned`.
  std::string name_with(const std::string &suffix) const;
  /// Whether a new function with the kernel's parameters can have a variable of this name.
  bool is_free(const std::string &word) const;

  /// `n == 16`, or `flag`, or `n % 4 == 0`. These test the parameters, so they see the values that
  /// the kernel gets, however a launch spells them.
  Strings fact_tests(const Guard &guard) const;
  /// What those call, if anything, to follow a function.
  std::string fact_test_definition(const std::vector<Fact> &facts) const;
  /// As the kernel itself would make them.
  Strings size_tests(const Guard &guard) const;
  Strings alignment_tests(const Guard &guard) const;
  /// Statements that tell the compiler what `alignment_tests` found.
  Strings alignment_hints(const Guard &guard) const;

  /// What goes before the kernel's own parameters, and before those of its template.
  struct Leading {
    Strings parameters;
    std::string template_parameter;
    std::string remark; ///< on that
    Edits edits;        ///< of the kernel's own parameters
  };
  /// Makes an inline function `k_body` of the definition.
  Edits body_as_function(const char *result = "void", const Leading &leading = {}) const;
  /// The `template <...>` and the start of the next line, or nothing.
  std::string template_line(const Leading &leading) const;
  /// The declarations of the parameters, with those of `edits` that lie there.
  Strings parameters(const Edits &edits = {}) const;
  /// A copy of the definition up to its body, from its budget on.
  std::string head(const Edits &edits, const Leading &leading = {}) const;
  /// Lets a template stand beside the kernel, even within `extern "C" { }`.
  std::string with_cpp_linkage(const std::string &definition) const;
  /// `name<T, N>`, with the kernel's template parameters.
  std::string instance_of(const std::string &name, const std::string &leading = "") const;
  Strings parameter_names(Strings leading = {}) const;

  const Dialect &dialect;
  const FileTexts &texts;
  const SourceKernel &kernel;
  Formatting format;
};

/// For a kernel that `has_hidden_bounds`.
std::string why_no_cap(const Evidence &evidence);
/// Launch bounds ask for blocks an SM, from which ptxas works out the registers.
int blocks_for(const Target &target, int registers, int threads);
/// What AMD's attribute for waves looks at: registers alone.
Usage usage_of_one_wave(const Kernel &kernel);
/// Holds in the device's pass for the NVIDIA target.
std::string architecture_test(const Evidence &evidence);

/// The edits of the original head that give it the caps, and the block that demotion needs.
/// `guarded_threads` is the largest block that a guard lets through.
Edits attributes_for(Draft &draft, std::optional<int> guarded_threads = {});
/// Keeps the kernel to the registers with which its largest block can be launched today.
Edits attributes_for_large_blocks(Draft &draft);

/// The tests that pointers are into different allocations, and the definition of what they call.
Strings apart_tests(const SourceKernel &kernel, const Guard &guard);
Edits apart_definition(const Evidence &evidence);

Candidate guard_at_launch(Draft &draft, General general);
LaunchPlan guard_in_kernel(Draft &draft);
Candidate guard_lambda(Draft &draft);

} // namespace spillway
