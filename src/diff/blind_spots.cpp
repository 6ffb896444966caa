#include "diff/blind_spots.h"

#include "machine/symbol.h"
#include "toolchain/counterparts.h"

namespace spillway {
namespace {

using Chips = std::set<std::string>;

Diagnostic unread(const LeftOut &part, const std::string &input, std::string message) {
  return failure_of(unread_input, {part.file.empty() ? input : part.file}, std::move(message));
}

Chips absent_chips(const Strings &named, const Chips &present) {
  Chips absent;
  for (const std::string &name : named)
    if (std::string chip = chip_of(find_target(name).name); !present.contains(chip))
      absent.insert(std::move(chip));
  return absent;
}

FileNames files_of(const DiffReport &report, std::optional<Explanation> KernelChange::*side,
                   const std::vector<LeftOut> &skipped) {
  FileNames files;
  for (const KernelChange &change : report.kernels)
    if (change.*side) files.insert((change.*side)->origin);
  for (const LeftOut &part : skipped) files.insert(part.file);
  return files;
}

class UnreadParts {
public:
  UnreadParts(DiffReport &report, const std::vector<LeftOut> &before,
              const std::vector<LeftOut> &after)
      : report_(report), places_(files_of(report, &KernelChange::before, before),
                                 files_of(report, &KernelChange::after, after)) {
    for (const KernelChange &change : report.kernels) {
      if (!change.after) lost_kernels_.insert(places_.old_place(change.before->origin));
      if (!change.before) gained_kernels_.insert(places_.new_place(change.after->origin));
    }
  }

  /// A source that did not compile and now does was mended. A binary had kernels to compare with.
  void add_old(const LeftOut &part) {
    const std::string place = places_.old_place(part.file);
    const std::string text = "the old build leaves out " + part.text();
    if (part.kind == LeftOut::unknown_target)
      unknown_targets_.insert(part.file.empty() ? "" : part.cause);
    else if (part.kind != LeftOut::built_already)
      known_faults_.insert(place);
    const auto is_from_it = [&](const std::string &file) { return is_inside(file, place); };
    if (part.kind == LeftOut::unreadable && !is_source(part.file) &&
        std::ranges::any_of(gained_kernels_, is_from_it))
      report_.gate.failures.emplace_back(unread(part, report_.old_input, text)).details = {
          "cause: the new build's kernels from there have nothing to be compared with"};
    else
      report_.notes.push_back(text);
  }

  void add_new(const LeftOut &part) {
    const std::string text = "the new build leaves out " + part.text();
    if (part.kind == LeftOut::built_already || was_left_out_before(part))
      report_.notes.push_back(text);
    else
      report_.gate.failures.push_back(unread(part, report_.new_input, text));
  }

private:
  /// A file that failed for one target may now fail for a second, and then its kernels are gone.
  bool was_left_out_before(const LeftOut &part) const {
    if (part.kind == LeftOut::unknown_target)
      return unknown_targets_.contains(part.cause) || unknown_targets_.contains("");
    const std::string place = places_.new_place(part.file);
    return known_faults_.contains(place) && !lost_kernels_.contains(place);
  }

  DiffReport &report_;
  Counterparts places_;
  FileNames lost_kernels_;
  FileNames gained_kernels_;
  FileNames known_faults_;
  std::set<std::string> unknown_targets_; ///< "" where a saved report does not tell them by file
};

/// What the new build has for which chips.
class Coverage {
public:
  explicit Coverage(const DiffReport &report) {
    for (const KernelChange &change : report.kernels) {
      if (!change.after) continue;
      const std::string chip = chip_of(change.after->target.name);
      chips_.insert(chip);
      chips_by_file_[change.after->origin].insert(chip);
      files_by_name_[change.after->kernel.name].insert(change.after->origin);
    }
  }

  const Chips &chips() const { return chips_; }

