// Which kernels have a budget, and what is known of each before the search.
#include "fit/binary_evaluator.h"
#include "machine/symbol.h"
#include "moves/candidate.h"
#include "source/kernel_lambda.h"
#include "source/tokens.h"
#include "support/error.h"
#include "toolchain/link.h"

namespace spillway {
namespace {

/// `weak`, with what `strong` says in its place.
Budget overlay(Budget weak, const Budget &strong) {
  for (const auto field : {&Budget::registers, &Budget::scalar_registers, &Budget::waves})
    if (strong.*field) weak.*field = strong.*field;
  if (strong.block) weak.block = strong.block;
  weak.no_spills |= strong.no_spills;
  return weak;
}

/// Where the kernel is named, if that is in the head of the declaration after the pragma.
std::optional<size_t> offset_after(const BudgetPragma &pragma, const SourceKernel &kernel) {
  std::vector<Span> places = kernel.places;
  if (kernel.name) places.push_back(*kernel.name);
  for (const Span &place : places)
    if (place.file == pragma.span.file && pragma.span.end <= place.begin &&
        place.end <= pragma.reach)
      return place.begin;
  return std::nullopt;
}

/// A macro that makes a whole kernel ends no head, so only the first counts.
bool is_for(const BudgetPragma &pragma, const SourceKernel &kernel, const SourceModel &model) {
  const auto own = offset_after(pragma, kernel);
  return own && std::ranges::none_of(model.kernels, [&](const SourceKernel &other) {
           return offset_after(pragma, other).value_or(*own) < *own;
         });
}

/// A template that is never instantiated is in no model, and needs no budget.
void require_kernels_after_pragmas(const SourceModel &model) {
  for (const BudgetPragma &pragma : model.pragmas) {
    const std::string head =
        model.texts.at(pragma.span.file)
            .substr(pragma.span.end, std::max(pragma.reach, pragma.span.end) - pragma.span.end);
    if (std::ranges::none_of(
            model.kernels,
            [&](const SourceKernel &kernel) { return is_for(pragma, kernel, model); }) &&
        !mentions(head, "__global__"))
      throw InputError("{}:{}: #pragma spillway must stand just before a kernel",
                       display_path(pragma.span.file), pragma.span.line);
  }
}

Budget budget_for(const SourceKernel &kernel, const Compiled &compiled, const FitOptions &options) {
  Budget own;
  for (const BudgetPragma &pragma : compiled.source.pragmas)
    if (is_for(pragma, kernel, compiled.source)) own = overlay(own, pragma.budget);
  Budget budget = options.pragmas_win ? overlay(options.budget, own) : overlay(own, options.budget);
  if (compiled.build.target.vendor() == Vendor::nvidia) budget.scalar_registers.reset();
  return budget;
}

/// A template's cap holds for all its lambdas. That is meant where a pragma gives it a budget, and
/// does no harm to other files where the edit is for one build, or the template is in this file.
SourceKernel kernel_to_fit(const Compiled &compiled, const FitOptions &options,
                           const std::string &symbol) {
  const SourceKernel kernel = compiled.source.kernel(symbol);
  const bool is_for_all =
      kernel.name &&
      (options.for_one_build || !budget_for(kernel, compiled, {}).empty() ||
       (kernel.name->file == compiled.unit->source && options.kernel_pattern.empty()));
  return !is_for_all && shares_its_template(compiled.source, kernel) ? as_lambda(kernel) : kernel;
}

/// What the user declares of the launches holds for the kernels that `--kernel` selects. An edit of
/// a template also reaches the instantiations that it leaves out, in this build or another.
bool speaks_for_all(const FitJob &job, const FitOptions &options) {
  const std::string &pattern = options.kernel_pattern;
  const bool is_template = name_of(job.evidence.baseline.symbol).ends_with('>');
  const bool names_one =
      is_template && (pattern.find('<') != pattern.npos || pattern.starts_with("_Z"));
  return job.other_instances == 0 && !names_one;
}

/// A launch in the source that goes past what the user declares takes the user's word back.
void add_declarations(FitJob &job, const FitOptions &options) {
  Evidence &evidence = job.evidence;
  const std::vector<LaunchSite> &sites = evidence.source.sites;
  const bool for_all = speaks_for_all(job, options);
  if (const auto &block = job.budget.block;
      block && for_all && std::ranges::none_of(sites, [&](const LaunchSite &site) {
        return site.most_threads > volume(*block);
      }))
    evidence.declared_block = block;
  const std::optional<int> &shared = options.dynamic_shared_bytes;
  job.unknown_dynamic_shared =
      evidence.has_dynamic_shared &&
      (!shared || !for_all || std::ranges::any_of(sites, [&](const LaunchSite &site) {
        return site.shared_bytes > *shared;
      }));
}

bool makes_a_call(std::string_view ptx, const std::string &symbol) {
  const size_t start = ptx.find(".entry " + symbol + "(");
  return start != ptx.npos && ptx.find("\tcall", start) < ptx.find("\n}", start);
}

void complete(FitJob &job, const FitOptions &options) {
  const Compiled &compiled = job.compiled;
  Evidence &evidence = job.evidence;
  std::ranges::stable_sort(job.instances, std::greater(),
                           [](const Explanation &one) { return one.kernel.resources.registers; });
  const Kernel &kernel = evidence.baseline = job.instances[0].kernel;
  evidence.source = kernel_to_fit(compiled, options, kernel.symbol);
  const bool holds = std::ranges::all_of(job.instances, [&](const Explanation &one) {
    return figures_of(one, one.kernel, job.budget).holds;
  });
  job.needs_cap = options.for_one_build && needs_linking(compiled.build) &&
                  std::ranges::any_of(job.instances, [&](const Explanation &one) {
                    return makes_a_call(compiled.build.ir, one.kernel.symbol);
                  });
  if (holds && !options.sweep && !job.needs_cap) return;
  for (const Kernel &other : compiled.build.binary.kernels) {
    if (!evidence.source.name || identifier_of(other.symbol) != identifier_of(kernel.symbol) ||
        kernel_to_fit(compiled, options, other.symbol).name != evidence.source.name)
      continue;
    if (!kernel_matches(compiled.source, options.kernel_pattern, other.symbol))
      ++job.other_instances;
    evidence.needed_threads[other.symbol] = largest_launch(other, evidence.target);
  }
  add_reach(evidence, compiled.build);
  add_declarations(job, options);
  if (const auto &block = evidence.declared_block)
    for (auto &[symbol, threads] : evidence.needed_threads)
      threads = std::min(threads, static_cast<int>(volume(*block)));

  if (job.budget.block &&
      volume(*job.budget.block) > kernel.max_threads.value_or(max_block_threads) &&
      !options.pragmas_win)
    throw InputError("{} allows {} threads a block, and --block names {}", kernel.name,
                     *kernel.max_threads, volume(*job.budget.block));
  job.block_bound = kernel.required_block ? kernel.required_block : evidence.declared_block;
  for (const Explanation &one : job.instances) {
    const int own = one.kernel.max_threads.value_or(0);
    if (!evidence.declared_block && own > (job.block_bound ? volume(*job.block_bound) : 0))
      job.block_bound = Dim3{own, 1, 1};
    job.work.push_back(work_of(compiled.build, compiled.source, one.kernel));
  }
  add_pressure(evidence, compiled.build);
  for (const Assumption &assumption : options.assumptions)
    if (assumption.value >= 0)
      evidence.ceilings[assumption.name] = assumption.value - (assumption.is_limit ? 1 : 0);
}

} // namespace

std::vector<FitJob> fit_jobs(const Compiled &compiled, const Edits &accepted,
                             const FitOptions &options) {
  require_kernels_after_pragmas(compiled.source);
  const Program program(std::make_shared<const SourceModel>(compiled.source));
  std::vector<FitJob> jobs;
  for (const Kernel &kernel : compiled.build.binary.kernels) {
    if (!kernel_matches(compiled.source, options.kernel_pattern, kernel.symbol)) continue;
    const SourceKernel source = kernel_to_fit(compiled, options, kernel.symbol);
    const Budget budget = budget_for(source, compiled, options);
    if (budget.empty() && !options.sweep) continue;
    auto job = std::ranges::find_if(jobs, [&](const FitJob &one) {
      return source.name && one.evidence.source.name == source.name;
    });
    if (job == jobs.end()) {
      jobs.push_back({compiled,
                      accepted,
                      budget,
                      {.language = compiled.unit->language,
                       .target = compiled.build.target,
                       .source = source,
                       .program = program,
                       .by_nvcc = uses_nvcc(*compiled.unit),
                       .for_one_build = options.for_one_build}});
      job = jobs.end() - 1;
    }
    const ExplainOptions launch{.kernel_pattern = kernel.symbol,
                                .block = budget.block,
                                .dynamic_shared_bytes = options.dynamic_shared_bytes};
    for (Explanation &one : explain(compiled.build, compiled.source, launch))
      if (one.kernel.symbol == kernel.symbol) job->instances.push_back(std::move(one));
  }
  for (FitJob &job : jobs) complete(job, options);
  return jobs;
}

} // namespace spillway
