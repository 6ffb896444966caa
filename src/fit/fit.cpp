#include "fit/fit.h"

#include "analysis/study.h"
#include "fit/memory.h"
#include "fit/search.h"
#include "fit/source.h"
#include "machine/symbol.h"
#include "moves/candidate.h"
#include "moves/hints/register_cap.h"
#include "moves/launch/guard.h"
#include "source/kernel_lambda.h"
#include "source/kernel_uses.h"
#include "support/error.h"
#include "toolchain/toolchain.h"

#include <llvm/ADT/STLExtras.h>

#include <list>

namespace spillway {
namespace {

// What the passes did is reported as steps of these, which no schedule can apply.
constexpr Move scalar_pass{.name = "scalar"};
constexpr Move recompute_pass{.name = "recompute"};
constexpr Move reload_pass{.name = "reload"};
constexpr Move demote_pass{.name = "demote"};

Schedule moves_of_passes(const PassCounts &counts) {
  Schedule steps;
  for (const auto &[pass, count, noun, wording] :
       {std::tuple{&scalar_pass, counts.scalarised, "value", "keep {} in SGPRs"},
        {&recompute_pass, counts.recomputed, "value", "recompute {}"},
        {&reload_pass, counts.reloaded, "value", "reload {}"},
        {&demote_pass, counts.demoted, "value", "keep {} in shared memory"},
        {&demote_pass, counts.demoted_arrays, "array", "keep {} in shared memory"}})
    if (count > 0)
      steps.push_back(
          {.move = pass,
           .description = "pass: " + fmt::format(fmt::runtime(wording), count_of(count, noun))});
  return steps;
}

bool takes_shared_memory(const Step &step) {
  return contains(std::array{&moves::demote, &moves::shared_spilling, &demote_pass}, step.move);
}

/// What the result relies on.
Strings conditions_of(const FitJob &job, const Fitting &fitting, const Schedule &schedule) {
  Strings conditions;
  const auto add = [&](const std::string &condition) {
    if (!condition.empty() && !contains(conditions, condition)) conditions.push_back(condition);
  };
  for (const Step &move : schedule) add(move.condition);
  add(apply_schedule(job.evidence, schedule).assumption);
  if (std::ranges::none_of(fitting.moves, takes_shared_memory)) return conditions;
  if (fitting.route == Fitting::passes && job.evidence.declared_block)
    add(block_condition(volume(*job.block_bound)));
  if (job.evidence.has_dynamic_shared)
    add(fmt::format("a launch with more than {} bytes of dynamic shared memory may now fail",
                    job.instances[0].launch.dynamic_shared_bytes));
  return conditions;
}

/// Why no value went to shared memory.
Strings notes_on_spills(const FitJob &job) {
  Strings notes;
  if (job.unknown_dynamic_shared)
    notes.emplace_back("its dynamic shared memory may need all the room; pass --shared BYTES, the "
                       "most that any launch asks for, and values can go to the rest");
  if (!job.block_bound)
    notes.emplace_back(
        job.budget.block
            ? "--block does not hold for all its launches and instantiations, so no "
              "value went to shared memory"
            : "pass --block, and values can go to shared memory in place of the stack");
  return notes;
}

/// Why a kernel got no launch bounds, or the launches that they may break.
Strings notes_on_bounds(const FitJob &job, const Fitting &fitting) {
  const SourceKernel &kernel = job.evidence.source;
  if (!job.budget.block || !job.budget.no_spills) return {};
  const int64_t threads = volume(*job.budget.block);
  const bool is_bounded = std::ranges::count(fitting.moves, &moves::launch_bounds, &Step::move) > 0;
  Strings notes;
  for (const LaunchSite &site : kernel.sites)
    if (site.most_threads > threads && !fitting.after.holds)
      notes.push_back(fmt::format("a launch has {} threads a block, more than --block names, so no "
                                  "launch bounds were added",
                                  site.most_threads));
  if (!is_bounded) return notes;
  const bool has_unread_launch =
      std::ranges::any_of(kernel.launches, [](const OwnLaunch &one) { return !one.block; }) ||
      (kernel.uses != nullptr && std::ranges::any_of(kernel.uses->others, [](const OtherUse &use) {
         return use.may_run && !use.block;
       }));
  if (has_unread_launch)
    notes.push_back(fmt::format("the block of a launch in this source could not be read; check "
                                "that it is at most {} threads",
                                threads));
  return notes;
}

Strings notes_on(const FitJob &job, const Fitting &fitting, const Schedule &schedule) {
  Strings notes = conditions_of(job, fitting, schedule);
  append(notes, notes_on_bounds(job, fitting));
  if (fitting.route != Fitting::unchanged && fitting.after.resources.spill_bytes > 0)
    append(notes, notes_on_spills(job));
  if (job.evidence.has_hidden_bounds() && !fitting.after.holds)
    notes.push_back(why_no_cap(job.evidence));
  if (job.other_instances > 0 && fitting.route != Fitting::unchanged)
    notes.push_back(
        fmt::format("the patch also reaches {} of this template, which --kernel leaves out",
                    count_of(job.other_instances, "other instantiation")));
  if (!job.evidence.source.name && !fitting.after.holds)
    notes.emplace_back("its definition cannot be edited: a macro or a library makes it");
  if (!job.evidence.unstudied.empty() && fitting.route != Fitting::unchanged)
    notes.push_back("few moves were tried, since its registers could not be traced: " +
                    job.evidence.unstudied);
  if (!job.evidence.source.parse_error.empty() && fitting.route != Fitting::unchanged)
    notes.push_back(
        fmt::format("Clang could not parse it ({}), so no move of its statements was tried",
                    job.evidence.source.parse_error));
  return notes;
}

/// Bounds make a larger launch fail, so a patch has them only on the user's word.
std::optional<std::string> offer_of_bounds(const FitJob &job, const Fitting &fitting,
                                           size_t instance) {
  int64_t threads = volume(job.instances[instance].launch.block);
  for (const LaunchSite &site : job.evidence.source.sites)
    threads = std::max(threads, site.most_threads);
  const int spills = fitting.vendor_cap.resources.spill_bytes;
  if (spills == 0 || job.budget.block || job.evidence.for_one_build ||
      threads >= max_block_threads ||
      (job.budget.registers &&
       job.budget.registers <= job.instances[instance].kernel.resources.registers))
    return std::nullopt;
  const auto bounds = bounds_step(job.evidence, threads);
  if (!bounds) return std::nullopt;
  FitJob declared = job;
  for (auto &[symbol, needed] : declared.evidence.needed_threads) needed = threads;
  const FitEvaluation bounded = BinaryEvaluator(declared, job.budget).with_moves({*bounds});
  if (bounded.figures.empty()) return std::nullopt;
  const Resources &then = bounded.figures[instance].resources;
  if (2 * then.spill_bytes > spills || excess_over(job.budget, bounded.figures[instance]) >
                                           excess_over(job.budget, fitting.vendor_cap))
    return std::nullopt;
  return fmt::format(
      "it spills because HIP allows for blocks of 1,024 threads; with `__launch_bounds__({0})` it "
      "takes {1} VGPRs and spills {2} B. "
      "If no launch has a larger block, pass --no-spills --block {0} and the patch adds that",
      threads, then.registers, then.spill_bytes);
}

class Fitter {
public:
  /// With `recalls`, earlier searches stand in for compiles.
  Fitter(const Compiled &compiled, const FitOptions &options, bool recalls)
      : options_(options), compiled_(compiled), recalls_(recalls) {}

