#include "analysis/slow_compile.h"
#include "checks/check.h"
#include "checks/examine.h"
#include "commands/commands.h"
#include "commands/input_files.h"
#include "machine/symbol.h"
#include "source/kernel_lambda.h"
#include "support/error.h"
#include "support/interrupt.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "toolchain/compile_time.h"
#include "toolchain/inputs.h"
#include "toolchain/toolchain.h"
#include "toolchain/tools.h"

#include <atomic>
#include <future>
#include <set>

namespace spillway {
namespace {

/// What came of one input.
struct Explained {
  Strings symbols;
  std::vector<Explanation> kernels;
  std::optional<BuildCost> cost;
  std::optional<LeftOut> failure;
};

class Explainer {
public:
  Explainer(const ExplainArguments &arguments, const Budgets &budgets, bool one_of_many)
      : arguments_(arguments), budgets_(budgets), one_of_many_(one_of_many) {}

  Explained explain_input(const Input &input) const {
    const Compiled compiled = input.unit ? compile(input) : load(input);
    ExplainOptions options = arguments_.options;
    options.with_listing |= arguments_.listing_if_possible;
    if (!options.dynamic_shared_bytes) options.dynamic_shared_bytes = input.shared_bytes;
    if (input.block_threads) options.launched_block = Dim3{*input.block_threads, 1, 1};
    Explained outcome{.kernels = explain(compiled.build, compiled.source, options)};
    for (const Kernel &kernel : compiled.build.binary.kernels)
      outcome.symbols.push_back(kernel.symbol);
    for (const SourceKernel &kernel : compiled.source.kernels)
      if (kernel.lambda != nullptr) outcome.symbols.push_back(kernel.lambda->name);
    for (Explanation &one : outcome.kernels) {
      if (one_of_many_) one.origin = input.name;
      one.from_source = input.unit.has_value();
      if (input.has_default_target)
        one.notes.push_back(fmt::format("no target was named, so this is for {}; pass --target",
                                        input.target.name));
      budgets_.give_block(one);
    }
    if (!arguments_.summary) read_code(compiled, options, outcome.kernels);
    if (arguments_.unroll && compiled.unit)
      compare_unroll_factors(compiled, *arguments_.unroll, outcome.kernels);
    if (arguments_.compile_time) outcome.cost = measure(input, compiled, outcome.kernels);
    return outcome;
  }

private:
  Compiled compile(const Input &input) const {
    toolchain_for(*input.unit, input.target);
    Compiled compiled{.unit = arguments_.optimisation
                                  ? with_optimisation(*input.unit, *arguments_.optimisation)
                                  : input.unit,
                      .limits = arguments_.limits};
    auto source = std::async(std::launch::async, [&] {
      return read_source_model(*compiled.unit, input.target, Detail::outline);
    });
    try {
      compiled.build = build(*compiled.unit, input.target,
                             {.with_ir = !arguments_.summary || arguments_.compile_time,
                              .with_remarks = true,
                              .limits = arguments_.limits});
    } catch (const CompileStopped &stopped) {
      const std::string cause = likely_cause_of_slow_compile(source.get());
      throw CompileStopped(
          "{}.\n{}\n--time-limit and --memory-limit set the limits, and --opt 1 builds faster.",
          stopped.what(),
          cause.empty() ? "No loop or function in your source stands out as the cause."
                        : "Likely cause: " + cause + ".");
    }
    compiled.source = source.get();
    return compiled;
  }

  /// A binary's line tables lead to its source, which gives names as long as it has not changed
  /// since.
  Compiled load(const Input &input) const {
    Compiled compiled{.build = input.load(arguments_.limits)};
    if (arguments_.summary || !compiled.build.binary.has_line_tables) return compiled;
    for (const fs::path &file : files_in_line_table(compiled.build.bytes)) {
      const auto language = is_amp_source(file) ? Language::amp : language_of(file);
      if (std::error_code absent;
          !language || is_shader(*language) || extension_of(file) == ".cuh" ||
          fs::last_write_time(file, absent) > fs::last_write_time(input.file) || absent)
        continue;
      Unit unit = unit_for(file, {.arguments = arguments_.compiler.arguments}, Language::cuda);
      if (unit.language == Language::cuda && input.target.vendor() == Vendor::amd)
        unit.language = Language::hip;
      const bool can_parse = unit.language == Language::opencl || unit.language == Language::amp ||
                             (unit.language == Language::cuda ? find_nvcc() : find_hip()).path;
      if (can_parse) compiled.source = read_source_model(unit, input.target, Detail::outline);
      break;
    }
    return compiled;
  }

