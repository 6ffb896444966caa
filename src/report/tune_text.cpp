#include "report/patch_text.h"
#include "report/report.h"

#include <fmt/format.h>

#include <utility>

namespace spillway {
namespace {

constexpr size_t candidates_shown = 5;

std::string moves_text(const Plan &plan) {
  Strings parts;
  for (const Move &move : plan) parts.push_back(move.description);
  return join(parts, ", ");
}

std::string overview(const TuneResult &result, const Style &style) {
  std::vector<Strings> rows{
      {"kernel", result.kernel_ns > 0 ? "share" : "", "baseline", "best", "speed-up", ""}};
  for (const TunedKernel &kernel : result.kernels) {
    const bool tuned = kernel.skipped.empty();
    const bool gained = !kernel.moves.empty();
    rows.push_back({shortened(kernel.name, 48),
                    result.kernel_ns > 0 ? fmt::format("{:.1f}%", 100 * kernel.share) : "",
                    kernel.timing.baseline_us > 0 ? duration_text(kernel.timing.baseline_us) : "-",
                    gained ? duration_text(kernel.timing.candidate_us) : "-",
                    gained ? style.good(fmt::format("{:.2f}x", kernel.timing.speedup())) : "-",
                    gained                      ? ""
                    : !kernel.withdrawn.empty() ? style.bad("withdrawn")
                    : tuned                     ? "no gain beyond the noise"
                                                : style.warning("left alone")});
  }
  const std::string times =
      result.kernel_ns == 0
          ? ""
          : fmt::format(": the program spent {} in kernels and {} in copies",
                        duration_text(result.kernel_ns / 1e3), duration_text(result.copy_ns / 1e3));
  return fmt::format("{}{}\n\n{}", style.bold(result.device), times, table(rows, "<>>>><", "  "));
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
  if (!kernel.checks.empty())
    rows.push_back({"verified", fmt::format("{} on {}", how, join(kernel.checks, ", "))});
  if (kernel.before && kernel.after)
    rows.push_back({"registers", fmt::format("{} before, {} after", kernel.before->registers,
                                             kernel.after->registers)});
  return rows;
}

std::string floor_text(const Headroom &headroom) {
  constexpr double near = 1.25;
  const std::string copy = fmt::format("a plain copy of its data (about {:.3g} MB) takes {}",
                                       static_cast<double>(headroom.floor.bytes) / 1e6,
                                       duration_text(headroom.floor.microseconds));
  const auto distance = headroom.distance();
  if (!distance) return "not known: it uses only a part of its buffers, since " + copy;
  return fmt::format("{}; the kernel takes {:.1f} times that{}", copy, *distance,
                     *distance < near ? ", so if it reads all of it, only less data can help" : "");
}

std::string fastest_candidates(const TunedKernel &kernel, const Style &style) {
  std::vector<Strings> rows{{"in the search", kernel.before ? "registers" : "", "moves"}};
  std::optional<double> previous;
  for (const CandidateResult &tried : kernel.tried) {
    if (rows.size() > candidates_shown || tried.outcome != CandidateResult::measured) break;
    if (std::exchange(previous, tried.speedup) == tried.speedup) continue; // the same code again
    rows.push_back({fmt::format("{:.2f}x", tried.speedup),
                    kernel.before ? std::to_string(tried.registers) : "",
                    shortened(moves_text(tried.moves), 100)});
  }
  for (std::string &title : rows.front()) title = style.dim(title);
  return rows.size() > 1 ? "\n" + table(rows, ">><", "  ") : "";
}

std::string details(const TunedKernel &kernel, const Style &style) {
  if (!kernel.skipped.empty())
    return fmt::format("{}  left alone: {}\n", style.bold(shortened(kernel.name, 80)),
                       kernel.skipped);
  std::vector<Strings> rows = winner_rows(kernel);
  if (!kernel.withdrawn.empty())
    rows.push_back({style.bad("withdrawn"),
                    "with its winner, the rebuilt program is " + on_one_line(kernel.withdrawn)});
  if (kernel.headroom) rows.push_back({"floor", floor_text(*kernel.headroom)});
  if (kernel.spread > 0)
    rows.push_back({"spread", fmt::format("its floats vary by {:.1e} from run to run, as with "
                                          "atomics; a candidate may differ by twice that",
                                          kernel.spread)});
  const CandidateCounts &counts = kernel.candidates;
  rows.push_back(
      {"candidates", fmt::format("{} measured, {} measured before, {} failed, {} wrong",
                                 counts.measured, counts.reused, counts.failed, counts.wrong)});
  for (const Advice &advice : kernel.advice)
    rows.push_back({style.warning("advice"),
                    fmt::format("{:.2f}x with {}: {}{}", advice.speedup, moves_text(advice.moves),
                                advice.move_class == MoveClass::assumed
                                    ? "--allow assumed patches this, on the grounds that "
                                    : "",
                                join(advice.conditions, "; "))});
  for (const std::string &note : kernel.notes) rows.push_back({style.warning("note"), note});
  return fmt::format("{}  {}:{}\n{}{}", style.bold(kernel.name), display_path(kernel.place->file),
                     kernel.place->line, table(rows, "<<", "  "),
                     fastest_candidates(kernel, style));
}

std::string program_text(const ProgramCheck &program, const Style &style) {
  if (program.verification)
    return "The rebuilt program is " + to_text(*program.verification, style);
  return fmt::format("{}: {}\n", style.warning("The patched program has not run"), program.reason);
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
  Strings parts{overview(report.result, style)};
  for (const TunedKernel &kernel : report.result.kernels) parts.push_back(details(kernel, style));
  if (!report.result.edits.empty()) parts.push_back(program_text(report.program, style));
  if (report.check) parts.push_back(check_text(*report.check, style));
  if (!report.is_rejected())
    parts.push_back(patch_text(report.result.patch, report.patch_file, report.applied, style));
  return join(parts, "\n");
}

} // namespace spillway
