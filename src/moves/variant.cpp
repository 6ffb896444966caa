#include "machine/symbol.h"
#include "moves/guard.h"
#include "support/error.h"

#include <fmt/format.h>

namespace spillway {
namespace {

Variant without_guard(const Subject &subject, const Rewrite &rewrite) {
  const Attributes attributes = attributes_for(subject, rewrite);
  Variant variant{.edits = attributes.macros};
  append(variant.edits, rewrite.edits);
  append(variant.edits, attributes.edits);
  return variant;
}

bool moves_clash(const Plan &plan) {
  for (const Move &move : plan)
    for (const Move &other : plan)
      for (const std::string &name : move.retyped)
        if (&move != &other && (contains(other.names, name) ||
                                (other.kind != move.kind && contains(other.retyped, name))))
          return true;
  return false;
}

/// In the order that those at one place must stand in.
Edits all_edits(const Subject &subject, const Rewrite &rewrite) {
  Edits edits;
  for (const Edit &need : rewrite.needs)
    if (!contains(edits, need)) edits.push_back(need);
  append(edits, rewrite.statements);
  append(edits, demotion_edits(subject, rewrite));
  append(edits, rewrite.edits);
  return edits;
}

bool has_own_bounds(const Subject &subject) {
  return subject.source.bound && subject.source.bound->threads();
}

/// Told how many registers it may have, ptxas takes them, also in a build that needed fewer.
std::string assumption_of_cap(const Subject &subject, const Rewrite &rewrite) {
  if (!rewrite.register_cap || subject.language != Language::cuda || has_own_bounds(subject) ||
      !subject.reach.is_configurable || subject.for_one_build ||
      rewrite.cap_form == CapForm::by_bounds)
    return "";
  const int threads = largest_block(*subject.target, *rewrite.register_cap);
  if (threads >= (subject.declared_block ? volume(*subject.declared_block) : max_block_threads))
    return "";
  return fmt::format("it is never launched with more than {} threads a block", threads);
}

/// For one kernel that serves every launch.
std::optional<Variant> in_place(const Subject &subject, Rewrite rewrite, bool has_constants) {
  if (const Span &body = subject.source.body; rewrite.spills_to_shared && !body.file.empty()) {
    const bool ends_line =
        !match("^.[ \t\r]*\n", std::string_view(subject.texts.at(body.file)).substr(body.begin, 80))
             .empty();
    rewrite.edits.insert(rewrite.edits.begin(),
                         {{body.file, body.begin + 1, body.begin + 1, body.line},
                          shared_spilling_text(subject) + (ends_line ? "" : "\n")});
  }
  std::optional<Variant> variant =
      has_constants ? guard_in_kernel(subject, rewrite) : without_guard(subject, rewrite);
  if (variant) variant->assumption = assumption_of_cap(subject, rewrite);
  return variant;
}

std::optional<Variant> choose_form(const Subject &subject, const Rewrite &rewrite) {
  const bool has_constants = !rewrite.constant_arguments.empty() ||
                             !rewrite.constant_sizes.empty() || !rewrite.aligned.empty();
  const bool needs_launch = (rewrite.block && !rewrite.host_sets_block) || rewrite.elements ||
                            !rewrite.restricting.empty();
  // A cap alone needs a guard only if a launch with a larger block might no longer fit.
  const bool cap_needs_guard = rewrite.register_cap && !has_own_bounds(subject);
  if (has_constants || needs_launch || cap_needs_guard)
    if (auto variant = guard_at_launch(subject, rewrite, General::as_compiled)) return variant;
  if (needs_launch) return std::nullopt;
  return in_place(subject, rewrite, has_constants);
}

std::optional<Variant> completed(const Subject &subject, const Rewrite &rewrite,
                                 std::optional<Variant> variant) {
  if (!variant || overlap(variant->edits)) return std::nullopt;
  variant->edits.insert(variant->edits.begin(), rewrite.helpers.begin(), rewrite.helpers.end());
  variant->build_options = rewrite.build_options;
  variant->register_cap = rewrite.register_cap;
  variant->spills_to_shared = rewrite.spills_to_shared;
  if (rewrite.block && !variant->geometry)
    variant->geometry = regrouped(subject.main_launch().geometry, *rewrite.block);
  return variant;
}

} // namespace

bool Guard::holds_for(const KnownLaunch &launch) const {
  return std::ranges::includes(launch.integers, integers) &&
         std::ranges::includes(launch.aligned, aligned) && (!apart || launch.buffers_apart) &&
         volume(launch.geometry.block) <= most_threads.value_or(max_block_threads) &&
         std::ranges::all_of(sizes, [&](const auto &size) {
           return launch.steady_sizes.contains(size.first) &&
                  size.first.in(launch.geometry) == size.second;
         });
}

int largest_launch(const Kernel &kernel, const std::optional<Target> &target) {
  const int declared = kernel.max_threads.value_or(max_block_threads);
  const int registers = kernel.resources.registers;
  return target && registers > 0 ? std::min(declared, largest_block(*target, registers)) : declared;
}

std::optional<Variant> realize(const Subject &subject, const Plan &plan) {
  Rewrite rewrite;
  for (const Move &move : plan) move.apply(rewrite);
  if (moves_clash(plan)) return std::nullopt;
  rewrite.edits = all_edits(subject, rewrite);
  std::optional<Variant> variant = completed(subject, rewrite, choose_form(subject, rewrite));
  if (!variant || subject.source.bound || subject.has_hidden_bounds() || rewrite.elements)
    return variant;
  if (auto other = completed(subject, rewrite,
                             guard_at_launch(subject, rewrite, General::fits_large_blocks)))
    variant->for_large_blocks = std::make_shared<const Variant>(std::move(*other));
  return variant;
}

void require_sound(const Subject &subject, const Variant &variant, const Binary &built) {
  for (const auto &[symbol, threads] : subject.needed_threads)
    if (const Kernel *kernel = built.find(symbol);
        kernel != nullptr && largest_launch(*kernel, subject.target) < threads)
      throw CompileError("{} could no longer be launched with {} threads a block", kernel->name,
                         threads);
  if (!variant.spills_to_shared) return;
  // ptxas 13.0 lays its spills out for whole warps, and reserves room for the bound's threads
  // alone.
  const std::string spills =
      variant.special.empty() ? identifier_of(subject.baseline.symbol) : variant.special;
  for (const Kernel &kernel : built.kernels)
    if (identifier_of(kernel.symbol) == spills &&
        kernel.max_threads.value_or(0) % subject.target->architecture.wave_size != 0)
      throw CompileError("ptxas spills past its shared memory when a bound is not of whole warps");
}

Guard constants_of(const Subject &subject, const Rewrite &rewrite, const Geometry &geometry) {
  Guard guard{.aligned = rewrite.aligned, .apart = !rewrite.restricting.empty()};
  for (const IntegerInput &input : rewrite.constant_arguments)
    guard.integers[input] = subject.main_launch().integers.at(input);
  for (const LaunchSize &size : rewrite.constant_sizes) guard.sizes[size] = size.in(geometry);
  return guard;
}

} // namespace spillway
