// A register cap at each occupancy step. A cap above today's count lifts the one that the compiler
// set itself: told how many registers it may have, ptxas spends them on loads in flight.
#include "moves/guard.h"

#include <fmt/format.h>

namespace spillway {
namespace {

constexpr int lowest_cap = 24; // ptxas takes no lower one

std::vector<RegisterStep> steps_of(const Subject &subject) {
  const int threads = subject.source.bound && subject.baseline.max_threads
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

/// Launch bounds ask for blocks an SM, from which ptxas works out the registers.
int blocks_for(const Target &target, int registers, int threads) {
  const int wave = target.architecture.wave_size;
  const int waves = occupancy(target, {.registers = registers, .block_threads = threads}).waves;
  return std::max(1, waves / ((threads + wave - 1) / wave));
}

} // namespace

std::vector<Plan> propose_register_caps(const Subject &subject) {
  // Launch bounds that a macro hides cannot be edited, and `__maxnreg__` may not stand beside them.
  const bool hidden_bounds =
      subject.language == Language::cuda && subject.baseline.max_threads && !subject.source.bound;
  if (!subject.target || !subject.source.name || hidden_bounds) return {};
  std::vector<Plan> plans;
  for (const RegisterStep &step : steps_of(subject)) plans.push_back({cap(subject, step)});
  return plans;
}

Edit cap_edit(const Subject &subject, int registers, const std::optional<SpecialBound> &special) {
  const Target &target = *subject.target;
  const std::optional<OwnBound> &own = subject.source.bound;
  const Span before_name = subject.source.name->before();
  if (target.vendor() == Vendor::amd) // amdgpu_num_vgpr is at times ignored; this one holds
    return {before_name,
            fmt::format("__attribute__((amdgpu_waves_per_eu({}))) ",
                        occupancy(target, {.registers = registers, .block_threads = 64}).waves)};
  if (own && own->threads)
    return {own->span,
            fmt::format("__launch_bounds__({}, {})", *own->threads,
                        blocks_for(target, registers,
                                   subject.baseline.max_threads.value_or(max_block_threads)))};
  if (own) return {own->span, fmt::format("__maxnreg__({})", registers)};
  if (!special) return {before_name, fmt::format("__maxnreg__({}) ", registers)};
  // Bounds of 0 are no bounds, which leaves the general version as it was.
  return {before_name,
          fmt::format("__launch_bounds__({0} ? {1} : 0, {0} ? {2} : 0) ", special->flag,
                      special->threads, blocks_for(target, registers, special->threads))};
}

} // namespace spillway