  /// Nothing if a choice that was recalled no longer holds.
  std::optional<FitResult> run() {
    Strings symbols;
    for (const Kernel &kernel : compiled_.build.binary.kernels)
      append(symbols, {kernel.symbol, display_name(compiled_.source, kernel.symbol)});
    if (!options_.kernel_pattern.empty()) require_kernel_match(options_.kernel_pattern, symbols);
    const std::vector<FitJob> jobs = fit_jobs(compiled_, result_.edits, options_);
    require_assumed_names(jobs);
    for (const FitJob &job : jobs) options_.sweep ? sweep(job) : fit_one(job);
    result_.originals = compiled_.source.texts;
    result_.inputs = compiled_.build.inputs;
    result_.pragmas = compiled_.source.pragmas;
    result_.patch = unified_diff(result_.originals, result_.edits);
    if (!recalled_choices_hold()) return std::nullopt;
    read_back_whole_unit();
    for (const Choice &choice : choices_)
      if (choice.holds) choice.memory.save();
    return std::move(result_);
  }

private:
  struct Choice {
    Choice(const FitJob &job, bool recalls) : memory(job, recalls) {}

    FitMemory memory;
    Schedule schedule;
    bool holds = false;
  };

  Schedule declared_for(const FitJob &job) const {
    Schedule schedule;
    for (const Assumption &assumption : options_.assumptions)
      if (const auto move = assume(job.evidence, assumption)) schedule.push_back(*move);
    return schedule;
  }

