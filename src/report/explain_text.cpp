#include "report/diff_text.h"
#include "report/kernel_text.h"
#include "report/report.h"

namespace spillway {
namespace {

constexpr size_t many_kernels = 4;

/// Triton's variants differ in the middle of their names.
std::string listed_name(const std::string &name) {
  return shortened(name, name.find("<num_warps=") == name.npos ? 60 : 120);
}

std::string summary(const ExplainReport &report, const Style &style) {
  std::vector<Strings> rows{{"kernel", "target", "SIMD", "registers", "spills", "stack", "shared",
                             "occupancy", "limited by", "findings", ""}};
  for (const Explanation *one : ranked(report.kernels)) {
    const Resources &used = one->kernel.resources;
    const int width = simd_width_of(one->target, one->kernel);
    Strings checks;
    for (const Finding &finding : one->findings)
      if (!contains(checks, finding.check)) checks.push_back(finding.check);
    rows.push_back({listed_name(one->kernel.name), one->target.name,
                    width > 0 ? std::to_string(width) : "",
                    fmt::format("{}{}", used.registers, awaits_linking(*one) ? "+" : ""),
                    used.spill_bytes > 0 ? style.bad(bytes_text(used.spill_bytes)) : "-",
                    one->kernel.unbounded_stack ? style.bad("unbounded")
                    : awaits_linking(*one)      ? "unlinked"
                    : used.stack_bytes > 0      ? bytes_text(used.stack_bytes)
                                                : "-",
                    used.shared_bytes > 0 ? bytes_text(used.shared_bytes) : "-",
                    fmt::format("{}{}/{}", awaits_linking(*one) ? "<=" : "", one->occupancy.waves,
                                one->occupancy.max_waves),
                    one->occupancy.limiter == Limiter::none
                        ? "-"
                        : limiter_text(one->occupancy.limiter, words_for(one->target)),
                    join(checks, " "), style.dim(one->origin)});
  }
  return fmt::format("{}\n{}",
                     style.bold(count_of(report.kernels.size(), "kernel") + ", the worst first"),
                     table_of_filled_columns(rows, "<<>>>>>><<<", "  "));
}

std::string build_text(const BuildCost &build, const Style &style) {
  std::vector<Strings> rows;
  if (!build.stages.empty()) rows.push_back({"stage", "time", "peak memory"});
  for (const Cost &stage : build.stages)
    rows.push_back({stage.name, duration_text(1e6 * stage.seconds), bytes_text(stage.peak_bytes)});
  const BinarySize &size = build.size;
  return fmt::format("{}  {}\n{}  the binary has {}: {} of code, {} of debug data, {} of "
                     "constants, symbols and headers\n",
                     style.bold("building " + build.name), build.target, table(rows, "<>>", "  "),
                     bytes_text(size.code + size.debug + size.other), bytes_text(size.code),
                     bytes_text(size.debug), bytes_text(size.other));
}

} // namespace

std::string to_text(const ExplainReport &report, const Style &style) {
  Strings parts;
  if (report.summary_only || report.kernels.size() >= many_kernels)
    parts.push_back(summary(report, style));
  for (const LeftOut &skipped : report.skipped)
    parts.push_back(fmt::format("{} {}\n", style.warning("left out:"), skipped.text()));
  for (const BuildCost &build : report.builds) parts.push_back(build_text(build, style));
  FoldedFindings folded;
  for (const FoldedFinding &one : folded_findings(report.kernels))
    folded[one.finding] = one.kernels.size();
  if (!report.summary_only && report.kernels.size() >= many_kernels)
    for (const Explanation *one : ranked(report.kernels))
      parts.push_back(kernel_text(*one, folded, style));
  else if (!report.summary_only)
    for (const Explanation &one : report.kernels) parts.push_back(kernel_text(one, folded, style));
  if (report.gate) parts.push_back(gate_text(*report.gate, budgets_tally(*report.gate), style));
  return join(parts, "\n");
}

std::string to_brief_text(const ExplainReport &report, const Style &style) {
  std::string findings;
  for (const Diagnostic &one : diagnostics_of(report)) {
    findings +=
        on_one_line(fmt::format("{}: {} [{}]", place_text(one.place), one.headline(), one.check)) +
        "\n";
    if (!one.details.empty()) findings += "    " + on_one_line(one.details.back()) + "\n";
  }
  std::string left_out;
  for (const LeftOut &skipped : report.skipped)
    left_out += fmt::format("{} {}\n", style.warning("left out:"), on_one_line(skipped.text()));
  Strings parts{first_lines(summary(report, style), 18), first_lines(left_out, 4),
                first_lines(findings, 35)};
  std::erase(parts, "");
  return join(parts, "\n");
}

std::string to_text(const CheckPages &pages, const Style &style) {
  Strings parts;
  if (pages.checks.size() > 1)
    parts.emplace_back("# Checks\n\n`spillway explain --check NAME` prints one of these pages, and "
                       "`--check all` this whole file.\n"
                       "[explain](explain.md#findings) says how to silence a finding.\n");
  for (const Check *check : pages.checks)
    parts.push_back(fmt::format("{}\n\n{}.\n\n{}\n", style.bold(fmt::format("## {}", check->name)),
                                check->summary, trim(check->page)));
  return join(parts, "\n");
}

} // namespace spillway
