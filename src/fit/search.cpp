#include "fit/search.h"

#include "moves/hints/register_cap.h"
#include "moves/hints/shared_spilling.h"
#include "moves/kernel/demote.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <llvm/ADT/ArrayRef.h>

namespace spillway {
namespace {

// Counts and not times, so that a fit is the same on every machine. Together they keep it within
// 30 plain compiles.
constexpr size_t most_proposals = 6;
constexpr int most_source_compiles = 15;
constexpr size_t most_pass_compiles = 6;

constexpr double good_enough = 1.01;
constexpr double worth_a_move = 0.005;
constexpr double worth_a_binary = 0.02;

class FitSearch {
public:
  explicit FitSearch(BinaryEvaluator &evaluator)
      : job_(evaluator.job), evidence_(job_.evidence), budget_(evaluator.budget),
        evaluator_(evaluator) {}

  FitFound run(const Schedule &declared, bool with_passes) {
    best_ = vendor_ = evaluator_.unchanged();
    if (!best_.holds()) {
      find_cap();
      if (budget_.no_spills && !best_.holds()) make_room();
      if (!is_done() && !declared.empty()) try_schedules({combine(best_.schedule, declared)});
      if (!is_done()) relieve();
      const FitEvaluation before_demotion = best_;
      if (!is_done()) demote();
      strip();
      const FitEvaluation patched = best_;
      if (with_passes && !is_done()) run_passes_on(before_demotion);
      return {vendor_,         patched, best_, compiles_, best_.passes ? "" : pass_failure_,
              other_roundings_};
    }
    if (job_.needs_cap) cap_for_the_linker();
    return {vendor_, best_, best_, compiles_};
  }

private:
  void cap_for_the_linker() {
    for (const Step &spelling : cap_spellings(evidence_, register_cap(), block_threads()))
      if (const FitEvaluation evaluation = evaluate({{spelling}})[0]; evaluation.holds()) {
        best_ = vendor_ = evaluation;
        return;
      }
  }

  /// A kernel that spills may do so under a lower cap than the budget's, or for want of bounds.
  void make_room() {
    std::vector<Schedule> schedules;
    const auto bounds =
        evidence_.declared_block ? bounds_step(evidence_, *block_threads()) : std::nullopt;
    if (bounds) schedules.push_back(combine(best_.schedule, {*bounds}));
    if ((budget_.registers || budget_.waves) && register_cap() > original().resources.registers)
      for (const Step &spelling : cap_spellings(evidence_, register_cap(), block_threads()))
        schedules.push_back(bounds ? Schedule{*bounds, spelling} : Schedule{spelling});
    for (const FitEvaluation &evaluation : evaluate(schedules))
      if (std::pair(evaluation.excess, evaluation.cost) < std::pair(vendor_.excess, vendor_.cost))
        best_ = vendor_ = evaluation;
  }

  /// The registers that the kernel would take without a spill, less those that it may have.
  int registers_over() const {
    const Resources &used = original().resources;
    return used.registers + (budget_.no_spills ? used.spill_bytes / 4 : 0) - register_cap();
  }

  const Kernel &original() const { return job_.instances[0].kernel; }
  bool is_done() const {
    return best_.holds() && best_.cost <= good_enough &&
           best_.figures[0].resources.stack_bytes <= original().resources.stack_bytes;
  }

  std::optional<int> block_threads() const {
    return job_.block_bound ? std::optional<int>(volume(*job_.block_bound)) : std::nullopt;
  }

  /// The most registers that the budget allows. Where no count gives its waves, those that give the
  /// most.
  int register_cap() const {
    if (budget_.no_spills && !budget_.registers && !budget_.waves)
      return vendor_.figures.at(0).resources.registers;
    int cap = budget_.registers.value_or(evidence_.target->architecture.max_registers);
    if (!budget_.waves) return cap;
    const Explanation &instance = job_.instances[0];
    Usage usage =
        original().usage(volume(instance.launch.block), instance.launch.dynamic_shared_bytes);
    usage.scalar_registers = 0;
    const std::vector<RegisterStep> steps = register_steps(*evidence_.target, usage);
    int allowed = steps.empty() ? cap : steps[0].registers;
    for (const RegisterStep &step : steps)
      if (step.waves >= *budget_.waves) allowed = step.registers;
    return std::min(cap, allowed);
  }

  /// Shared memory may cost no wave, and no move may add to the stack that the cap alone needs.
  bool is_no_worse_than_cap(const FitEvaluation &evaluation) const {
    for (size_t i = 0; i < evaluation.figures.size(); ++i) {
      Resources at_cap = vendor_.figures[i].resources;
      at_cap.registers = std::max(at_cap.registers, evaluation.figures[i].resources.registers);
      if (evaluation.figures[i].waves < job_.instances[i].occupancy_with(at_cap).waves ||
          (evaluation.excess == vendor_.excess &&
           evaluation.figures[i].resources.stack_bytes > at_cap.stack_bytes))
        return false;
    }
    return !evaluation.figures.empty();
  }