  /// Without a disassembler the resources still stand, unless the user asked for more.
  void read_code(const Compiled &compiled, const ExplainOptions &options,
                 std::vector<Explanation> &kernels) const try {
    examine(compiled, options, kernels);
    if (options.at && !kernels.empty() && kernels[0].code_was_read && !kernels[0].registers)
      throw InputError("--at needs live registers, which are not traced for {}; --asm lists the "
                       "code of each line",
                       compiled.build.target.name);
  } catch (const MissingTool &missing) {
    if (arguments_.options.with_listing || options.at) throw;
    for (Explanation &one : kernels)
      one.notes.push_back(fmt::format("no holders, loops or findings: {}", missing.what()));
  }

  BuildCost measure(const Input &input, const Compiled &compiled,
                    std::vector<Explanation> &kernels) const {
    BuildCost cost{input.name, input.target.name, compiled.build.binary.size};
    if (!compiled.unit) return cost;
    Strings symbols;
    for (const Explanation &one : kernels) symbols.push_back(one.kernel.symbol);
    const CompileTimes times =
        time_compile(*compiled.unit, compiled.build, symbols, arguments_.limits);
    cost.stages = times.stages;
    for (Explanation &one : kernels)
      if (times.kernels.contains(one.kernel.symbol))
        one.compile_cost = times.kernels.at(one.kernel.symbol);
    return cost;
  }

