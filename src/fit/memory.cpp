#include "fit/memory.h"

#include "machine/symbol.h"
#include "moves/candidate.h"
#include "support/cache.h"
#include "support/hash.h"
#include "support/progress.h"
#include "toolchain/compile_environment.h"

namespace spillway {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Resources, registers, scalar_registers, shared_bytes,
                                   stack_bytes, spill_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FitFigures, resources, waves, instructions, work, holds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FitEvaluation, figures, failure, excess, cost, rounds_otherwise)

namespace {

using nlohmann::json;

/// Not the kernel's code itself, which an `assert` ties to its line numbers.
std::string key_for(const FitJob &job) {
  const Budget &budget = job.budget;
  Strings parts{"choices", tool_identity("/proc/self/exe"), job.evidence.target->name,
                fmt::format("{} {} {} {} {}", budget.no_spills, budget.registers.value_or(0),
                            budget.scalar_registers.value_or(0), budget.waves.value_or(0),
                            describe(job.block_bound.value_or(Dim3{})))};
  append(parts, toolchain_identity(*job.compiled.unit));
  append(parts, job.compiled.unit->flags.others);
  for (const Explanation &one : job.instances)
    append(parts, {signature_of(one.kernel.symbol), json(one.kernel.resources).dump(),
                   fmt::format("{} {} {}", one.kernel.instructions, describe(one.launch.block),
                               one.launch.dynamic_shared_bytes)});
  return join(parts, "\n");
}

} // namespace

FitMemory::FitMemory(const FitJob &fitted, bool recalls)
    : BinaryEvaluator(fitted, fitted.budget), key_(key_for(job)) {
  if (const auto entry = recalls ? load_cached(key_) : std::nullopt)
    known_ = json::from_cbor(entry->outputs.at(0));
}

/// By what it writes and not where, since any edit above the kernel moves that. The search meets
/// candidates in a fixed order, which tells apart those that write the same.
std::string FitMemory::name_of(const Schedule &schedule) {
  Strings parts;
  try {
    for (const Edit &edit : apply_schedule(job.evidence, schedule).edits)
      append(parts, {text_with_edits(job.evidence.texts(), edit.span), edit.text});
  } catch (const Refusal &) {
    parts.clear();
  }
  const std::string writes = hash_of(join(parts, "\n"));
  return fmt::format("{} {}", writes, times_met_[writes]++);
}

std::vector<FitEvaluation> FitMemory::evaluate(const std::vector<Schedule> &schedules,
                                               Effort effort) {
  std::vector<FitEvaluation> evaluations(schedules.size());
  std::vector<std::pair<size_t, std::string>> unknown;
  for (size_t i = 0; i < schedules.size(); ++i)
    if (const std::string name = name_of(schedules[i]); known_.contains(name)) {
      evaluations[i] = known_[name];
      evaluations[i].schedule = schedules[i];
      has_recalled_ = true;
    } else {
      unknown.emplace_back(i, name);
    }
  if (compiles_ == 0 && !unknown.empty())
    announce(fmt::format("spillway: searching for a way to fit {} to its budget on {}",
                         job.instances[0].kernel.name, job.evidence.target->name));
  compiles_ += static_cast<int>(unknown.size());
  std::vector<Schedule> to_build;
  to_build.reserve(unknown.size());
  for (const auto &[i, name] : unknown) to_build.push_back(schedules[i]);
  for (size_t next = 0; const FitEvaluation &built : BinaryEvaluator::evaluate(to_build, effort)) {
    const auto &[i, name] = unknown[next++];
    known_[name] = evaluations[i] = built;
  }
  return evaluations;
}

void FitMemory::save() const {
  std::string bytes;
  json::to_cbor(known_, bytes);
  if (compiles_ > 0) store_cached(key_, {bytes});
}

} // namespace spillway