  /// As against a kernel that was deleted, or that an `#if` leaves out for one chip.
  bool has_lost_target(const Explanation &removed) const {
    const std::string chip = chip_of(removed.target.name);
    const auto files = files_by_name_.find(removed.kernel.name);
    return !chips_.contains(chip) ||
           (files != files_by_name_.end() &&
            std::ranges::none_of(files->second, [&](const std::string &file) {
              return chips_by_file_.at(file).contains(chip);
            }));
  }

private:
  Chips chips_;
  std::map<std::string, Chips> chips_by_file_;
  std::map<std::string, FileNames> files_by_name_;
};

void add_lost_targets(DiffReport &report, const Coverage &coverage, const Budgets &budgets) {
  std::map<std::string, std::vector<const Explanation *>> lost;
  for (const KernelChange &change : report.kernels)
    if (!change.after && coverage.has_lost_target(*change.before) &&
        budgets.allowing(missing_target, *change.before) == nullptr)
      lost[chip_of(change.before->target.name)].push_back(&*change.before);
  for (const auto &[chip, kernels] : lost) {
    const Explanation &first = *kernels[0];
    Diagnostic &failure = report.gate.failures.emplace_back(
        failure_of(missing_target, {report.new_input},
                   fmt::format("{} has no code for {} in place of that in {}", report.new_input,
                               chip, first.origin.empty() ? report.old_input : first.origin)));
    failure.kernel = first.kernel.name;
    failure.target = first.target.name;
    failure.others = kernels.size() - 1;
    failure.details = {"help: if that is meant, name the other targets with --target, or allow "
                       "`missing-target` in a budget"};
  }
}

void add_missing_targets(DiffReport &report, const Strings &named, const Budgets &budgets) {
  const Coverage coverage(report);
  if (report.gate.checked > 0) add_lost_targets(report, coverage, budgets);
  Chips in_either = coverage.chips();
  for (const KernelChange &change : report.kernels)
    if (!change.after) in_either.insert(chip_of(change.before->target.name));
  for (const std::string &chip : absent_chips(named, in_either))
    report.gate.failures.push_back(
        failure_of(missing_target, {report.new_input},
                   fmt::format("neither {} nor {} has a kernel for {}, which --target names",
                               report.old_input, report.new_input, chip)));
}

/// A kernel of the other side alone that `--kernel` would have kept out of this one.
void add_filtered(DiffReport &report, const std::string &pattern, const std::string &input,
                  std::optional<Explanation> KernelChange::*side) {
  for (const KernelChange &change : report.kernels)
    if (const Kernel &kernel = (change.before ? change.before : change.after)->kernel;
        !(change.*side) && !kernel_matches(pattern, kernel.symbol))
      return report.gate.failures.push_back(failure_of(
          unread_input, {input},
          fmt::format("{} was saved with --kernel {}, so {} has nothing to be compared with; pass "
                      "the same option",
                      input, pattern, kernel.name)));
}

} // namespace

Diagnostics blind_spots(const ExplainReport &report) {
  Diagnostics all;
  for (const LeftOut &part : report.skipped)
    if (part.kind != LeftOut::built_already)
      all.push_back(unread(part, report.input, "left out " + part.text()));
  Chips present;
  for (const Explanation &one : report.kernels) present.insert(chip_of(one.target.name));
  for (const std::string &chip : absent_chips(report.named_targets, present))
    all.push_back(failure_of(
        missing_target, {report.input},
        fmt::format("{} has no kernel for {}, which --target names", report.input, chip)));
  return all;
}

void add_blind_spots(DiffReport &report, const ExplainReport &before, const ExplainReport &after,
                     const Budgets &budgets) {
  UnreadParts parts(report, before.skipped, after.skipped);
  for (const LeftOut &part : before.skipped) parts.add_old(part);
  for (const LeftOut &part : after.skipped) parts.add_new(part);
  add_filtered(report, before.kernel_pattern, report.old_input, &KernelChange::before);
  add_filtered(report, after.kernel_pattern, report.new_input, &KernelChange::after);
  add_missing_targets(report, after.named_targets, budgets);
}

} // namespace spillway
