#include "report/floor_report.h"
#include "report/patch_text.h"
#include "report/report.h"

#include <fmt/format.h>

#include <utility>

namespace spillway {
namespace {

constexpr size_t candidates_shown = 5;
constexpr const char *refusal_opening = "Nothing was searched, since the patch that was given is ";

std::string moves_text(const Schedule &schedule) {
  Strings parts;
  for (const Step &step : schedule) parts.push_back(step.description);
  return join(parts, ", ");
}

/// The rebuilt program's own figure where there is one, and else the replays'.
std::string headline(const TuneReport &report, const Style &style) {
  const TuneResult &result = report.result;
  if (result.patch.text.empty() || report.is_rejected()) return "No patch";
  const auto gain = [&](double speedup) { return style.good(fmt::format("{:.2f}x", speedup)); };
  if (const auto &verification = report.program.verification; verification && verification->speeds)
    return fmt::format("{} in the rebuilt program's kernels, and {:.2f}x by its wall clock",
                       gain(verification->speeds->kernels.value), verification->speeds->wall.value);
  return fmt::format("{} in {}, by replay", gain(result.speedup()),
                     result.kernel_ns > 0 ? "the program's kernels" : "this launch");
}

std::string remark_on(const TunedKernel &kernel, const Style &style) {
  if (!kernel.skipped.empty()) return style.warning("left alone");
  if (has_pins(kernel.moves))
    return fmt::format("{:.2f}x for other values", kernel.general_speedup);
  if (!kernel.moves.empty()) return "";
  if (!kernel.withdrawn.empty()) return style.bad("withdrawn");
  double best = kernel.unpatched ? kernel.unpatched->verdict.speedup() : 0;
  for (const Advice &advice : kernel.advice) best = std::max(best, advice.speedup);
  if (best > 0) return style.warning(fmt::format("{:.2f}x is not patched; see below", best));
  const CandidateCounts &tried = kernel.candidates;
  return tried.failed > tried.measured + tried.reused
             ? style.warning("most candidates failed; see below")
             : "no gain beyond the noise";
}

std::string share_text(const TuneResult &result, double share) {
  return result.kernel_ns > 0 ? fmt::format("{:.1f}%", 100 * share) : "";
}

/// One row for all the kernels of a group, if it has any.
void add_group(std::vector<Strings> &rows, const TuneResult &result, TunedKernel::Group group,
               std::string_view noun, const std::string &remark, const std::string &owner = "") {
  size_t count = 0;
  double share = 0;
  for (const TunedKernel &kernel : result.kernels)
    if (kernel.group == group && kernel.owner == owner) {
      ++count;
      share += kernel.share;
    }
  if (count > 0)
    rows.push_back({count_of(count, noun), share_text(result, share), "", "", "", remark});
}

std::vector<const TunedKernel *> one_of_each_library(const TuneResult &result) {
  std::vector<const TunedKernel *> found;
  for (const TunedKernel &kernel : result.kernels)
    if (!kernel.owner.empty() && std::ranges::count(found, kernel.owner, &TunedKernel::owner) == 0)
      found.push_back(&kernel);
  return found;
}

std::string overview(const TuneReport &report, const Style &style) {
  const TuneResult &result = report.result;
  std::vector<Strings> rows{
      {"kernel", result.kernel_ns > 0 ? "share" : "", "baseline", "best", "speed-up", ""}};
  for (const TunedKernel &kernel : result.kernels)
    if (const bool gained = !kernel.moves.empty(); kernel.group == TunedKernel::alone)
      rows.push_back(
          {shortened(kernel.name, 48), share_text(result, kernel.share),
           kernel.timing.baseline_us > 0 ? duration_text(kernel.timing.baseline_us) : "-",
           gained ? duration_text(kernel.timing.candidate_us) : "-",
           gained ? style.good(fmt::format("{:.2f}x", kernel.timing.speedup())) : "-",
           remark_on(kernel, style)});
  for (const TunedKernel *kernel : one_of_each_library(result))
    add_group(rows, result, TunedKernel::library, kernel->owner + " kernel", "not tuned; see below",
              kernel->owner);
  add_group(rows, result, TunedKernel::library, "library kernel",
            "no source was found; --source names one");
  add_group(rows, result, TunedKernel::small, "small kernel", "each under 1%; --kernel tunes one");
  const std::string times =
      result.kernel_ns == 0
          ? ""
          : fmt::format(": the program spent {} in kernels and {} in copies",
                        duration_text(result.kernel_ns / 1e3), duration_text(result.copy_ns / 1e3));
  return fmt::format("{}\n{}{}\n\n{}", headline(report, style), style.bold(result.device), times,
                     table(rows, "<>>>><", "  "));
}

std::vector<Strings> winner_rows(const TunedKernel &kernel) {
  if (kernel.moves.empty()) return {};
  const std::string how =
      kernel.comparison.verdict == Comparison::identical
          ? "bit for bit"
          : fmt::format("within the {} (largest error {:.1e})",
                        kernel.spread > 0 && kernel.comparison.error <= 2 * kernel.spread
                            ? "baseline's own spread"
                            : "tolerance",
                        kernel.comparison.error);
  std::vector<Strings> rows{
      {"moves", moves_text(kernel.moves)},
      {"speed-up", fmt::format("{:.2f}x, measured afresh (95% interval {:.2f} to {:.2f})",
                               kernel.timing.speedup(), kernel.timing.lowest_speedup,
                               kernel.timing.highest_speedup)}};
  if (has_pins(kernel.moves))
    rows.push_back({"other values", fmt::format("{:.2f}x for a launch without the pinned ones",
                                                kernel.general_speedup)});
  if (!kernel.checks.empty())
    rows.push_back({"verified", fmt::format("{} on {}", how, join(kernel.checks, ", "))});
  if (kernel.before && kernel.after)
    rows.push_back({"registers", fmt::format("{} before, {} after", kernel.before->registers,
                                             kernel.after->registers)});
  return rows;
}

std::string fastest_candidates(const TunedKernel &kernel, const Style &style) {
  std::vector<Strings> rows{{"in the search", kernel.before ? "registers" : "", "moves"}};
  std::optional<double> previous;
  for (const Evaluation &tried : kernel.tried) {
    const double speedup = tried.verdict.speedup();
    if (rows.size() > candidates_shown || tried.verdict.outcome != Outcome::measured) break;
    if (std::exchange(previous, speedup) == speedup) continue; // the same code again
    rows.push_back({fmt::format("{:.2f}x", speedup),
                    kernel.before ? std::to_string(tried.registers) : "",
                    shortened(moves_text(tried.schedule), 100)});
  }
  for (std::string &title : rows.front()) title = style.dim(title);
  return rows.size() > 1 ? "\n" + table(rows, ">><", "  ") : "";
}

/// The compiler's own words, if it has any.
std::string cause_in(const std::string &reason) {
  const auto error = match("error:? ([^\n]*)", reason);
  return shortened(error.empty() ? reason.substr(0, reason.find('\n')) : std::string(error[1]),
                   120);
}

/// One for each cause, with the shortest candidate that met it.
std::vector<Strings> failure_rows(const TunedKernel &kernel) {
  std::map<std::pair<Outcome, std::string>, std::vector<const Evaluation *>> by_cause;
  for (const Evaluation &tried : kernel.tried)
    if (tried.verdict.outcome != Outcome::measured)
      by_cause[{tried.verdict.outcome, cause_in(tried.verdict.reason)}].push_back(&tried);
  std::vector<Strings> rows;
  rows.reserve(by_cause.size());
  for (const auto &[cause, all] : by_cause)
    rows.push_back(
        {cause.first == Outcome::wrong ? "wrong" : "failed",
         fmt::format("{}: {}, such as {}", cause.second, count_of(all.size(), "candidate"),
                     shortened(moves_text(all.front()->schedule), 60))});
  return rows;
}

std::vector<Strings> refusal_rows(const TunedKernel &kernel) {
  constexpr size_t shown_for_a_move = 2;
  std::vector<Strings> rows;
  std::map<std::string, Strings> moves_by_reason;
  std::map<const Move *, size_t> counts;
  Strings reasons;
  Strings idle;
  for (const auto &[move, reason, found_nothing] : kernel.refused)
    if (found_nothing) {
      idle.emplace_back(move->name);
    } else if (++counts[move] <= shown_for_a_move) {
      if (!moves_by_reason.contains(reason)) reasons.push_back(reason);
      moves_by_reason[reason].emplace_back(move->name);
    }
  for (const std::string &reason : reasons)
    rows.push_back({"refused", fmt::format("{}: {}", join(moves_by_reason[reason], ", "), reason)});
  if (!idle.empty()) rows.push_back({"no place for", join(idle, ", ")});
  return rows;
}

std::string how_to_patch(const Advice &advice) {
  if (advice.move_class == MoveClass::reordered) {
    const double enough = std::pow(10, std::ceil(std::log10(std::max(2 * advice.error, 1e-7))));
    return fmt::format("floats are summed in another order, with an error of {:.1e}; --tolerance "
                       "{:.0e} patches this",
                       advice.error, enough);
  }
  return advice.move_class == MoveClass::assumed
             ? "--allow assumed patches this, on the grounds that "
             : "";
}

std::vector<Strings> rows_of(const TunedKernel &kernel, const TuneResult &result,
                             const Style &style) {
  std::vector<Strings> rows = winner_rows(kernel);
  if (!kernel.withdrawn.empty())
    rows.push_back({style.bad("withdrawn"),
                    "with its winner, the rebuilt program is " + on_one_line(kernel.withdrawn)});
  if (kernel.floor)
    rows.push_back({"floor", floor_text(*kernel.floor, result.time_left_us(kernel))});
  if (kernel.spread > 0)
    rows.push_back({"spread", fmt::format("its floats vary by {:.1e} from run to run, as with "
                                          "atomics; a candidate may differ by twice that",
                                          kernel.spread)});
  const CandidateCounts &counts = kernel.candidates;
  rows.push_back(
      {"candidates", fmt::format("{} measured, {} measured before, {} failed, {} wrong",
                                 counts.measured, counts.reused, counts.failed, counts.wrong)});
  append(rows, failure_rows(kernel));
  append(rows, refusal_rows(kernel));
  if (const auto &unpatched = kernel.unpatched)
    rows.push_back(
        {style.warning("not patched"),
         fmt::format("{:.2f}x with {}: {}", unpatched->verdict.speedup(),
                     moves_text(unpatched->schedule), cause_in(unpatched->verdict.reason))});
  for (const Advice &advice : kernel.advice)
    rows.push_back({style.warning("advice"),
                    fmt::format("{:.2f}x with {}: {}{}", advice.speedup, moves_text(advice.moves),
                                how_to_patch(advice), join(advice.conditions, "; "))});
  for (const std::string &note : kernel.notes) rows.push_back({style.warning("note"), note});
  return rows;
}

/// The instantiations of a template share one search, so only the first tells of it.
std::string details(const TunedKernel &kernel, const TuneResult &result, const Style &style) {
  if (!kernel.skipped.empty())
    return fmt::format("{}  left alone: {}\n", style.bold(shortened(kernel.name, 80)),
                       kernel.skipped);
  const TunedKernel &first = *std::ranges::find_if(result.kernels, [&](const TunedKernel &other) {
    return other.skipped.empty() && other.place == kernel.place;
  });
  std::vector<Strings> rows = rows_of(kernel, result, style);
  if (&first != &kernel) {
    std::erase_if(
        rows, [told = rows_of(first, result, style)](auto &row) { return contains(told, row); });
    rows.push_back({"the rest", "as for " + shortened(first.name, 80)});
  }
  return fmt::format("{}  {}:{}\n{}{}", style.bold(kernel.name), display_path(kernel.place->file),
                     kernel.place->line, table(rows, "<<", "  "),
                     &first == &kernel ? fastest_candidates(kernel, style) : "");
}

std::string program_text(const ProgramCheck &program, const Style &style) {
  if (program.verification)
    return fmt::format("The rebuilt program is {}{}",
                       program.verification->verdict == Verification::same ? "the " : "",
                       to_text(*program.verification, style));
  return fmt::format("{}: {}\n", style.warning("The patched program has not run"), program.reason);
}

std::string from_text(const Verification &from) {
  return fmt::format("By itself, the patch that was given is {}: {}. The kernels above, and their "
                     "lines, are as it leaves them.\n",
                     Verification::verdict_names.at(from.verdict), on_one_line(from.reason));
}

std::string brief_details(const TunedKernel &kernel, const TuneResult &result, const Style &style) {
  if (!kernel.skipped.empty()) return first_lines(details(kernel, result, style), 2);
  std::vector<Strings> rows = rows_of(kernel, result, {});
  std::erase_if(rows, [](const Strings &row) {
    return !contains(std::array{"moves", "withdrawn", "floor", "advice", "note"}, row[0]);
  });
  return first_lines(fmt::format("{}  {}:{}\n{}", style.bold(shortened(kernel.name, 80)),
                                 display_path(kernel.place->file), kernel.place->line,
                                 table(rows, "<<", "  ")),
                     6);
}

std::string check_text(const UserCheck &check, const Style &style) {
  if (check.outcome == UserCheck::passed)
    return fmt::format("`{}` {} on a patched copy.\n", check.command, style.good("passed"));
  return fmt::format(
      "`{}` {} {}: {}\n\nThe patch is withheld.\n", check.command, style.bad("failed"),
      check.outcome == UserCheck::failed ? "on a patched copy, and passes without the patch"
                                         : "even on a copy without the patch",
      check.failure);
}

} // namespace

std::string to_text(const TuneReport &report, const Style &style) {
  if (report.starts_badly()) return refusal_opening + to_text(*report.from, style);
  Strings parts{overview(report, style)};
  for (const TunedKernel &kernel : report.result.kernels)
    if (kernel.group == TunedKernel::alone) parts.push_back(details(kernel, report.result, style));
  for (const TunedKernel *kernel : one_of_each_library(report.result))
    parts.push_back(
        fmt::format("{}  left alone: {}\n", style.bold(kernel->owner), kernel->skipped));
  if (report.from) parts.push_back(from_text(*report.from));
  if (!report.result.patch.text.empty()) parts.push_back(program_text(report.program, style));
  if (report.check) parts.push_back(check_text(*report.check, style));
  if (!report.is_rejected())
    parts.push_back(patch_text(report.result.patch, report.patch_file, report.applied, style));
  return join(parts, "\n");
}

std::string to_brief_text(const TuneReport &report, const Style &style) {
  constexpr size_t most_kernels = 4;
  if (report.starts_badly()) return refusal_opening + to_brief_text(*report.from, style);
  const TuneResult &result = report.result;
  std::string kernels;
  for (size_t shown = 0; const TunedKernel &kernel : result.kernels)
    if (kernel.group == TunedKernel::alone && shown++ < most_kernels)
      kernels += brief_details(kernel, result, style);
  Strings parts{first_lines(overview(report, style), 14), kernels};
  if (report.from) parts.push_back(from_text(*report.from));
  if (!result.patch.text.empty())
    parts.push_back(std::string(lines_of(program_text(report.program, style)).front()) + "\n");
  if (report.check) parts.push_back(first_lines(check_text(*report.check, style), 8));
  if (!report.is_rejected())
    parts.push_back(
        std::string(
            lines_of(patch_text(result.patch, report.patch_file, report.applied, style)).front()) +
        "\n");
  return join(parts, "\n");
}

} // namespace spillway
