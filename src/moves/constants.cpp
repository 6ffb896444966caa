// Arguments and launch sizes become compile-time constants, behind a guard. Each is a move
// of its own, so that those that do not pay can be left out of the guard.
#include "moves/guard.h"

#include <fmt/format.h>

namespace spillway {
namespace {

Move constant(const Subject &subject, const std::string &name, const std::string &value,
              std::function<void(Rewrite &)> apply) {
  return {.kind = "constant",
          .slot = "constants",
          .description = fmt::format("{} = {}", name, value),
          .place = subject.source.name,
          .apply = std::move(apply)};
}

/// A struct often serves many kernels, and most of its members are of no use to this one.
bool is_named(const Subject &subject, const IntegerInput &member) {
  const std::string path = member.path(subject.source);
  const std::string name = path.substr(path.rfind('.') + 1);
  return std::ranges::any_of(subject.routines, [&](const Routine &routine) {
    const std::vector<std::string_view> lines = lines_of(subject.texts.at(routine.file));
    const size_t last = std::min<size_t>(routine.extent.end.line, lines.size());
    for (size_t line = routine.extent.begin.line; line <= last; ++line)
      if (mentions(std::string(lines[line - 1]), name)) return true;
    return false;
  });
}

/// The integers, or the floats, that have one value in all of `launches`.
Plan argument_constants(const Subject &subject, std::span<const KnownLaunch> launches,
                        bool floats) {
  Plan plan;
  for (const auto &[input, value] : launches.front().integers) {
    const Parameter &parameter = subject.source.parameters.at(input.position);
    const bool shared = std::ranges::all_of(launches, [&](const KnownLaunch &launch) {
      return launch.integers.contains(input) && launch.integers.at(input) == value;
    });
    const Parameter &own = input.in(subject.source);
    if (own.is_float != floats || (own.is_open && own.builtin.empty())) continue;
    if (shared && parameter.used && (input.member < 0 || is_named(subject, input)))
      plan.push_back(
          constant(subject, parameter.name + input.path(subject.source), literal_for(own, value),
                   [input](Rewrite &rewrite) { rewrite.constant_arguments.insert(input); }));
  }
  return plan;
}

Plan size_constants(const Subject &subject, std::span<const KnownLaunch> launches) {
  Plan plan;
  for (const LaunchSize &size : subject.dependence.sizes_read) {
    const int64_t value = size.in(launches.front().geometry);
    const bool shared = std::ranges::all_of(launches, [&](const KnownLaunch &launch) {
      return launch.steady_sizes.contains(size) && size.in(launch.geometry) == value;
    });
    if (shared)
      plan.push_back(constant(subject, spelling_in_kernel(size, subject.language),
                              std::to_string(value),
                              [size](Rewrite &rewrite) { rewrite.constant_sizes.insert(size); }));
  }
  return plan;
}

} // namespace

std::vector<Plan> propose_constants(const Subject &subject) {
  if (!subject.source.parse_error.empty() || subject.launches.empty()) return {};
  std::vector<Plan> plans;
  const std::span<const KnownLaunch> all = subject.launches;
  for (const auto launches : {all, all.first(1)}) {
    const Plan arguments = argument_constants(subject, launches, false);
    const Plan sizes = size_constants(subject, launches);
    Plan both = arguments;
    append(both, sizes);
    for (const Plan &plan : {both, arguments, sizes})
      if (!plan.empty() && std::ranges::count(plans, key_of(plan), key_of) == 0)
        plans.push_back(plan);
  }
  return plans;
}

// They are apart from the rest, since folding them often changes what is fused.
std::vector<Plan> propose_float_constants(const Subject &subject) {
  if (!subject.source.parse_error.empty() || subject.launches.empty()) return {};
  Plan plan = argument_constants(subject, subject.launches, true);
  for (Move &move : plan) move.slot = "floats";
  return {plan};
}

} // namespace spillway
