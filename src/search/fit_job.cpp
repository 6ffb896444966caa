// Which kernels have a budget, and what is known of each before the search.
#include "machine/symbol.h"
#include "search/fit_trials.h"
#include "search/job.h"
#include "source/tokens.h"
#include "support/error.h"

namespace spillway {
namespace {

/// `weak`, with what `strong` says in its place.
Budget overlay(Budget weak, const Budget &strong) {
  for (const auto field : {&Budget::registers, &Budget::scalar_registers, &Budget::waves})
    if (strong.*field) weak.*field = strong.*field;
  if (strong.block) weak.block = strong.block;
  return weak;
}

bool stands_before(const BudgetPragma &pragma, const Span &name) {
  return name.file == pragma.span.file && pragma.span.end <= name.begin && name.end <= pragma.reach;
}

bool is_for(const BudgetPragma &pragma, const SourceKernel &kernel) {
  return (kernel.name && stands_before(pragma, *kernel.name)) ||
         std::ranges::any_of(kernel.declarations, [&](const Declaration &one) {
           return stands_before(pragma, {one.head.file, one.head.end, one.head.end});
         });
}

/// A template that is never instantiated is in no model, and needs no budget.
void require_kernels_after_pragmas(const SourceModel &model) {
  for (const BudgetPragma &pragma : model.pragmas) {
    const std::string head =
        model.texts.at(pragma.span.file)
            .substr(pragma.span.end, std::max(pragma.reach, pragma.span.end) - pragma.span.end);
    if (std::ranges::none_of(model.kernels,
                             [&](const SourceKernel &kernel) { return is_for(pragma, kernel); }) &&
        !mentions(head, "__global__"))
      throw InputError("{}:{}: #pragma spillway must stand just before a kernel",
                       display_path(pragma.span.file), pragma.span.line);
  }
}

Budget budget_for(const SourceKernel &kernel, const Compiled &compiled, const FitOptions &options) {
  Budget own;
  for (const BudgetPragma &pragma : compiled.source.pragmas)
    if (is_for(pragma, kernel)) own = overlay(own, pragma.budget);
  Budget budget = options.pragmas_win ? overlay(options.budget, own) : overlay(own, options.budget);
  if (compiled.build.target.vendor() == Vendor::nvidia) budget.scalar_registers.reset();
  return budget;
}

bool has_dynamic_shared(const Subject &subject) {
  return std::ranges::count(subject.source.parameters, Parameter::local_pointer, &Parameter::kind) >
             0 ||
         std::ranges::any_of(subject.texts, [](const auto &file) {
           const std::vector<Token> tokens = tokenize(file.second);
           return std::ranges::adjacent_find(tokens, [](const Token &a, const Token &b) {
                    return a.text == "HIP_DYNAMIC_SHARED" ||
                           (a.text == "extern" && (b.text == "__shared__" || b.text == "volatile" ||
                                                   b.text == "__align__")) ||
                           (a.text == "__shared__" && b.text == "extern");
                  }) != tokens.end();
         });
}

void complete(FitJob &job, const FitOptions &options) {
  const Compiled &compiled = job.compiled;
  Subject &subject = job.subject;
  std::ranges::stable_sort(job.instances, std::greater(),
                           [](const Explanation &one) { return one.kernel.resources.registers; });
  const Kernel &kernel = subject.baseline = job.instances[0].kernel;
  subject.source = kernel_in(compiled.source, kernel.symbol);
  const bool holds = std::ranges::all_of(job.instances, [&](const Explanation &one) {
    return figures_of(one, one.kernel, job.budget).holds;
  });
  if (holds && !options.sweep) return;
  for (const Kernel &other : compiled.build.binary.kernels)
    if (subject.source.name && !kernel_matches(options.kernel_pattern, other.symbol) &&
        kernel_in(compiled.source, other.symbol).name == subject.source.name)
      ++job.other_instances;

  if (job.budget.block &&
      volume(*job.budget.block) > kernel.max_threads.value_or(max_block_threads) &&
      !options.pragmas_win)
    throw InputError("{} allows {} threads a block, and --block names {}", kernel.name,
                     *kernel.max_threads, volume(*job.budget.block));
  job.block_bound = kernel.required_block ? kernel.required_block : job.budget.block;
  for (const Explanation &one : job.instances) {
    const int own = one.kernel.max_threads.value_or(0);
    if (!job.budget.block && own > (job.block_bound ? volume(*job.block_bound) : 0))
      job.block_bound = Dim3{own, 1, 1};
    job.work.push_back(work_of(compiled.build, compiled.source, one.kernel));
  }
  const bool known_at_site = !subject.source.sites.empty() &&
                             std::ranges::all_of(subject.source.sites, [](const LaunchSite &site) {
                               return site.shared_bytes.has_value();
                             });
  job.unknown_dynamic_shared =
      !options.dynamic_shared_bytes && !known_at_site && has_dynamic_shared(subject);
  add_pressure_facts(subject, compiled.build, compiled.source);
  for (const Assumption &assumption : options.assumptions)
    if (assumption.value >= 0)
      subject.ceilings[assumption.name] = assumption.value - (assumption.is_limit ? 1 : 0);
}

} // namespace

std::vector<FitJob> fit_jobs(const Compiled &compiled, const Edits &accepted,
                             const FitOptions &options) {
  require_kernels_after_pragmas(compiled.source);
  std::vector<FitJob> jobs;
  for (const Kernel &kernel : compiled.build.binary.kernels) {
    if (!kernel_matches(options.kernel_pattern, kernel.symbol)) continue;
    const SourceKernel source = kernel_in(compiled.source, kernel.symbol);
    const Budget budget = budget_for(source, compiled, options);
    if (budget.empty() && !options.sweep) continue;
    auto job = std::ranges::find_if(jobs, [&](const FitJob &one) {
      return source.name && one.subject.source.name == source.name;
    });
    if (job == jobs.end()) {
      jobs.push_back({compiled,
                      accepted,
                      budget,
                      {.language = compiled.unit->language,
                       .target = compiled.build.target,
                       .source = source,
                       .texts = compiled.source.texts,
                       .by_nvcc = uses_nvcc(*compiled.unit)}});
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
