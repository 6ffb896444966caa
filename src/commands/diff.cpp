#include "commands/commands.h"
#include "machine/symbol.h"
#include "report/saved_report.h"
#include "support/error.h"
#include "toolchain/inputs.h"

namespace spillway {
namespace {

/// The options that choose kernels and launches mean the same for a saved report as for a build.
void apply_options(ExplainReport &report, const ExplainArguments &arguments) {
  Strings chips;
  for (const std::string &name : arguments.targets)
    chips.push_back(chip_of(find_target(name).name));
  const ExplainOptions &options = arguments.options;
  std::erase_if(report.kernels, [&](const Explanation &one) {
    return !chips.empty() && !contains(chips, chip_of(one.target.name));
  });
  if (report.kernels.empty())
    throw InputError("{} has no kernels{}", report.input,
                     chips.empty() ? "" : " for " + join(chips, ", "));
  Strings symbols;
  for (const Explanation &one : report.kernels) symbols.push_back(one.kernel.symbol);
  require_kernel_match(options.kernel_pattern, symbols);
  std::erase_if(report.kernels, [&](const Explanation &one) {
    return !kernel_matches(options.kernel_pattern, one.kernel.symbol);
  });
  for (Explanation &one : report.kernels)
    if (options.block || options.dynamic_shared_bytes)
      relaunch(one, {options.block.value_or(one.launch.block),
                     options.block ? AssumedLaunch::option : one.launch.origin,
                     options.dynamic_shared_bytes.value_or(one.launch.dynamic_shared_bytes)});
}

ExplainArguments arguments_for(const DiffArguments::Side &side, ExplainArguments arguments) {
  if (!fs::exists(side.input)) throw InputError("'{}': no such file or folder", side.input);
  if (is_saved_report(side.input) && (!side.flags.empty() || !side.compiler.empty()))
    throw InputError("{} is a saved report, so no compiler or option applies to it", side.input);
  arguments.input = side.input;
  append(arguments.compiler.arguments, side.flags);
  if (!side.compiler.empty()) arguments.compiler.compiler = side.compiler;
  return arguments;
}

ExplainReport read_side(const ExplainArguments &arguments) {
  if (!is_saved_report(arguments.input)) return explain_report(arguments);
  ExplainReport report = read_saved_report(arguments.input);
  apply_options(report, arguments);
  return report;
}

/// Whether it is source that would be built for a default target, which its notes then say.
bool lacks_target(const ExplainArguments &side) {
  return side.targets.empty() && !is_saved_report(side.input) &&
         !find_inputs(side.input, {}, side.compiler).all[0].notes.empty();
}

/// A source with no target of its own is built for those of the other side.
std::array<ExplainReport, 2> read_sides(std::array<ExplainArguments, 2> sides) {
  const size_t first = lacks_target(sides[0]) && !lacks_target(sides[1]) ? 1 : 0;
  ExplainArguments &second = sides.at(1 - first);
  std::array<ExplainReport, 2> reports;
  reports.at(first) = read_side(sides.at(first));
  if (lacks_target(second) && !lacks_target(sides.at(first)))
    for (const Explanation &one : reports.at(first).kernels)
      if (!contains(second.targets, one.target.name)) second.targets.push_back(one.target.name);
  reports.at(1 - first) = read_side(second);
  return reports;
}

} // namespace

void run_diff(const DiffArguments &arguments) {
  const ExplainArguments &both = arguments.both;
  require_safe_output(both.output.file,
                      {arguments.before.input, arguments.after.input, both.budgets});
  const Budgets budgets = budgets_of(both);
  auto [before, after] =
      read_sides({arguments_for(arguments.before, both), arguments_for(arguments.after, both)});
  const DiffReport report = compare(std::move(before), std::move(after), budgets);
  both.output.report(report);
  if (!report.gate.passed()) throw Unmet{};
}

} // namespace spillway
