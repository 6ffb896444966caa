#include "fit/binary_evaluator.h"

#include "analysis/fusion.h"
#include "analysis/work.h"
#include "ir/llvm_listing.h"
#include "moves/candidate.h"
#include "moves/hints/register_cap.h"
#include "support/error.h"
#include "support/parallel.h"

#include <llvm/ADT/STLExtras.h>

namespace spillway {
namespace {

/// The estimated work, and then what that does not show: scratch has to be set aside for every wave
/// and crowds the cache, and so does code. Timed, nvcc's builds lost little by growing.
double cost_of(const FitFigures &figures, const Kernel &original, bool by_nvcc) {
  constexpr double for_a_stack_byte = 0.004;
  constexpr double for_any_more_stack = 0.15;
  const double for_code_growth = by_nvcc ? 0.1 : 0.4;
  // No move saves this much. nvcc has reshaped a loop, and the guess at its trips changed with it.
  constexpr double too_good = 0.85;
  const double work = by_nvcc && figures.work < too_good ? 1 / figures.work : figures.work;
  const int stack = figures.resources.stack_bytes - original.resources.stack_bytes;
  const double growth =
      static_cast<double>(figures.instructions) / std::max(1, original.instructions) - 1;
  return work + (stack > 0 ? for_any_more_stack + for_a_stack_byte * stack : 0) +
         for_code_growth * std::max(0.0, growth);
}

/// It leaves the code as it is, but for the registers that it gets.
bool is_cap_alone(const FitEvaluation &evaluation) {
  return !evaluation.passes && std::ranges::all_of(evaluation.schedule, is_cap);
}

FitEvaluation rejected(const FitEvaluation &evaluation, const std::string &reason) {
  Strings kinds;
  for (const Step &step : evaluation.schedule)
    if (const std::string kind = fmt::format("`{}`", step.move->kind);
        !is_cap(step) && !contains(kinds, kind))
      kinds.push_back(kind);
  if (evaluation.passes) kinds.emplace_back("the passes");
  return {.schedule = evaluation.schedule,
          .passes = evaluation.passes,
          .failure =
              fmt::format("a candidate with {} was rejected, since it would round otherwise: {}",
                          kinds.empty() ? "the cap alone" : join(kinds, ", "), reason),
          .rounds_otherwise = true};
}

} // namespace

int excess_over(const Budget &budget, const FitFigures &figures) {
  const Resources &used = figures.resources;
  return std::max(0, used.registers - budget.registers.value_or(INT_MAX)) +
         std::max(0, used.scalar_registers - budget.scalar_registers.value_or(INT_MAX)) +
         std::max(0, budget.waves.value_or(0) - figures.waves) +
         (budget.no_spills ? (used.spill_bytes + 3) / 4 : 0);
}

FitFigures figures_of(const Explanation &original, const Kernel &built, const Budget &budget) {
  FitFigures figures{built.resources, original.occupancy_with(built.resources).waves,
                     built.instructions, 1};
  figures.holds = excess_over(budget, figures) == 0;
  return figures;
}

double work_of(const Build &build, const SourceModel &source, const Kernel &kernel) try {
  const BuildStudy shared(build, source);
  return estimated_work(KernelStudy(shared, kernel));
} catch (const MissingTool &) {
  return kernel.instructions;
}

BuildOptions BinaryEvaluator::options_for(const Schedule &schedule) const {
  Edits edits = job.accepted;
  try {
    append_new(edits, apply_schedule(job.evidence, schedule).edits);
  } catch (const Refusal &refusal) {
    throw CompileError("these moves do not go together: {}", refusal.what());
  }
  return {.edited = apply_edits(job.compiled.source.texts, edits, LineNumbers::keep),
          .with_remarks = true,
          .low_priority = true,
          .limits = job.compiled.limits};
}

const Fusion &BinaryEvaluator::original_fusion(size_t instance) const {
  std::call_once(fusions_read_, [&] {
    for (const Explanation &one : job.instances)
      fusions_.push_back(std::make_shared<Fusion>(read_fusion(job.compiled.build, one.kernel)));
  });
  return *fusions_.at(instance);
}

void BinaryEvaluator::read_back(FitEvaluation &evaluation, const Build &build) const {
  evaluation.excess = 0;
  for (size_t i = 0; i < job.instances.size(); ++i) {
    const Explanation &original = job.instances[i];
    const Kernel *kernel = build.binary.find(original.kernel.symbol);
    if (kernel == nullptr) throw CompileError("the build has no kernel {}", original.kernel.name);
    FitFigures &figures = evaluation.figures.emplace_back(figures_of(original, *kernel, budget));
    std::string other;
    const bool checks = may_fuse(*job.compiled.unit);
    if (&build != &job.compiled.build) try {
        const BuildStudy shared(build, job.compiled.source);
        const KernelStudy study(shared, *kernel);
        figures.work = estimated_work(study) / job.work[i];
        if (checks) other = other_rounding(original_fusion(i), read_fusion(study.facts));
      } catch (const MissingTool &missing) {
        figures.work = kernel->instructions / job.work[i];
        if (checks && !is_cap_alone(evaluation))
          other = fmt::format("that cannot be ruled out: {}", missing.what());
      }
    if (!other.empty()) {
      evaluation = rejected(evaluation, other);
      return;
    }
    evaluation.excess += excess_over(budget, figures);
    evaluation.cost += cost_of(figures, original.kernel, job.evidence.by_nvcc) /
                       static_cast<double>(job.instances.size());
  }
}

std::vector<FitEvaluation> BinaryEvaluator::evaluate(const std::vector<Schedule> &schedules,
                                                     Effort) {
  std::vector<FitEvaluation> all(schedules.size());
  parallel_for(all.size(), [&](size_t i) { all[i] = with_moves(schedules[i]); });
  return all;
}

FitEvaluation BinaryEvaluator::unchanged() const {
  FitEvaluation evaluation;
  read_back(evaluation, job.compiled.build);
  return evaluation;
}

Build BinaryEvaluator::build_with(const Schedule &schedule) const {
  Build built = build(*job.compiled.unit, job.compiled.build.target, options_for(schedule));
  require_sound(job.evidence, apply_schedule(job.evidence, schedule), built.binary);
  return built;
}

FitEvaluation BinaryEvaluator::with_moves(const Schedule &schedule) const try {
  FitEvaluation evaluation{schedule};
  read_back(evaluation, build_with(schedule));
  return evaluation;
} catch (const CompileError &error) {
  return {.schedule = schedule, .failure = error.what()};
}

FitEvaluation BinaryEvaluator::found_in(const Build &built, const Schedule &schedule) const {
  require_sound(job.evidence, apply_schedule(job.evidence, schedule), built.binary);
  FitEvaluation evaluation{schedule};
  read_back(evaluation, built);
  return evaluation;
}

std::string BinaryEvaluator::ir_with(const Schedule &schedule) const {
  const std::string ir =
      llvm_ir_of(*job.compiled.unit, job.compiled.build.target, options_for(schedule));
  return job.instances.size() == 1 ? with_only_kernel(ir, job.instances[0].kernel.symbol) : ir;
}

FitEvaluation BinaryEvaluator::with_passes(const Schedule &schedule, std::string ir,
                                           const PassOptions &options) const try {
  FitEvaluation evaluation{schedule, options};
  const Build &original = job.compiled.build;
  for (const Explanation &instance : llvm::reverse(job.instances))
    evaluation.counts = run_passes(ir, instance.kernel.symbol, original.target.vendor(), options);
  if (evaluation.counts == PassCounts{}) return {schedule};
  Build built = build_from_llvm_ir(ir, *job.compiled.unit, original, job.compiled.limits);
  built.unrolling = build_with(schedule).unrolling; // from the cache
  read_back(evaluation, built);
  return evaluation;
} catch (const InputError &error) {
  return {.schedule = schedule, .failure = error.what()};
}

} // namespace spillway
