// Shared by the files that spell a Rewrite out.
#pragma once

#include "moves/variant.h"
#include "source/tokens.h"

namespace spillway {

std::string spelling_in_kernel(const LaunchSize &size, Language language);

std::string literal_for(const Parameter &parameter, int64_t value);

/// `n == 16`, or `flag`, or `(int)mode == 2`.
std::string test_for(const Parameter &parameter, const std::string &operand, int64_t value);

std::string alignment_test(const std::string &pointer);
/// That the site's pointers are into different allocations.
std::string apart_test(const Subject &subject, const LaunchSite &site);

/// The guard's integers and sizes, as the kernel itself would test them.
Strings tests_in_kernel(const Subject &subject, const Guard &guard);

/// Joins with `&&`, breaking lines so that they stay short. Further lines start with `indent`.
std::string conjunction(const Strings &tests, const std::string &indent);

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

/// The kernel's body for `rewrite.elements`, to run where `flag` is set. Nothing if the other
/// moves' edits do not carry over to it.
std::optional<std::string> elements_text(const Subject &subject, const Rewrite &rewrite,
                                         const std::string &flag);

/// The constants of a rewrite, with the sizes that they have under `geometry`.
Guard constants_of(const Subject &subject, const Rewrite &rewrite, const Geometry &geometry);

std::optional<Variant> guard_at_launch(const Subject &subject, const Rewrite &rewrite);
std::optional<Variant> guard_in_kernel(const Subject &subject, const Rewrite &rewrite);

} // namespace spillway