  void require_assumed_names(const std::vector<FitJob> &jobs) const {
    Strings known;
    for (const FitJob &job : jobs)
      if (const auto routine = job.evidence.source.routine)
        for (const LocalValue &value : compiled_.source.outline[*routine].body.values)
          known.push_back(value.name);
    for (const Assumption &assumption : options_.assumptions)
      if (!contains(known, assumption.name))
        throw InputError("--assume: no kernel has a variable '{}'; {}", assumption.name,
                         suggest(assumption.name, known));
  }

  FitFound search(BinaryEvaluator &evaluator) const {
    const FitJob &job = evaluator.job;
    if (job.evidence.source.name)
      return search_for_fit(evaluator, declared_for(job),
                            options_.with_passes && !job.evidence.by_nvcc);
    const FitEvaluation unchanged = evaluator.unchanged();
    return {unchanged, unchanged, unchanged};
  }

  FitFound search(const FitJob &job, const Budget &budget) const {
    BinaryEvaluator evaluator(job, budget);
    return search(evaluator);
  }

  FitFound search_with_memory(const FitJob &job) {
    Choice &choice = choices_.emplace_back(job, recalls_);
    FitFound found = search(choice.memory);
    found.compiles = choice.memory.compiles();
    choice.schedule = found.best.schedule;
    choice.holds = found.best.holds();
    return found;
  }

  /// One compile tests them all.
  bool recalled_choices_hold() const try {
    return std::ranges::all_of(choices_, [&](const Choice &choice) {
      if (!choice.memory.has_recalled()) return true;
      return choice.holds && choice.memory.found_in(patched(), choice.schedule).holds();
    });
  } catch (const CompileError &) {
    return false;
  }

  Fitting fitting_of(const FitJob &job, const Budget &budget, const FitFound &found,
                     size_t instance) const {
    Fitting fitting{.budget = budget,
                    .route = found.best.passes             ? Fitting::passes
                             : found.best.schedule.empty() ? Fitting::unchanged
                                                           : Fitting::source,
                    .moves = found.best.schedule,
                    .vendor_cap = found.vendor_cap.figures[instance],
                    .patched = found.patched.figures[instance],
                    .after = found.best.figures[instance],
                    .compiles = found.compiles};
    append(fitting.moves, moves_of_passes(found.best.counts));
    fitting.notes = notes_on(job, fitting, found.best.schedule);
    if (fitting.is_costly())
      fitting.notes.insert(
          fitting.notes.begin(),
          fmt::format("it does {:.1f} times the estimated work, and is likely to be slower than "
                      "without this budget; time it before you keep it",
                      fitting.after.work));
    append(fitting.notes, found.other_roundings);
    if (!found.pass_failure.empty())
      fitting.notes.push_back(
          fmt::format("a build with the passes failed: {}", lines_of(found.pass_failure).at(0)));
    return fitting;
  }

  FittedKernel &add_kernel(const FitJob &job, size_t instance) {
    const Explanation &original = job.instances[instance];
    const std::optional<Span> &name = job.evidence.source.name;
    originals_.push_back(&original);
    return result_.kernels.emplace_back(FittedKernel{
        original.kernel, original.target, name ? Location{name->file, name->line} : Location{},
        original.launch, figures_of(original, original.kernel, job.budget)});
  }

  void fit_one(const FitJob &job) {
    const FitFound found =
        options_.for_one_build ? search_with_memory(job) : search(job, job.budget);
    if (job.needs_cap && found.best.holds() && found.best.schedule.empty())
      throw InputError("{} calls a function that is linked later, and takes no cap that would make "
                       "the linker keep its budget",
                       job.instances[0].kernel.name);
    for (size_t i = 0; i < job.instances.size(); ++i) {
      Fitting &fitting = add_kernel(job, i).fitting = fitting_of(job, job.budget, found, i);
      if (const auto offer = offer_of_bounds(job, fitting, i)) fitting.notes.push_back(*offer);
      if (!fitting.after.holds)
        fitting.in_the_way =
            peak_of(BinaryEvaluator(job, job.budget).build_with(found.best.schedule),
                    job.instances[i].kernel);
      if (found.best.passes) passes_[job.instances[i].kernel.symbol] = *found.best.passes;
    }
    // The passes start from a source without the demotion that the patch may have.
    append_new(edits_for_passes_, apply_schedule(job.evidence, found.best.schedule).edits);
    append_new(result_.edits, apply_schedule(job.evidence, found.patched.schedule).edits);
  }

