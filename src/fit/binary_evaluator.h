// Builds one kernel with moves or passes, and reads back how it stands against a budget.
#pragma once

#include "evaluate/evaluator.h"
#include "fit/fit.h"
#include "ir/passes/passes.h"

#include <mutex>

namespace spillway {

struct Fusion;

/// One definition in the source, with the instantiations that the budget is for.
struct FitJob {
  const Compiled &compiled;
  const Edits &accepted; ///< for earlier kernels
  Budget budget;
  Evidence evidence;
  std::vector<Explanation> instances; ///< as they are built today, the most registers first
  std::vector<double> work;           ///< of each
  std::optional<Dim3> block_bound;
  bool unknown_dynamic_shared = false;
  size_t other_instances = 0;
  /// It calls a function whose registers only the linker knows. The linker enforces a cap.
  bool needs_cap = false;
};

/// The jobs of the kernels that match, each with its budget. Throws InputError.
std::vector<FitJob> fit_jobs(const Compiled &compiled, const Edits &accepted,
                             const FitOptions &options);

struct FitEvaluation {
  Schedule schedule;
  std::optional<PassOptions> passes;
  PassCounts counts;
  std::vector<FitFigures> figures; ///< by instance; empty if it did not build
  std::string failure;
  int excess = INT_MAX; ///< how far it is from the budget; 0 if that holds
  double cost = 0;
  bool rounds_otherwise = false; ///< that is its failure

  bool holds() const { return excess == 0; }
};

/// How far figures are from a budget, in registers, waves and spilled words.
int excess_over(const Budget &budget, const FitFigures &figures);

FitFigures figures_of(const Explanation &original, const Kernel &built, const Budget &budget);

/// A kernel's estimated work. Without a disassembler, its instructions stand in.
double work_of(const Build &build, const SourceModel &source, const Kernel &kernel);

class BinaryEvaluator : public Evaluator<FitEvaluation> {
public:
  BinaryEvaluator(const FitJob &fitted, const Budget &wanted) : job(fitted), budget(wanted) {}

  /// On all cores. A binary tells all that it can at once, so the effort changes nothing.
  std::vector<FitEvaluation> evaluate(const std::vector<Schedule> &schedules,
                                      Effort effort) override;

  // These are safe to call from many threads.
  FitEvaluation unchanged() const;
  FitEvaluation with_moves(const Schedule &schedule) const;
  /// As `with_moves`, from a build that may hold other kernels' edits too. Throws CompileError.
  FitEvaluation found_in(const Build &built, const Schedule &schedule) const;
  /// The optimised IR of the unit with a schedule. Throws CompileError.
  std::string ir_with(const Schedule &schedule) const;
  FitEvaluation with_passes(const Schedule &schedule, std::string ir,
                            const PassOptions &options) const;
  /// Throws CompileError.
  Build build_with(const Schedule &schedule) const;

  const FitJob &job;
  const Budget &budget;

private:
  BuildOptions options_for(const Schedule &schedule) const;
  void read_back(FitEvaluation &evaluation, const Build &build) const;
  const Fusion &original_fusion(size_t instance) const;

  mutable std::once_flag fusions_read_;
  mutable std::vector<std::shared_ptr<const Fusion>> fusions_; ///< by instance
};

} // namespace spillway