  /// On NVIDIA, shared memory is taken from the cache that holds the stack.
  bool takes_cache_in_vain(const FitEvaluation &evaluation, const FitEvaluation &other) const {
    if (!evidence_.by_nvcc || evaluation.excess != other.excess || other.figures.empty())
      return false;
    const Resources &now = evaluation.figures[0].resources;
    const Resources &before = other.figures[0].resources;
    constexpr int small_bytes = 4096;
    return now.shared_bytes > before.shared_bytes + small_bytes &&
           10 * (before.stack_bytes - now.stack_bytes) <
               before.stack_bytes - original().resources.stack_bytes;
  }

  bool beats(const FitEvaluation &evaluation, const FitEvaluation &other, double margin) const {
    return is_no_worse_than_cap(evaluation) && !takes_cache_in_vain(evaluation, other) &&
           std::pair(evaluation.excess, evaluation.cost + margin) <
               std::pair(other.excess, other.cost);
  }

  void note_rounding(const FitEvaluation &evaluation) {
    if (evaluation.rounds_otherwise && !contains(other_roundings_, evaluation.failure))
      other_roundings_.push_back(evaluation.failure);
  }

  std::vector<FitEvaluation> evaluate(const std::vector<Schedule> &schedules) {
    compiles_ += static_cast<int>(schedules.size());
    return evaluator_.evaluate(schedules, Effort::final);
  }

  std::vector<FitEvaluation> try_schedules(std::vector<Schedule> schedules) {
    std::erase_if(schedules, [&](const Schedule &schedule) {
      return !tried_.insert(key_of(schedule)).second;
    });
    schedules.resize(
        std::min<size_t>(schedules.size(), std::max(0, most_source_compiles - compiles_)));
    show_progress(evidence_.source.identifier, compiles_, most_source_compiles + most_pass_compiles,
                  "compiling");
    const std::vector<FitEvaluation> evaluations = evaluate(schedules);
    for (const FitEvaluation &evaluation : evaluations) {
      note_rounding(evaluation);
      if (beats(evaluation, best_, worth_a_move)) best_ = evaluation;
    }
    return evaluations;
  }

  /// Each spelling is ignored in some cases. A cap that is too low for any is raised until one
  /// builds.
  void find_cap() {
    Schedule scalar_cap;
    if (budget_.scalar_registers)
      scalar_cap.push_back(scalar_cap_step(evidence_, *budget_.scalar_registers));
    std::vector<Schedule> schedules;
    const int registers = original().resources.registers;
    if (register_cap() >= registers && !budget_.waves) schedules.push_back(scalar_cap);
    for (int cap = register_cap(); cap < registers || (budget_.waves && cap == register_cap());
         cap = std::max(2 * cap, 12))
      for (const Step &spelling : cap_spellings(evidence_, cap, block_threads()))
        schedules.push_back(combine(scalar_cap, {spelling}));
    for (const Schedule &schedule : llvm::ArrayRef(schedules).take_front(4)) {
      const FitEvaluation evaluation = evaluate({schedule})[0];
      note_rounding(evaluation);
      if (evaluation.excess < vendor_.excess) best_ = vendor_ = evaluation;
      if (vendor_.holds()) return;
    }
  }

  void relieve() {
    const FitEvaluation base = best_;
    std::vector<Schedule> proposals = propose_relief(evidence_);
    proposals.resize(std::min(proposals.size(), most_proposals));
    std::vector<Schedule> schedules;
    schedules.reserve(proposals.size());
    for (const Schedule &proposal : proposals)
      schedules.push_back(combine(base.schedule, proposal));
    std::vector<FitEvaluation> gains = try_schedules(schedules);
    std::erase_if(gains, [&](const FitEvaluation &evaluation) {
      return !beats(evaluation, base, worth_a_move);
    });
    std::ranges::stable_sort(gains, {}, [](const FitEvaluation &evaluation) {
      return std::pair(evaluation.excess, evaluation.cost);
    });
    schedules.clear();
    for (const FitEvaluation &gain : llvm::ArrayRef(gains).take_front(3))
      schedules.push_back(
          combine(gain.schedule, schedules.empty() ? Schedule{} : schedules.back()));
    if (!is_done()) try_schedules(schedules);
  }

  /// The registers that a evaluation still lacks, as its spills show.
  int shortfall(const FitEvaluation &evaluation) const {
    const Resources &used = evaluation.figures[0].resources;
    const int spilled = budget_.no_spills ? 0 : used.spill_bytes / 4; // or the excess has them
    return std::max(1, std::min(registers_over(), evaluation.excess + spilled));
  }

  /// The shared memory that costs no wave once the cap holds.
  int room_for(const FitEvaluation &evaluation) const {
    if (!job_.block_bound || job_.unknown_dynamic_shared) return 0;
    int room = INT_MAX;
    for (const Explanation &instance : job_.instances) {
      Usage usage = instance.kernel.usage(*block_threads(), instance.launch.dynamic_shared_bytes);
      usage.registers = std::min(
          register_cap(), std::max(evaluation.figures[0].resources.registers, register_cap() - 7));
      usage.scalar_registers = evaluation.figures[0].resources.scalar_registers;
      room = std::min(room, spare_shared_bytes(*evidence_.target, usage));
    }
    return room;
  }