  void sweep(const FitJob &job) {
    const size_t first = result_.kernels.size();
    for (size_t i = 0; i < job.instances.size(); ++i) {
      FittedKernel &kernel = add_kernel(job, i);
      kernel.fitting = {
          .vendor_cap = kernel.before, .patched = kernel.before, .after = kernel.before};
    }
    const Explanation &original = job.instances[0];
    Usage usage =
        original.kernel.usage(volume(original.launch.block), original.launch.dynamic_shared_bytes);
    usage.scalar_registers = 0;
    for (const std::vector<RegisterStep> steps = register_steps(original.target, usage);
         const RegisterStep &step : llvm::reverse(steps)) {
      if (step.registers >= original.kernel.resources.registers) continue;
      const Budget budget{.registers = step.registers,
                          .scalar_registers = job.budget.scalar_registers,
                          .waves = step.waves,
                          .block = job.budget.block};
      const FitFound found = search(job, budget);
      for (size_t i = 0; i < job.instances.size(); ++i)
        result_.kernels[first + i].sweep.push_back(fitting_of(job, budget, found, i));
    }
  }

  std::optional<Snapshot> peak_of(const Build &built, const Kernel &original) const try {
    const BuildStudy shared(built, compiled_.source);
    const KernelStudy study(shared, *built.binary.find(original.symbol));
    const auto peak = study.pressure.peak();
    return peak ? std::optional(study.pressure.snapshot(*peak, study.namer)) : std::nullopt;
  } catch (const MissingTool &) {
    return std::nullopt;
  }

  /// `cc` keeps the line numbers, and its build is then the last candidate's, which is cached.
  BuildOptions options_with(const Edits &edits) const {
    return {.edited = apply_edits(result_.originals, edits,
                                  options_.for_one_build ? LineNumbers::keep : LineNumbers::shift),
            .with_remarks = options_.for_one_build,
            .limits = options_.limits};
  }

  /// The unit with all the edits, once they are chosen.
  const Build &patched() const {
    if (result_.edits.empty()) return compiled_.build;
    if (!patched_)
      patched_ = build(*compiled_.unit, compiled_.build.target, options_with(result_.edits));
    return *patched_;
  }

  /// What is reported is the patch as it will be built, and the binary as it is written.
  void read_back_whole_unit() {
    const Unit &unit = *compiled_.unit;
    const Target &target = compiled_.build.target;
    Build fitted = patched();
    if (!passes_.empty()) {
      std::string ir = llvm_ir_of(unit, target, options_with(edits_for_passes_));
      for (const auto &[symbol, options] : passes_)
        run_passes(ir, symbol, target.vendor(), options);
      fitted = build_from_llvm_ir(ir, unit, compiled_.build, options_.limits);
    }
    for (const auto [kernel, original] : llvm::zip(result_.kernels, originals_))
      for (const auto &[figures, built] :
           {std::pair{&kernel.fitting.patched, &patched()}, {&kernel.fitting.after, &fitted}}) {
        const double work = figures->work;
        *figures = figures_of(*original, *built->binary.find(original->kernel.symbol),
                              kernel.fitting.budget);
        figures->work = work;
      }
    result_.binary = std::move(fitted.bytes);
  }

  const FitOptions &options_;
  const Compiled &compiled_;
  bool recalls_;
  FitResult result_;
  std::list<Choice> choices_;
  mutable std::optional<Build> patched_;
  std::vector<const Explanation *> originals_; ///< one for each kernel of the result
  Edits edits_for_passes_;
  std::map<std::string, PassOptions> passes_; ///< by symbol
};

} // namespace

bool FitResult::met() const {
  return std::ranges::all_of(kernels,
                             [](const FittedKernel &kernel) { return kernel.fitting.after.holds; });
}

FitResult fit(const Unit &unit, const Target &target, const FitOptions &options) {
  const std::string_view no_budgets = toolchain_for(unit, target).no_budgets;
  const bool has_widths = target.architecture.narrowest_simd > 0;
  if (options.simd_width && !has_widths)
    throw InputError("--simd is for Intel GPUs, such as dg2, and {} is none", target.name);
  if (has_widths && (options.simd_width || options.sweep) && options.budget.empty())
    return fit_simd_width(unit, target, options);
  if (!no_budgets.empty())
    throw InputError("{} cannot be fitted to a budget for {}: {}", display_path(unit.source),
                     target.name, no_budgets);
  const Compiled compiled = compile_for_fit(unit, target, options);
  if (auto result = Fitter(compiled, options, true).run()) return std::move(*result);
  return Fitter(compiled, options, false).run().value();
}

} // namespace spillway
