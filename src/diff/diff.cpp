#include "diff/diff.h"

#include "checks/diagnostic.h"
#include "diff/assumed_block.h"
#include "diff/blind_spots.h"

#include <set>

namespace spillway {
namespace {

/// A binary does not know the launch site that its source shows, nor the `--block` of a saved
/// report. Judging the two sides under different launches would invent a change.
void borrow_launch(Explanation &one, const Explanation &other, Strings &notes) {
  const AssumedLaunch own = one.launch;
  const AssumedLaunch &known = other.launch;
  AssumedLaunch launch = own;
  const bool is_guess =
      own.origin == AssumedLaunch::assumed ||
      (own.origin == AssumedLaunch::launch_bounds && volume(known.block) <= volume(own.block)) ||
      (own.origin == AssumedLaunch::launch_site && known.origin == AssumedLaunch::option);
  if (is_guess && known.origin < own.origin) launch.block = known.block;
  const bool has_seen_launch = one.from_source || own.origin == AssumedLaunch::launch_site;
  if (own.dynamic_shared_bytes == 0 && !has_seen_launch &&
      one.kernel.resources.shared_bytes == other.kernel.resources.shared_bytes)
    launch.dynamic_shared_bytes = known.dynamic_shared_bytes;
  if (launch.block == own.block && launch.dynamic_shared_bytes == own.dynamic_shared_bytes) return;
  if (launch.block != own.block) launch.origin = known.origin;
  relaunch(one, launch);
  notes.push_back(fmt::format(
      "only one side knows its launch, so both are taken with blocks of {}{}",
      describe(launch.block),
      launch.dynamic_shared_bytes > 0
          ? fmt::format(" and {} B of dynamic shared memory", launch.dynamic_shared_bytes)
          : ""));
}

/// The spills of a bare AMD code object are an upper bound, so they are left out here.
bool is_same_build(const Kernel &before, const Kernel &after) {
  Resources resources = after.resources;
  const bool hashed = !before.code_hash.empty() && !after.code_hash.empty();
  if (hashed) resources.spill_bytes = before.resources.spill_bytes;
  return resources == before.resources && before.instructions == after.instructions &&
         (!hashed || before.code_hash == after.code_hash);
}

bool spills_more(const KernelChange &change) {
  if (!change.after) return false;
  const Kernel &now = change.after->kernel;
  return change.before ? now.resources.spill_bytes > change.before->kernel.resources.spill_bytes &&
                             !is_same_build(change.before->kernel, now)
                       : now.resources.spill_bytes > 0;
}

/// These pass their arguments, or reduce a large one, on the stack.
int library_calls_with_frames(const Explanation &one) {
  if (!one.registers) return 0;
  return std::ranges::count_if(one.registers->lines, [](const LinePressure &line) {
    return !match(R"((^|[^A-Za-z0-9_])(printf|(sin|cos|tan|sincos)f?) *\()", line.source).empty();
  });
}

/// Values on the stack cost what spills do, and the registers that they free pass for a gain.
bool stacks_more(const KernelChange &change) {
  constexpr int most_padding = 16;
  constexpr int largest_library_frame = 64;
  if (!change.before || !change.after) return false;
  const Resources &was = change.before->kernel.resources;
  const Resources &now = change.after->kernel.resources;
  const int spilled = std::max(0, now.spill_bytes - was.spill_bytes);
  const int growth = now.stack_bytes - was.stack_bytes - spilled;
  if (growth <= (spilled > 0 ? most_padding : 0)) return false;
  return growth > largest_library_frame || now.registers < was.registers ||
         !has_source(*change.before) ||
         library_calls_with_frames(*change.after) <= library_calls_with_frames(*change.before);
}

bool loses_occupancy(const KernelChange &change) {
  return change.before && change.after &&
         threads_in_flight(*change.after) < threads_in_flight(*change.before);
}

KernelChange::Status status_of(const KernelChange &change) {
  const Explanation &before = *change.before;
  const Explanation &after = *change.after;
  if (loses_occupancy(change) || spills_more(change) || stacks_more(change))
    return KernelChange::regressed;
  if (threads_in_flight(after) > threads_in_flight(before)) return KernelChange::improved;
  if (is_same_build(before.kernel, after.kernel)) return KernelChange::unchanged;
  return after.kernel.resources.spill_bytes < before.kernel.resources.spill_bytes
             ? KernelChange::improved
             : KernelChange::changed;
}

/// Lines move and figures vary, so a finding is new only if its check finds more than it did.
std::vector<Finding> new_findings(const Explanation &before, const Explanation &after) {
  if (!before.code_was_read || before.from_source != after.from_source ||
      has_source(before) != has_source(after) ||
      (before.place.line == 0) != (after.place.line == 0))
    return {};
  std::vector<Finding> found;
  for (const Finding &finding : after.findings) {
    const auto count = [&](const Explanation &one) {
      return std::ranges::count(one.findings, finding.check, &Finding::check);
    };
    const bool known = std::ranges::any_of(before.findings, [&](const Finding &old) {
      return old.check == finding.check && (!has_source(before) || old.source == finding.source ||
                                            old.message == finding.message);
    });
    if (!known && count(after) > count(before)) found.push_back(finding);
  }
  return found;
}

std::optional<std::string> what_hides_causes(const Explanation &before, const Explanation &after) {
  if (!before.code_was_read || !after.code_was_read)
    return "its machine code was not read on both sides, as with --summary, so no loop or value "
           "can be named";
  if (before.place.line == 0 || after.place.line == 0)
    return fmt::format("build both sides with {} to have loops and values named",
                       after.target.vendor() == Vendor::nvidia ? "-lineinfo"
                                                               : "-gline-tables-only");
  if (!before.from_source || !after.from_source)
    return "compare sources, or reports saved from them, for exact unroll factors and names";
  return std::nullopt;
}

KernelChange change_between(Explanation before, Explanation after, KernelPair::Basis basis) {
  KernelChange change{.basis = basis};
  borrow_launch(before, after, change.notes);
  borrow_launch(after, before, change.notes);
  change.before = std::move(before);
  change.after = std::move(after);
  change.status = status_of(change);
  if (change.status == KernelChange::unchanged) return change;
  change.causes = causes_of_change(*change.before, *change.after);
  change.new_findings = new_findings(*change.before, *change.after);
  if (basis >= KernelPair::likeness)
    change.notes.emplace_back("its name and its code both changed, so the pairing is a guess");
  if (const auto note = what_hides_causes(*change.before, *change.after);
      note && change.status == KernelChange::regressed)
    change.notes.push_back(*note);
  return change;
}

std::vector<KernelChange> changes_between(std::vector<Explanation> before,
                                          std::vector<Explanation> after) {
  std::vector<KernelChange> changes;
  std::set<const Explanation *> paired;
  for (const auto &[was, now, basis] : pair_kernels(before, after)) {
    paired.insert({&before[was], &after[now]});
    changes.push_back(change_between(std::move(before[was]), std::move(after[now]), basis));
  }
  for (Explanation &one : before)
    if (!paired.contains(&one)) changes.push_back({KernelChange::removed, std::move(one)});
  for (Explanation &one : after)
    if (!paired.contains(&one))
      changes.push_back(
          {.status = KernelChange::added, .after = one, .new_findings = one.findings});
  std::ranges::stable_sort(changes, {}, [](const KernelChange &change) {
    return std::tie(change.status, change.latest().kernel.name, change.latest().target.name);
  });
  return changes;
}

std::string occupancy_text(const Explanation &before, const Explanation &after) {
  const Words words = words_for(after.target);
  const int was = simd_width_of(before.target, before.kernel);
  const int now = simd_width_of(after.target, after.kernel);
  if (was != now)
    return fmt::format("occupancy falls from {} {} at SIMD{} to {} at SIMD{}",
                       before.occupancy.waves, words.waves, was, after.occupancy.waves, now);
  return fmt::format("occupancy falls from {} to {} {}, limited by {}", before.occupancy.waves,
                     after.occupancy.waves, words.waves,
                     limiter_text(after.occupancy.limiter, words));
}

std::string spills_text(const KernelChange &change) {
  const int now = change.after->kernel.resources.spill_bytes;
  return change.before ? fmt::format("spills grow from {} B to {} B",
                                     change.before->kernel.resources.spill_bytes, now)
                       : fmt::format("a new kernel has {} B of spills", now);
}

/// Registers that grew are not to blame where something else sets the limit.
const Cause *main_cause(const KernelChange &change, const Rule &regression) {
  const Explanation &after = *change.after;
  const bool of_spills = regression.name == new_spills.name;
  const bool by_registers = of_spills || after.occupancy.limiter == Limiter::registers ||
                            simd_width_of(after.target, after.kernel) > 0;
  const auto found = std::ranges::find_if(change.causes, [&](const Cause &cause) {
    return !cause.is_incidental &&
           (cause.is_about_registers() ? by_registers && (of_spills || cause.kind != Cause::spill)
                                       : !of_spills);
  });
  return found == change.causes.end() ? nullptr : &*found;
}

/// The value that left the most registers.
const Cause *displaced_holder(const KernelChange &change) {
  const auto found = std::ranges::find_if(change.causes, [](const Cause &cause) {
    return cause.kind == Cause::holder && cause.after < cause.before;
  });
  return found == change.causes.end() ? nullptr : &*found;
}

std::string stack_text(const KernelChange &change) {
  return fmt::format("the stack grows from {} B to {} B, and not by spills",
                     change.before->kernel.resources.stack_bytes,
                     change.after->kernel.resources.stack_bytes);
}

/// Null where a budget allows it.
Diagnostic *add_failure(KernelChange &change, const Rule &regression, const std::string &message,
                        const Budgets &budgets, DiffReport &report) {
  if (const BudgetEntry *entry = budgets.allowing(regression, *change.after)) {
    change.notes.push_back(fmt::format("{}, which `{}` allows", message, place_text(entry->place)));
    return nullptr;
  }
  const Cause *cause =
      regression.name == new_stack.name ? displaced_holder(change) : main_cause(change, regression);
  Diagnostic &failure = report.gate.failures.emplace_back(
      failure_of(regression, *change.after, report.new_input, message,
                 cause != nullptr ? cause->place : Location{}));
  if (cause != nullptr) failure.details.push_back("cause: " + cause->text);
  if (change.before && change.basis >= KernelPair::likeness)
    failure.details.push_back(fmt::format(
        "pairing: it is taken for `{}`, which is gone, by its {}; if it is a new kernel, allow "
        "`{}` for it in a budget",
        change.before->kernel.name,
        change.basis == KernelPair::likeness ? "source or its name" : "parameters",
        regression.name));
  return &failure;
}

void judge_occupancy(KernelChange &change, const Budgets &budgets, DiffReport &report) {
  const Explanation &before = *change.before;
  const Explanation &after = *change.after;
  if (loses_occupancy(change)) {
    if (Diagnostic *failure =
            add_failure(change, lost_occupancy, occupancy_text(before, after), budgets, report))
      mention_assumed_block(*failure, after);
  } else if (change.status != KernelChange::unchanged &&
             budgets.allowing(lost_occupancy, after) == nullptr) {
    append(report.gate.notes, note_on_other_blocks(before, after, report.new_input));
  }
}

void judge_stack(KernelChange &change, const Budgets &budgets, DiffReport &report) {
  if (!stacks_more(change)) return;
  if (Diagnostic *failure = add_failure(change, new_stack, stack_text(change), budgets, report))
    failure->details.emplace_back(
        "help: look for a call that is no longer inlined, or an array with a run-time index");
}

/// A library that links an object once more has no new spills.
void judge(const Budgets &budgets, DiffReport &report) {
  const auto identity = [](const Explanation &one) {
    return std::tie(one.kernel.code_hash, one.kernel.name, one.target.name);
  };
  std::set<decltype(identity(Explanation()))> known;
  for (const KernelChange &change : report.kernels)
    if (change.before && !change.before->kernel.code_hash.empty())
      known.insert(identity(*change.before));
  for (KernelChange &change : report.kernels) {
    if (change.before && change.after) {
      ++report.gate.checked;
      judge_occupancy(change, budgets, report);
    }
    if (spills_more(change) && (change.before || !known.contains(identity(*change.after))))
      add_failure(change, new_spills, spills_text(change), budgets, report);
    judge_stack(change, budgets, report);
  }
}

std::string targets_of(const std::vector<Explanation> &kernels) {
  std::set<std::string> names;
  for (const Explanation &one : kernels) names.insert(one.target.name);
  return join({names.begin(), names.end()}, ", ");
}

std::string nothing_in_common(const ExplainReport &before, const ExplainReport &after) {
  const std::string was = targets_of(before.kernels);
  const std::string now = targets_of(after.kernels);
  return "no kernel is in both builds, so nothing was compared" +
         (was == now ? "" : fmt::format(": the old is for {}, and the new for {}", was, now));
}

} // namespace

std::string DiffReport::tally() const {
  Strings parts;
  for (size_t status = 0; status < status_names.size(); ++status)
    if (const auto count = std::ranges::count(kernels, status, &KernelChange::status); count > 0)
      parts.push_back(fmt::format("{} {}", count, status_names.at(status)));
  return join(parts, ", ");
}

DiffReport compare(ExplainReport before, ExplainReport after, const Budgets &budgets) {
  DiffReport report{.old_input = before.input, .new_input = after.input};
  const Gate by_budgets = budgets.judge(after.kernels, after.input);
  const std::string if_nothing = nothing_in_common(before, after);
  report.kernels = changes_between(std::move(before.kernels), std::move(after.kernels));
  judge(budgets, report);
  append(report.gate.failures, by_budgets.failures);
  append(report.gate.notes, by_budgets.notes);
  add_blind_spots(report, before, after, budgets);
  if (report.gate.checked == 0)
    report.gate.failures.push_back(failure_of(nothing_checked, {report.new_input}, if_nothing));
  return report;
}

} // namespace spillway