  void demote() {
    const FitEvaluation base = best_;
    const int room = room_for(base);
    if (room == 0 || evidence_.dialect().shared.empty()) return;
    std::vector<Schedule> schedules;
    const bool has_dynamic_shared =
        evidence_.has_dynamic_shared || job_.instances[0].launch.dynamic_shared_bytes > 0;
    // ptxas refuses to spill to shared memory beside an `assert` or under `-Ofc`, and no `#if` can
    // tell those builds. So it is not for a patch that is kept.
    const auto bounds = evidence_.traits().spills_to_shared && evidence_.for_one_build
                            ? cap_by_bounds(evidence_, register_cap(), block_threads())
                            : std::nullopt;
    if (bounds && !has_dynamic_shared)
      schedules.push_back(combine(base.schedule, {*bounds, shared_spilling_step(evidence_)}));
    for (const int registers : {shortfall(base), 2 * shortfall(base) + 4})
      if (const Schedule steps =
              demotion(evidence_, base.schedule, {*job_.block_bound, room}, registers);
          !steps.empty())
        schedules.push_back(combine(base.schedule, steps));
    try_schedules(schedules);
    // What is left may still spill to shared memory.
    if (bounds && !has_dynamic_shared && best_.figures[0].resources.spill_bytes > 0)
      try_schedules({combine(best_.schedule, {*bounds, shared_spilling_step(evidence_)})});
  }

  /// Drops the moves that do not pay, for a shorter patch, while compiles are left.
  void strip() {
    const auto is_optional = [](const Step &step) {
      return !is_cap(step) && step.move != &moves::demote && step.move != &moves::shared_spilling;
    };
    for (size_t i = best_.schedule.size(); i-- > 0 && best_.schedule.size() > 2;) {
      if (i >= best_.schedule.size() || !is_optional(best_.schedule[i])) continue;
      Schedule shorter = best_.schedule;
      shorter.erase(shorter.begin() + i);
      for (const FitEvaluation &evaluation : try_schedules({shorter}))
        if (beats(evaluation, best_, -worth_a_move) && beats(evaluation, vendor_, 0))
          best_ = evaluation;
    }
  }

  /// Each pair is the relief, as a multiple of the registers that are short, and the operations
  /// that a recomputed value may take.
  void try_passes(const FitEvaluation &base, const std::string &ir,
                  const std::array<std::pair<double, int>, 2> &settings) {
    const int over = registers_over();
    const int need = std::max(shortfall(base), base.schedule.size() > 1 ? over / 2 : over);
    const int room = room_for(base);
    std::array<FitEvaluation, 2> evaluations;
    show_progress(evidence_.source.identifier, compiles_, most_source_compiles + most_pass_compiles,
                  "running passes");
    parallel_for(evaluations.size(), [&](size_t i) {
      const auto [times, operations] = settings[i];
      evaluations[i] = evaluator_.with_passes(base.schedule, ir,
                                              {static_cast<int>(times * need) + 2, true, operations,
                                               room, room > 0 ? *block_threads() : 0});
    });
    for (const FitEvaluation &evaluation : evaluations) {
      if (evaluation.passes) ++compiles_;
      note_rounding(evaluation);
      if (pass_failure_.empty() && !evaluation.rounds_otherwise) pass_failure_ = evaluation.failure;
      if (beats(evaluation, best_, best_.passes ? 0 : worth_a_binary)) best_ = evaluation;
    }
  }

  void run_passes_on(const FitEvaluation &base) try {
    const std::string ir = evaluator_.ir_with(base.schedule);
    const auto is_enough = [&] {
      return best_.holds() && best_.figures[0].resources.spill_bytes == 0;
    };
    const int without_recomputing = room_for(base) > 0 ? 0 : 1;
    try_passes(base, ir, {{{1, 2}, {2, 2}}});
    if (is_enough()) return try_passes(base, ir, {{{0.5, 2}, {1, without_recomputing}}});
    try_passes(base, ir, {{{1.5, without_recomputing}, {1.5, 5}}});
    if (!is_enough()) try_passes(base, ir, {{{3, 3}, {4, 8}}});
  } catch (const InputError &error) { // the patch stands without the passes
    pass_failure_ = error.what();
  }

  const FitJob &job_;
  const Evidence &evidence_;
  const Budget &budget_;
  BinaryEvaluator &evaluator_;
  FitEvaluation vendor_;
  FitEvaluation best_;
  std::set<std::string> tried_;
  int compiles_ = 0;
  std::string pass_failure_;
  Strings other_roundings_;
};

} // namespace

FitFound search_for_fit(BinaryEvaluator &evaluator, const Schedule &declared, bool with_passes) {
  FitFound found = FitSearch(evaluator).run(declared, with_passes);
  clear_progress();
  return found;
}

} // namespace spillway