  const ExplainArguments &arguments_;
  const Budgets &budgets_;
  bool one_of_many_;
};

LeftOut left_out(const Input &input, const Error &error) {
  return {input.name, error.what(),
          input.is_built_already ? LeftOut::built_already
          : input.unit           ? LeftOut::not_compiled
                                 : LeftOut::unreadable};
}

std::vector<Explained> explain_all(const ExplainArguments &arguments, const Inputs &found,
                                   const Budgets &budgets) {
  const std::vector<Input> &inputs = found.all;
  const bool one_of_many =
      std::ranges::any_of(inputs, [&](const Input &input) { return input.name != inputs[0].name; });
  const Explainer explainer(arguments, budgets, one_of_many || found.is_folder);
  std::vector<Explained> outcomes(inputs.size());
  std::atomic<size_t> done = 0;
  const auto work = [&](size_t i) {
    check_interrupt();
    if (inputs.size() > 1) show_progress("explaining", done, inputs.size(), inputs[i].name);
    try {
      outcomes[i] = explainer.explain_input(inputs[i]);
    } catch (const InputError &error) {
      if (!one_of_many && inputs[i].unit) throw;
      outcomes[i].failure = left_out(inputs[i], error);
    } catch (const MissingTool &error) {
      if (!inputs[i].is_built_already) throw;
      outcomes[i].failure = left_out(inputs[i], error);
    }
    ++done;
  };
  if (arguments.compile_time) // compiles that are timed must not share the cores
    for (size_t i = 0; i < inputs.size(); ++i) work(i);
  else
    parallel_for(inputs.size(), work);
  clear_progress();
  return outcomes;
}

/// `--at` and `--unroll` leave only the kernels that have the line.
void keep_kernels_asked_about(const ExplainArguments &arguments,
                              std::vector<Explanation> &kernels) {
  const auto keep = [&](const NamedLine &line, const char *what, auto has_it,
                        auto lines_of_kernel) {
    std::set<Location> known;
    for (const Explanation &one : kernels)
      for (const auto &entry : lines_of_kernel(one))
        known.insert({entry.place.file, entry.place.line});
    std::erase_if(kernels, std::not_fn(has_it));
    if (!kernels.empty()) return;
    Strings names;
    for (const Location &place : known)
      names.push_back(fmt::format("{}:{}", display_path(place.file), place.line));
    const std::string wanted = fmt::format("{}:{}", line.file, line.line);
    throw InputError("{} {}; {}", what, wanted,
                     names.empty() ? "that needs a source, or a binary with line tables"
                                   : suggest(wanted, names));
  };
  if (arguments.options.at)
    keep(
        *arguments.options.at, "no machine code comes from",
        [](const Explanation &one) { return one.registers && one.registers->at; },
        [](const Explanation &one) {
          return one.registers ? one.registers->lines : std::vector<LinePressure>{};
        });
  if (arguments.unroll)
    keep(
        arguments.unroll->line, "no kernel's source has a loop that starts at",
        [](const Explanation &one) { return one.unrolling.has_value(); },
        [](const Explanation &one) { return one.loops; });
}

/// All the code of a library would make a page too large to send or to open.
void keep_listings_of_the_worst(std::vector<Explanation> &kernels) {
  int64_t left = 1'000'000; // instructions
  for (const Explanation *ranked_one : ranked(kernels)) {
    Explanation &one = kernels[ranked_one - kernels.data()];
    const bool fits = left > 0;
    left -= one.kernel.instructions;
    if (fits || one.listing.empty()) continue;
    one.listing = {};
    one.notes.emplace_back("its machine code is left out to keep this page small; pass `--kernel` "
                           "with its name, or `--asm` for that of all");
  }
}

void print_check_pages(const ExplainArguments &arguments) {
  if (!contains(std::array{"text", "json", "markdown"}, arguments.output.format))
    throw InputError("--check prints text, Markdown or JSON, and not {}", arguments.output.format);
  const bool all = lower_case(*arguments.check) == "all";
  const Check *one = all ? nullptr : &find_check(*arguments.check);
  arguments.output.report(CheckPages{all ? all_checks() : std::span(&one, 1)});
}

} // namespace

ExplainReport explain_report(const ExplainArguments &arguments, const Inputs &inputs,
                             const Budgets &budgets) {
  for (const Input &input : inputs.all) protect(input);
  if (arguments.optimisation && !inputs.all[0].unit)
    throw InputError("--opt needs a source, and {} is compiled already", arguments.input);

  ExplainReport report{.skipped = inputs.skipped,
                       .summary_only = arguments.summary,
                       .input = arguments.input.empty() ? arguments.compiler.database.string()
                                                        : arguments.input,
                       .named_targets = arguments.targets,
                       .kernel_pattern = arguments.options.kernel_pattern};
  Strings symbols;
  Strings failures;
  for (Explained &outcome : explain_all(arguments, inputs, budgets)) {
    append(symbols, outcome.symbols);
    std::ranges::move(outcome.kernels, std::back_inserter(report.kernels));
    if (outcome.cost) report.builds.push_back(std::move(*outcome.cost));
    if (!outcome.failure) continue;
    report.skipped.push_back(*outcome.failure);
    failures.push_back(outcome.failure->text());
  }
  if (symbols.empty() && !failures.empty()) throw InputError("{}", join(failures, "\n"));
  if (symbols.empty() && inputs.all[0].unit && inputs.all[0].unit->language == Language::opencl)
    throw InputError("{} has no kernels for {}; an #if may leave them out", inputs.all[0].name,
                     inputs.all[0].target.name);
  if (symbols.empty())
    throw InputError("{} has no kernels{}", inputs.all[0].name,
                     inputs.all[0].unit ? "; a kernel template needs an instantiation or a launch"
                                        : "");
  require_kernel_match(arguments.options.kernel_pattern, symbols);
  keep_kernels_asked_about(arguments, report.kernels);
  if (!inputs.is_folder) report.failures = failures; // a folder may hold anything
  return report;
}

Budgets budgets_of(const ExplainArguments &arguments) {
  if (arguments.budgets.empty()) return {};
  Budgets budgets = read_budgets(arguments.budgets);
  budgets.of_all_kernels =
      arguments.options.kernel_pattern.empty() && !arguments.options.at && !arguments.unroll;
  if (arguments.options.block)
    for (BudgetEntry &entry : budgets.entries) entry.block.reset();
  return budgets;
}

void run_explain(ExplainArguments arguments) {
  require_safe_output(arguments.output.file, {arguments.input, arguments.budgets});
  if (arguments.check) return print_check_pages(arguments);
  const Budgets budgets = budgets_of(arguments);
  arguments.listing_if_possible =
      arguments.output.format == "html" && !arguments.options.with_listing;
  ExplainReport report = explain_report(
      arguments, find_inputs(arguments.input, arguments.targets, arguments.compiler), budgets);
  if (arguments.listing_if_possible) keep_listings_of_the_worst(report.kernels);
  if (!budgets.entries.empty()) report.gate = hold_to(budgets, report);
  arguments.output.report(report);
  if (!report.failures.empty())
    throw InputError("the report leaves out {}", join(report.failures, "\n"));
  if (report.gate && !report.gate->passed()) throw Unmet{};
}

} // namespace spillway
