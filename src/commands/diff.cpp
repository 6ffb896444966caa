#include "commands/commands.h"
#include "machine/symbol.h"
#include "report/saved_report.h"
#include "support/error.h"

namespace spillway {
namespace {

/// The options that choose kernels and launches mean the same for a saved report as for a build.
void apply_options(ExplainReport &report, const ExplainArguments &arguments) {
  Strings chips;
  for (const std::string &name : arguments.targets) chips.push_back(chip_name(find_target(name)));
  const ExplainOptions &options = arguments.options;
  std::erase_if(report.kernels, [&](const Explanation &one) {
    return !chips.empty() && !contains(chips, chip_name(one.target));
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

ExplainReport read_side(const DiffArguments::Side &side, ExplainArguments arguments) {
  arguments.input = side.input;
  append(arguments.compiler.arguments, side.flags);
  if (!side.compiler.empty()) arguments.compiler.compiler = side.compiler;
  if (!is_saved_report(side.input)) return explain_report(arguments);
  if (!side.flags.empty() || !side.compiler.empty())
    throw InputError("{} is a saved report, so no compiler or option applies to it", side.input);
  ExplainReport report = read_saved_report(side.input);
  apply_options(report, arguments);
  return report;
}

} // namespace

void run_diff(const DiffArguments &arguments) {
  const ExplainArguments &both = arguments.both;
  require_safe_output(both.output.file,
                      {arguments.before.input, arguments.after.input, both.budgets});
  for (const std::string &input : {arguments.before.input, arguments.after.input})
    if (!fs::exists(input)) throw InputError("'{}': no such file or folder", input);
  const Budgets budgets = budgets_of(both);
  ExplainReport before = read_side(arguments.before, both);
  const DiffReport report = compare(std::move(before), read_side(arguments.after, both), budgets);
  both.output.report(report);
  if (!report.gate.passed()) throw Unmet{};
}

} // namespace spillway
