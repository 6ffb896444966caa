#include "report/kernel_text.h"
#include "report/patch_text.h"
#include "report/report.h"

#include <fmt/format.h>

namespace spillway {
namespace {

std::string width_text(int width) { return width > 0 ? fmt::format("SIMD{}", width) : ""; }

std::string budget_text(const Fitting &fitting, const Words &words) {
  const Budget &budget = fitting.budget;
  Strings parts;
  if (fitting.simd_width) parts.push_back(width_text(*fitting.simd_width));
  if (budget.registers) parts.push_back(fmt::format("{} {}", *budget.registers, words.registers));
  if (budget.scalar_registers) parts.push_back(fmt::format("{} SGPRs", *budget.scalar_registers));
  if (budget.waves) parts.push_back(fmt::format("{} {}", *budget.waves, words.waves));
  if (!budget.no_spills) return join(parts, " and ");
  return join(parts, " and ") + (parts.empty() ? "" : " ") + "without spills";
}

std::string verdict(const FittedKernel &one, const Words &words, const Style &style) {
  const std::string budget = budget_text(one.fitting, words);
  if (!one.fitting.after.holds) return style.bad("does not fit " + budget);
  if (one.fitting.is_costly())
    return style.bad(fmt::format("fits {}, but with {:.1f} times the estimated work", budget,
                                 one.fitting.after.work));
  return style.good(
      fmt::format("{}fits {}", one.fitting.route == Fitting::unchanged ? "already " : "", budget));
}

using TitledFigures = std::vector<std::pair<std::string, FitFigures>>;

std::string figures_table(const TitledFigures &all, const Words &words) {
  std::vector<Strings> rows{{"", "width", words.registers, words.scalar_registers, "spills",
                             "stack", words.shared, words.waves, "instructions", "estimated work"}};
  for (const auto &[title, figures] : all) {
    const Resources &used = figures.resources;
    rows.push_back({title, width_text(figures.simd_width), std::to_string(used.registers),
                    *words.scalar_registers != '\0' ? std::to_string(used.scalar_registers) : "",
                    figures.simd_width > 0 ? fmt::format("{} B", used.spill_bytes) : "",
                    fmt::format("{} B", used.stack_bytes), fmt::format("{} B", used.shared_bytes),
                    std::to_string(figures.waves), std::to_string(figures.instructions),
                    figures.work > 0 ? fmt::format("{:.2f}", figures.work) : ""});
  }
  return table_of_filled_columns(rows, "<>>>>>>>>>", "  ");
}

std::string figures_table(const FittedKernel &one, const Words &words) {
  const Fitting &fitting = one.fitting;
  TitledFigures all{{"before", one.before}};
  if (fitting.route != Fitting::unchanged && !fitting.simd_width)
    all.emplace_back("the cap alone", fitting.vendor_cap);
  if (fitting.route != Fitting::unchanged) all.emplace_back("with the patch", fitting.patched);
  if (fitting.route == Fitting::passes) all.emplace_back("with LLVM passes", fitting.after);
  return figures_table(all, words);
}

/// What holds a kernel back when registers do not.
std::string obstacle(const FittedKernel &one, const Words &words) {
  const FitFigures &closest = one.fitting.after;
  if (one.fitting.simd_width) return "it stays at " + width_text(closest.simd_width);
  Usage usage = one.kernel.usage(volume(one.launch.block), one.launch.dynamic_shared_bytes);
  usage.registers = usage.scalar_registers = 0;
  const Occupancy most = occupancy(one.target, usage);
  if (most.waves < one.fitting.budget.waves)
    return fmt::format("with blocks of {}, {} no more than {} {}", describe(one.launch.block),
                       most.limiter == Limiter::none
                           ? "this chip holds"
                           : limiter_text(most.limiter, words) + " allows",
                       most.waves, words.waves);
  return fmt::format("the closest is {} {}", closest.resources.registers, words.registers) +
         (one.fitting.budget.scalar_registers
              ? fmt::format(" and {} SGPRs", closest.resources.scalar_registers)
              : "") +
         (one.fitting.budget.no_spills
              ? fmt::format(" with {} B of spills", closest.resources.spill_bytes)
              : "");
}

std::string fitting_text(const FittedKernel &one, const Words &words, const Style &style) {
  const Fitting &fitting = one.fitting;
  std::vector<Strings> rows;
  if (!fitting.after.holds) rows.push_back({style.bad("not met"), obstacle(one, words)});
  for (const Step &move : fitting.moves)
    rows.push_back({&move == fitting.moves.data() ? "moves" : "", move.description});
  if (fitting.route != Fitting::unchanged)
    rows.push_back(
        {"route",
         fitting.route == Fitting::source
             ? "source: the patch is all that it takes"
             : "LLVM passes, which give a binary; the patch goes as far as the source can"});
  for (const std::string &note : fitting.notes)
    rows.push_back({fitting.is_costly() && &note == fitting.notes.data() ? style.bad("warning")
                                                                         : style.warning("note"),
                    note});
  return fmt::format("{}  {}  {}\n{}{}{}{}", style.bold(one.kernel.name), one.target.name,
                     verdict(one, words, style), figures_table(one, words),
                     rows.empty() ? "" : "\n", table(rows, "<<", "  "),
                     fitting.in_the_way
                         ? snapshot_text(*fitting.in_the_way, "in the way, at",
                                         fitting.budget.scalar_registers.has_value(), words, style)
                         : "");
}

std::string widths_text(const FittedKernel &one, const Words &words, const Style &style) {
  TitledFigures all{{"as it is", one.before}};
  std::string notes;
  for (const Fitting &step : one.sweep) {
    const std::string width = width_text(*step.simd_width);
    if (step.after.holds) all.emplace_back(fmt::format("--simd {}", *step.simd_width), step.after);
    for (const std::string &note : step.notes)
      if (notes.find(note) == std::string::npos)
        notes += fmt::format(
            "  {} {}\n", step.after.holds ? style.warning("note:") : style.bad(width + " not met:"),
            note);
  }
  return fmt::format("{}  {}  with blocks of {}\n{}{}", style.bold(one.kernel.name),
                     one.target.name, describe(one.launch.block), figures_table(all, words), notes);
}

std::string sweep_text(const FittedKernel &one, const Words &words, const Style &style) {
  if (one.before.simd_width > 0) return widths_text(one, words, style);
  const std::string title =
      fmt::format("{}  {}  {} {}, {} {} with blocks of {}\n", style.bold(one.kernel.name),
                  one.target.name, one.before.resources.registers, words.registers,
                  one.before.waves, words.waves, describe(one.launch.block));
  if (one.sweep.empty())
    return title + "  Fewer registers would give no more " + words.waves + ".\n";
  std::vector<Strings> rows{{"", "", "the cap alone", "", "", "fitted"},
                            {words.waves, "budget", words.registers, "spills", "instructions",
                             words.registers, "spills", "instructions", words.shared, "route"}};
  for (const Fitting &step : one.sweep) {
    Strings &row = rows.emplace_back(
        Strings{std::to_string(*step.budget.waves), std::to_string(*step.budget.registers)});
    for (const FitFigures &figures : {step.vendor_cap, step.after})
      append(row, {std::to_string(figures.resources.registers),
                   fmt::format("{} B", figures.resources.spill_bytes),
                   fmt::format("{:+}", figures.instructions - one.before.instructions)});
    append(row, {fmt::format("{} B", step.after.resources.shared_bytes),
                 step.after.holds ? route_names.at(step.route) : style.bad("not met")});
  }
  return title + table(rows, ">>>>>>>>><", "  ");
}

std::string choice_text(const FittedKernel &one) {
  Strings moves;
  for (const Step &move : one.fitting.moves) moves.push_back(move.description);
  return fmt::format("{} {} on {}: {}", one.kernel.name, verdict(one, words_for(one.target), {}),
                     one.target.name, join(moves, "; "));
}

} // namespace

std::string to_text(const FitReport &report, const Style &style) {
  Strings parts;
  for (const FittedKernel &one : report.result.kernels)
    parts.push_back(
        (report.is_sweep ? sweep_text : fitting_text)(one, words_for(one.target), style));
  if (report.is_sweep) return join(parts, "\n");
  if (!report.binary_file.empty())
    parts.push_back(fmt::format("The binary is in {}.\n", report.binary_file.string()));
  else if (std::ranges::any_of(report.result.kernels, [](const FittedKernel &one) {
             return one.fitting.route == Fitting::passes;
           }))
    parts.emplace_back("--binary FILE saves what the passes made.\n");
  parts.push_back(patch_text(report.result.patch, report.patch_file, report.applied, style));
  return join(parts, "\n");
}

Diagnostics diagnostics_of(const FitReport &report) {
  Diagnostics all;
  for (const FittedKernel &one : report.result.kernels) {
    const Words words = words_for(one.target);
    if (one.fitting.is_costly())
      all.push_back({.check = std::string(costly_fit.name),
                     .severity = Finding::warning,
                     .place = one.place,
                     .message = verdict(one, words, {}),
                     .kernel = one.kernel.name,
                     .target = one.target.name});
    if (report.is_sweep || one.fitting.after.holds) continue;
    all.push_back({.check = std::string(over_budget.name),
                   .place = one.place,
                   .message = fmt::format("{}: {}", verdict(one, words, {}), obstacle(one, words)),
                   .kernel = one.kernel.name,
                   .target = one.target.name});
  }
  return all;
}

std::string failures_text(const FitResult &result) {
  Strings parts;
  for (const FittedKernel &one : result.kernels)
    if (!one.fitting.after.holds)
      parts.push_back((one.place.line > 0
                           ? fmt::format("{}:{}: ", shown_path(one.place.file), one.place.line)
                           : "") +
                      "error: " + fitting_text(one, words_for(one.target), {}));
  return join(parts, "\n");
}

std::string choices_text(const FitResult &result) {
  Strings lines;
  for (const FittedKernel &one : result.kernels)
    if (one.fitting.compiles > 0)
      lines.push_back((one.fitting.is_costly() ? "spillway: warning: " : "spillway: ") +
                      choice_text(one));
  if (!lines.empty()) lines.back() += " (cc --save-patch keeps the edits)";
  return join(lines, "\n");
}

std::string patch_of_build(const FitResult &result) {
  std::string head;
  for (const FittedKernel &one : result.kernels) {
    if (one.fitting.route == Fitting::unchanged) continue;
    head += choice_text(one) + "\n";
    for (const std::string &note : one.fitting.notes) head += fmt::format("  note: {}\n", note);
  }
  return fmt::format(
      "{}\nThese edits are for this build's macros and options; `spillway fit` makes "
      "a patch for every build.\nThey apply with `patch -p1` in {}.\n\n{}",
      head, result.patch.folder.string(), result.patch.text);
}

} // namespace spillway
