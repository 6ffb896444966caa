// Shared by the files that spell a Rewrite out.
#pragma once

#include "moves/variant.h"
#include "source/tokens.h"

namespace spillway {

/// A block of this many threads can be launched whatever registers a kernel takes.
constexpr int always_launchable = 256;

std::string spelling_in_kernel(const LaunchSize &size, Language language);

std::string literal_for(const Parameter &parameter, int64_t value);

/// `n == 16`, or `flag`, or `(int)mode == 2`. These test the parameters, so they see the values
/// that the kernel gets, however a launch spells them.
Strings value_tests(const Subject &subject, const Guard &guard);
/// What `value_tests` call, if anything, to follow a function.
std::string value_test_definition(const Subject &subject, const Guard &guard);
/// As the kernel itself would make them.
Strings size_tests(const Subject &subject, const Guard &guard);
Strings alignment_tests(const Subject &subject, const Guard &guard);
/// Statements that tell the compiler what `alignment_tests` found.
Strings alignment_hints(const Subject &subject, const Guard &guard);
/// That the kernel's pointers are into different allocations.
std::string apart_test(const Subject &subject);

/// Joins with `&&`, breaking lines so that they stay short. Further lines start with `indent`.
std::string conjunction(const Strings &tests, const std::string &indent);

/// The blanks before the kernel, those before the statements of its body, and one level of them.
struct Indents {
  std::string outer;
  std::string body;
  std::string step;
};
Indents indents_of(const Subject &subject);

/// Makes an inline function of the kernel's definition, with the name that `body_name` gives.
Edits body_as_function(const Subject &subject);
std::string body_name(const Subject &subject);
/// The kernel's `template <...>` and the start of the next line, or nothing.
std::string template_line(const Subject &subject);
/// A copy of the kernel's definition up to its body, from its budget on, with those of `edits` that
/// lie there.
std::string kernel_head(const Subject &subject, const Edits &edits);
/// `name<T, N>`, with the kernel's template parameters.
std::string instance_of(const Subject &subject, const std::string &name);
Strings parameter_names(const Subject &subject);

/// What AMD's attribute for waves looks at: registers alone.
Usage usage_of_one_wave(const Kernel &kernel);

Geometry regrouped(const Geometry &geometry, const Dim3 &block);

struct Attributes {
  Edits edits;
  Edits macros; ///< the definitions that they need
};
/// The kernel's caps, and the block that demotion needs. `guarded_threads` is the largest block
/// that a guard lets through.
Attributes attributes_for(const Subject &subject, const Rewrite &rewrite,
                          std::optional<int> guarded_threads = {});
/// Keeps the kernel to the registers with which its largest block can be launched today.
Attributes attributes_for_large_blocks(const Subject &subject);
/// Holds in the device's pass for the NVIDIA target.
std::string architecture_test(const Subject &subject);

Edits demotion_edits(const Subject &subject, const Rewrite &rewrite);
/// The lines that open a body which lets ptxas spill to shared memory, each after a line end.
std::string shared_spilling_text(const Subject &subject);

/// The statements of a body for `rewrite.elements`, each after a line end. Nothing if the other
/// moves' edits do not carry over to it.
std::optional<std::string> elements_text(const Subject &subject, const Rewrite &rewrite);

/// The constants of a rewrite, with the sizes that they have under `geometry`.
Guard constants_of(const Subject &subject, const Rewrite &rewrite, const Geometry &geometry);

/// What becomes of the general kernel's registers, which an edit of the body may raise.
enum class General { as_compiled, fits_large_blocks };
std::optional<Variant> guard_at_launch(const Subject &subject, const Rewrite &rewrite,
                                       General general);
std::optional<Variant> guard_in_kernel(const Subject &subject, const Rewrite &rewrite);

} // namespace spillway
