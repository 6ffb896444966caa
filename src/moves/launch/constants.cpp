// Arguments and launch sizes become compile-time constants, behind a guard. Each is a step of its
// own, so that those that do not pay can be left out of the guard.
//
//   k<<<grid, block>>>(v, n)      becomes      if (n == 16) k_tuned<<<grid, block>>>(v, n); ...
//                                              and in k_tuned      __builtin_assume(n == 16);
#include "moves/launch/arguments.h"

namespace spillway {
namespace {

// A large number is likely the size of the problem, which the next run changes.
constexpr int64_t largest_setting = 256;
constexpr double price_of_a_setting = 0.01;
constexpr double price_of_a_size = 0.05;

/// The integers, or the floats, that have one value in all of `launches`.
Schedule argument_constants(const Move &move, const Evidence &evidence,
                            std::span<const KnownLaunch> launches) {
  Schedule schedule;
  for (const auto &[input, value] : testable_arguments(evidence)) {
    const Parameter &parameter = input.in(evidence.source);
    const Fact fact{Fact::equals, input, value};
    if (parameter.is_float != (&move == &moves::float_constants) || !holds_for_all(fact, launches))
      continue;
    Step &step = schedule.emplace_back(step_for(
        move, evidence, fact,
        fmt::format("{} = {}", input.name(evidence.source), literal_for(parameter, value))));
    step.pins = true;
    step.price = parameter.is_float || std::abs(value) <= largest_setting ? price_of_a_setting
                                                                          : price_of_a_size;
  }
  return schedule;
}

Schedule size_constants(const Move &move, const Evidence &evidence,
                        std::span<const KnownLaunch> launches) {
  Schedule schedule;
  for (const LaunchSize &size : evidence.dependence.sizes_read) {
    const int64_t value = size.in(launches.front().geometry);
    const bool of_block = size.kind == LaunchSize::block;
    const bool shared = std::ranges::all_of(launches, [&](const KnownLaunch &launch) {
      return launch.steady_sizes.contains(size) && size.in(launch.geometry) == value;
    });
    if (!shared || of_block != (&move == &moves::block_constants)) continue;
    require_movable_body(evidence.source);
    const bool pins = !of_block || !evidence.block_is_fixed();
    schedule.push_back({.move = &move,
                        .anchor = *evidence.source.name,
                        .parameters = {size.kind, size.dimension},
                        .description = fmt::format("{} = {}", evidence.dialect().size(size), value),
                        .pins = pins,
                        .price = pins ? price_of_a_size : Step::usual_price});
  }
  return schedule;
}

Proposals propose_for(const Move &move, const Evidence &evidence) {
  Proposals proposals;
  if (!evidence.source.parse_error.empty() || evidence.launches.empty()) return proposals;
  const std::span<const KnownLaunch> all = evidence.launches;
  for (const auto launches : {all, all.first(1)}) {
    const Schedule sizes =
        &move == &moves::float_constants ? Schedule{} : size_constants(move, evidence, launches);
    const Schedule arguments = &move == &moves::block_constants
                                   ? Schedule{}
                                   : argument_constants(move, evidence, launches);
    Schedule both = arguments;
    append(both, sizes);
    Schedule settings = both;
    std::erase_if(settings, [](const Step &step) { return step.price >= price_of_a_size; });
    for (const Schedule &schedule : {both, settings, arguments}) proposals.add(schedule);
  }
  return proposals;
}

void apply(Draft &draft, Steps steps) {
  for (const Step &step : steps)
    if (step.parameters.size() == 2)
      draft.request.constant_sizes.insert({static_cast<LaunchSize::Kind>(step.parameters[0]),
                                           static_cast<int>(step.parameters[1])});
    else
      request_facts(draft, {&step, 1});
}

template <const Move &move> constexpr Move constant(std::string_view name, std::string_view needs) {
  return {.name = name,
          .kind = "constant",
          .needs = needs,
          .phase = Phase::launch,
          .states_facts = true,
          .propose = [](const Evidence &evidence) { return propose_for(move, evidence); },
          .apply = apply};
}

} // namespace

const Move moves::constants =
    constant<moves::constants>("constants", "integer argument that keeps its value");
// They are apart from the rest, since folding them often changes what is fused.
const Move moves::float_constants =
    constant<moves::float_constants>("float-constants", "float argument that keeps its value");
const Move moves::block_constants =
    constant<moves::block_constants>("block-constants", "use of a block size that keeps its value");

} // namespace spillway
