// Shared by the files that spell a Rewrite out.
#pragma once

#include "moves/variant.h"

namespace spillway {

std::string spelling_in_kernel(const LaunchSize &size, Language language);

/// `n == 16`, or `flag`, or `(int)mode == 2`.
std::string test_for(const Parameter &parameter, const std::string &operand, int64_t value);

/// The guard as the kernel itself would test it.
Strings tests_in_kernel(const Subject &subject, const Guard &guard);

/// Joins with `&&`, breaking lines so that they stay short. Further lines start with `indent`.
std::string conjunction(const Strings &tests, const std::string &indent);

/// `wanted`, or that with a number if the source already uses the name.
std::string unused_name(const Subject &subject, const std::string &wanted);

/// The blanks before the statements of the kernel's body, and one level of them.
struct Indents {
  std::string body;
  std::string step;
};
Indents indents_of(const Subject &subject);

/// What AMD's attribute for waves looks at: registers alone.
Usage usage_of_one_wave(const Kernel &kernel);

Geometry regrouped(const Geometry &geometry, const Dim3 &block);

/// Bounds that apply only where the template parameter `flag` is set.
struct SpecialBound {
  std::string flag;
  int threads = 0;
};
/// The kernel's attributes: its caps, and the block that demotion needs.
Edits head_edits(const Subject &subject, const Rewrite &rewrite,
                 const std::optional<SpecialBound> &special = {});
Edits demotion_edits(const Subject &subject, const Rewrite &rewrite);

/// The constants of a rewrite, with the sizes that they have under `geometry`.
Guard constants_of(const Subject &subject, const Rewrite &rewrite, const Geometry &geometry);

std::optional<Variant> guard_at_launch(const Subject &subject, const Rewrite &rewrite);
std::optional<Variant> guard_in_kernel(const Subject &subject, const Rewrite &rewrite);

} // namespace spillway
