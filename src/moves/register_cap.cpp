// A register cap at each occupancy step. A cap above today's count lifts the one that the compiler
// set itself: told how many registers it may have, ptxas spends them on loads in flight.
#include "moves/guard.h"

#include <fmt/format.h>
#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/MathExtras.h>

namespace spillway {
namespace {

constexpr int lowest_cap = 24; // ptxas takes no lower one

std::vector<RegisterStep> steps_of(const Subject &subject) {
  const int threads = subject.baseline.max_threads && subject.source.bound
                          ? *subject.baseline.max_threads
                          : volume(subject.main_launch().geometry.block);
  std::vector<RegisterStep> steps =
      register_steps(*subject.target, subject.baseline.usage(threads));
  // Under a third of today's registers, a kernel does little but spill.
  std::erase_if(steps, [&](const RegisterStep &step) {
    return step.registers < std::max(lowest_cap, subject.baseline.resources.registers / 3);
  });
  return steps;
}

Move cap(const Subject &subject, const RegisterStep &step) {
  const int registers = step.registers;
  const int today = subject.baseline.resources.registers;
  Move move{.kind = "register-cap",
            .slot = "registers",
            .description = fmt::format(
                "{} {} registers", today > 0 && registers >= today ? "allow" : "cap at", registers),
            .place = subject.source.name,
            .apply = [registers](Rewrite &rewrite) { rewrite.register_cap = registers; }};
  if (subject.language != Language::opencl || subject.target->vendor() != Vendor::nvidia)
    return move;
  const std::string option = fmt::format("-cl-nv-maxrregcount={}", registers);
  move.move_class = MoveClass::advice;
  move.condition = fmt::format("pass {} to clBuildProgram", option);
  move.apply = [option](Rewrite &rewrite) { rewrite.build_options.push_back(option); };
  return move;
}

Move cap_in_form(const Subject &subject, int registers, CapForm form, int threads = 0) {
  Move move = cap(subject, {registers});
  move.apply = [=](Rewrite &rewrite) {
    rewrite.register_cap = registers;
    rewrite.cap_form = form;
    rewrite.bounded_threads = threads;
  };
  return move;
}

/// `__maxnreg__` may not stand beside launch bounds, and a program may choose its block by them.
bool may_cap_by_count(const Subject &subject) {
  const auto asks_for_block = [](const auto &file) {
    return mentions(file.second, "cudaOccupancyMaxPotentialBlockSize") ||
           mentions(file.second, "cudaFuncGetAttributes");
  };
  return !subject.has_hidden_bounds() &&
         (!subject.baseline.max_threads || std::ranges::none_of(subject.texts, asks_for_block));
}

} // namespace

std::vector<Plan> propose_register_caps(const Subject &subject) {
  // Launch bounds that a macro hides cannot be edited, and `__maxnreg__` may not stand beside them.
  if (!subject.target || !subject.source.name || subject.has_hidden_bounds()) return {};
  std::vector<Plan> plans;
  for (const RegisterStep &step : steps_of(subject)) plans.push_back({cap(subject, step)});
  return plans;
}

std::vector<Plan> propose_fitted_caps(const Subject &subject) {
  constexpr size_t most_steps = 2;
  const std::optional<int> bound =
      subject.source.written_threads ? subject.baseline.max_threads : std::nullopt;
  if (subject.routines.empty() || propose_register_caps(subject).empty()) return {};
  std::vector<RegisterStep> steps = steps_of(subject);
  const int today = subject.baseline.resources.registers;
  std::erase_if(steps, [&](const RegisterStep &step) { return step.registers >= today; });
  const std::vector<Plan> relief = propose_relief(subject);
  std::vector<Plan> plans;
  for (const RegisterStep &step : llvm::reverse(llvm::ArrayRef(steps).take_back(most_steps))) {
    const Move capped = cap(subject, step);
    if (!relief.empty()) plans.push_back(combine({capped}, relief.front()));
    if (subject.language == Language::amp || subject.has_dynamic_shared) continue;
    if (!bound) continue;
    Usage usage = subject.baseline.usage(*bound);
    usage.registers = step.registers;
    const Room room{{*bound, 1, 1}, spare_shared_bytes(*subject.target, usage)};
    if (const Plan demoted = demotion(subject, {}, room, today - step.registers); !demoted.empty())
      plans.push_back(combine({capped}, demoted));
  }
  return plans;
}

std::optional<Move> cap_by_bounds(const Subject &subject, int registers,
                                  std::optional<int> threads) {
  const Target &target = *subject.target;
  if (subject.has_hidden_bounds() && !subject.for_one_build) return std::nullopt;
  // With no block known, the bound must allow each launch that works today, in any build.
  const int least = subject.baseline.max_threads.value_or(
      threads ? static_cast<int>(llvm::alignTo(*threads, target.architecture.wave_size))
      : subject.for_one_build ? largest_block(target, subject.baseline.resources.registers)
                              : max_block_threads);
  std::pair<int, int> best; // registers, and threads negated
  for (int bound = least;
       bound <= (subject.baseline.max_threads || threads ? least : max_block_threads); bound += 32)
    for (const RegisterStep &step : register_steps(target, {.block_threads = bound}))
      if (step.registers <= registers) best = std::max(best, {step.registers, -bound});
  if (best.first == 0) return std::nullopt;
  Move move = cap_in_form(subject, best.first, CapForm::by_bounds, -best.second);
  if (threads && !subject.baseline.max_threads && least < max_block_threads) {
    move.move_class = MoveClass::assumed;
    move.condition = block_condition(least);
  }
  return move;
}

std::vector<Move> cap_spellings(const Subject &subject, int registers, std::optional<int> threads) {
  const Move by_count = cap_in_form(subject, registers, CapForm::by_count);
  if (subject.language == Language::amp) return {by_count};
  std::optional<Move> by_step;
  bool at_step = false;
  if (subject.target->vendor() == Vendor::nvidia) {
    by_step = cap_by_bounds(subject, registers, threads);
    at_step = by_step && by_step->description == by_count.description &&
              (subject.baseline.max_threads || !subject.by_nvcc);
    if (!may_cap_by_count(subject)) return by_step ? std::vector{*by_step} : std::vector<Move>{};
  } else {
    for (const RegisterStep &step :
         register_steps(*subject.target, usage_of_one_wave(subject.baseline)))
      if (step.registers <= registers)
        by_step = cap_in_form(subject, step.registers, CapForm::usual);
    at_step = by_step && by_step->description == by_count.description;
  }
  if (!by_step) return {by_count};
  return at_step ? std::vector{*by_step, by_count} : std::vector{by_count, *by_step};
}

Move scalar_register_cap(const Subject &subject, int registers) {
  return {.kind = "register-cap",
          .slot = "scalar registers",
          .description = fmt::format("cap at {} SGPRs", registers),
          .place = subject.source.name,
          .apply = [registers](Rewrite &rewrite) { rewrite.scalar_register_cap = registers; }};
}

} // namespace spillway
