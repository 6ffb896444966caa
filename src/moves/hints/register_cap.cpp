// A register cap at each occupancy step. A cap above today's count lifts the one that the compiler
// set itself: told how many registers it may have, ptxas spends them on loads in flight.
//
//   __global__ void k(...)      becomes      __global__ void __launch_bounds__(256, 4) k_tuned(...)
//
// launch/attributes.cpp spells it for each vendor.
#include "moves/hints/register_cap.h"

#include "moves/launch/guard.h"

#include <llvm/Support/MathExtras.h>

namespace spillway {
namespace {

constexpr int lowest_cap = 24; // ptxas takes no lower one

/// NVIDIA's OpenCL has an option for it, and no attribute.
std::string option_for(const Evidence &evidence, int64_t registers) {
  return evidence.language == Language::opencl && evidence.target->vendor() == Vendor::nvidia
             ? fmt::format("-cl-nv-maxrregcount={}", registers)
             : "";
}

Step cap_in_form(const Evidence &evidence, int registers, CapForm form, int threads = 0) {
  const int today = evidence.baseline.resources.registers;
  Step step{.move = &moves::register_cap,
            .anchor = *evidence.source.name,
            .parameters = {registers, static_cast<int>(form), threads},
            .description =
                fmt::format("{} {} registers", today > 0 && registers >= today ? "allow" : "cap at",
                            registers)};
  if (const std::string option = option_for(evidence, registers); !option.empty()) {
    step.move_class = MoveClass::advice;
    step.condition = fmt::format("pass {} to clBuildProgram", option);
  }
  return step;
}

/// `__maxnreg__` may not stand beside launch bounds, and a program may choose its block by them.
bool may_cap_by_count(const Evidence &evidence) {
  const auto asks_for_block = [](const auto &file) {
    return mentions(file.second, "cudaOccupancyMaxPotentialBlockSize") ||
           mentions(file.second, "cudaFuncGetAttributes");
  };
  return !evidence.has_hidden_bounds() && !evidence.source.is_lambda &&
         (!evidence.baseline.max_threads || std::ranges::none_of(evidence.texts(), asks_for_block));
}

Proposals propose_caps(const Evidence &evidence) {
  Proposals proposals;
  for (const RegisterStep &step : occupancy_steps(evidence))
    proposals.add({cap_step(evidence, step.registers)});
  return proposals;
}

void apply(Draft &draft, Steps steps) {
  const std::vector<int64_t> &numbers = steps.back().parameters;
  if (const std::string option = option_for(draft.evidence, numbers.at(0)); !option.empty())
    return draft.build_options.push_back(option);
  draft.request.register_cap = numbers.at(0);
  draft.request.cap_form = static_cast<CapForm>(numbers.at(1));
  draft.request.bounded_threads = static_cast<int>(numbers.at(2));
}

} // namespace

std::vector<RegisterStep> occupancy_steps(const Evidence &evidence) {
  if (!evidence.target || !evidence.source.name) return {};
  if (evidence.has_hidden_bounds()) throw Refusal("{}", why_no_cap(evidence));
  const int threads = evidence.baseline.max_threads && evidence.source.bound
                          ? *evidence.baseline.max_threads
                          : volume(evidence.main_launch().geometry.block);
  std::vector<RegisterStep> steps =
      register_steps(*evidence.target, evidence.baseline.usage(threads));
  // Under a third of today's registers, a kernel does little but spill.
  std::erase_if(steps, [&](const RegisterStep &step) {
    return step.registers < std::max(lowest_cap, evidence.baseline.resources.registers / 3);
  });
  return steps;
}

Step cap_step(const Evidence &evidence, int registers) {
  if (evidence.source.is_lambda) // it takes launch bounds alone: for any block, or for its own
    for (const std::optional<int> threads :
         {std::optional<int>(), std::optional<int>(volume(evidence.main_launch().geometry.block))})
      if (const auto step = cap_by_bounds(evidence, registers, threads);
          step && (threads || step->parameters[0] == registers))
        return *step;
  return cap_in_form(evidence, registers, CapForm::usual);
}

std::optional<Step> cap_by_bounds(const Evidence &evidence, int registers,
                                  std::optional<int> threads) {
  const Target &target = *evidence.target;
  if (evidence.has_hidden_bounds() && !evidence.for_one_build) return std::nullopt;
  // With no block known, the bound must allow each launch that works today, in any build.
  const int least = evidence.baseline.max_threads.value_or(
      threads ? static_cast<int>(llvm::alignTo(*threads, target.architecture.wave_size))
      : evidence.for_one_build ? largest_block(target, evidence.baseline.resources.registers)
                               : max_block_threads);
  std::pair<int, int> best; // registers, and threads negated
  for (int bound = least;
       bound <= (evidence.baseline.max_threads || threads ? least : max_block_threads); bound += 32)
    for (const RegisterStep &step : register_steps(target, {.block_threads = bound}))
      if (step.registers <= registers) best = std::max(best, {step.registers, -bound});
  if (best.first == 0) return std::nullopt;
  Step cap = cap_in_form(evidence, best.first, CapForm::by_bounds, -best.second);
  if (threads && !evidence.baseline.max_threads && least < max_block_threads) {
    cap.move_class = MoveClass::assumed;
    cap.condition = block_condition(least);
  }
  return cap;
}

Schedule cap_spellings(const Evidence &evidence, int registers, std::optional<int> threads) {
  const Step by_count = cap_in_form(evidence, registers, CapForm::by_count);
  if (evidence.language == Language::amp) return {by_count};
  std::optional<Step> by_step;
  bool at_step = false;
  if (!evidence.traits().caps_by_waves) {
    by_step = cap_by_bounds(evidence, registers, threads);
    at_step = by_step && by_step->parameters[0] == registers &&
              (evidence.baseline.max_threads || !evidence.by_nvcc);
    if (!may_cap_by_count(evidence)) return by_step ? std::vector{*by_step} : Schedule{};
  } else {
    for (const RegisterStep &step :
         register_steps(*evidence.target, usage_of_one_wave(evidence.baseline)))
      if (step.registers <= registers)
        by_step = cap_in_form(evidence, step.registers, CapForm::usual);
    at_step = by_step && by_step->parameters[0] == registers;
  }
  if (!by_step) return {by_count};
  return at_step ? std::vector{*by_step, by_count} : std::vector{by_count, *by_step};
}

Step scalar_cap_step(const Evidence &evidence, int registers) {
  return {.move = &moves::scalar_register_cap,
          .anchor = *evidence.source.name,
          .parameters = {registers},
          .description = fmt::format("cap at {} SGPRs", registers)};
}

std::optional<Step> bounds_step(const Evidence &evidence, int threads) {
  if (evidence.language != Language::hip || !evidence.source.name || evidence.source.is_lambda ||
      evidence.source.bound || evidence.baseline.max_threads || evidence.has_hidden_bounds() ||
      threads >= max_block_threads)
    return std::nullopt;
  return Step{.move = &moves::launch_bounds,
              .anchor = *evidence.source.name,
              .parameters = {threads},
              .description = fmt::format("launch bounds of {} threads", threads),
              .move_class = MoveClass::assumed,
              .condition = block_condition(threads)};
}

std::string block_condition(int64_t threads) {
  return fmt::format("a launch with more than {} threads a block now fails", threads);
}

const Move moves::register_cap{.name = "register-cap",
                               .needs = "occupancy step that is known for this device",
                               .phase = Phase::launch,
                               .languages = with_amp,
                               .propose = propose_caps,
                               .apply = apply};

const Move moves::launch_bounds{.name = "launch-bounds",
                                .kind = "register-cap",
                                .phase = Phase::launch,
                                .apply = [](Draft &draft, Steps steps) {
                                  draft.request.largest_block = steps.back().parameters.at(0);
                                }};

const Move moves::scalar_register_cap{.name = "scalar-register-cap",
                                      .kind = "register-cap",
                                      .phase = Phase::launch,
                                      .apply = [](Draft &draft, Steps steps) {
                                        draft.request.scalar_register_cap =
                                            steps.back().parameters.at(0);
                                      }};

} // namespace spillway
