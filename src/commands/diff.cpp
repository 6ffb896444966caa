#include "commands/commands.h"
#include "diff/saved_report.h"
#include "machine/symbol.h"
#include "support/error.h"
#include "toolchain/inputs.h"

namespace spillway {
namespace {

FileNames origins_of(const ExplainReport &report) {
  FileNames files;
  for (const Explanation &one : report.kernels)
    if (!one.origin.empty()) files.insert(one.origin);
  return files;
}

void keep_targets(ExplainReport &report, const Strings &targets, const OtherSide &other) {
  Strings chips;
  for (const std::string &name : targets) chips.push_back(chip_of(find_target(name).name));
  const FileNames expected = with_counterparts(other.files, origins_of(report));
  std::erase_if(report.kernels, [&](const Explanation &one) {
    return !chips.empty() && !contains(chips, chip_of(one.target.name));
  });
  if (report.kernels.empty())
    throw InputError("{} has no kernels{}", report.input,
                     chips.empty() ? "" : " for " + join(chips, ", "));
  const FileNames kept = origins_of(report);
  for (const std::string &file : expected)
    if (!kept.contains(file))
      report.skipped.push_back({file, "it now has no code for " + join(chips, ", ")});
  report.named_targets = targets;
}

/// The options that choose kernels and launches mean the same for a saved report as for a build.
void apply_options(ExplainReport &report, const ExplainOptions &options) {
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

ExplainReport read_side(const ExplainArguments &side, const Budgets &budgets,
                        const OtherSide &other) {
  if (!is_saved_report(side.input))
    return explain_report(side, find_inputs(side.input, side.targets, side.compiler, other),
                          budgets);
  ExplainReport report = read_saved_report(side.input);
  keep_targets(report, side.targets, other);
  apply_options(report, side.options);
  for (Explanation &one : report.kernels) budgets.give_block(one);
  return report;
}

/// The inputs of a side that has a source which would be built for a default target; else none.
std::vector<Input> inputs_lacking_target(const ExplainArguments &side) {
  if (!side.targets.empty() || is_saved_report(side.input)) return {};
  std::vector<Input> inputs = find_inputs(side.input, {}, side.compiler).all;
  if (std::ranges::none_of(inputs, &Input::has_default_target)) inputs.clear();
  return inputs;
}

Strings targets_of(const ExplainReport &report) {
  Strings names;
  for (const Explanation &one : report.kernels)
    if (!contains(names, one.target.name)) names.push_back(one.target.name);
  return names;
}

/// A source with no target of its own is built for those of the other side, which is read first.
std::array<ExplainReport, 2> read_sides(const ExplainArguments &old_side,
                                        const ExplainArguments &new_side, const Budgets &budgets) {
  const std::vector<Input> lacking = inputs_lacking_target(old_side);
  if (lacking.empty() || !inputs_lacking_target(new_side).empty()) {
    ExplainReport before = read_side(old_side, budgets, {});
    const OtherSide other{lacking.empty() ? targets_of(before) : Strings(), origins_of(before)};
    return {std::move(before), read_side(new_side, budgets, other)};
  }
  OtherSide other;
  for (const Input &input : lacking)
    if (std::error_code absent; !input.is_built_already && !fs::is_empty(input.file, absent))
      other.files.insert(input.name);
  ExplainReport after = read_side(new_side, budgets, other);
  return {read_side(old_side, budgets, {targets_of(after)}), std::move(after)};
}

} // namespace

void run_diff(const DiffArguments &arguments) {
  const ExplainArguments &both = arguments.both;
  require_safe_output(both.output.file,
                      {arguments.before.input, arguments.after.input, both.budgets});
  const Budgets budgets = budgets_of(both);
  const ExplainArguments before_side = arguments_for(arguments.before, both);
  auto [before, after] = read_sides(before_side, arguments_for(arguments.after, both), budgets);
  const DiffReport report = compare(std::move(before), std::move(after), budgets);
  both.output.report(report);
  if (!report.gate.passed()) throw Unmet{};
}

} // namespace spillway
