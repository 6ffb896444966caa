// The part of fit.h that pins the SIMD width on Intel, with `intel_reqd_sub_group_size`.
#include "moves/hints/simd_width.h"
#include "fit/fit.h"
#include "machine/symbol.h"
#include "moves/candidate.h"
#include "support/error.h"

namespace spillway {
namespace {

std::vector<int> widths_of(const Target &target) {
  std::vector<int> widths;
  for (int width = target.architecture.narrowest_simd; width <= target.architecture.wave_size;
       width *= 2)
    widths.push_back(width);
  return widths;
}

/// The compiler's own words, without those of the program around it.
std::string first_error(std::string_view message) {
  const auto error = match("error: ([^\n]*)", message);
  return std::string(error.empty() ? lines_of(message).at(0) : error[1]);
}

class WidthFitter {
public:
  WidthFitter(const Unit &unit, const Target &target, const FitOptions &options)
      : unit_(unit), options_(options), original_(build(unit, target, {.limits = options.limits})),
        program_(
            std::make_shared<const SourceModel>(read_source_model(unit, target, Detail::outline))),
        source_(*program_.parse()) {}

  FitResult run() {
    Strings symbols;
    for (const Kernel &kernel : original_.binary.kernels) symbols.push_back(kernel.symbol);
    if (!options_.kernel_pattern.empty()) require_kernel_match(options_.kernel_pattern, symbols);
    result_ = {.originals = source_.texts, .inputs = original_.inputs, .binary = original_.bytes};
    for (const Explanation &one : explained(original_, options_.kernel_pattern)) add(one);
    result_.patch = unified_diff(result_.originals, result_.edits);
    return std::move(result_);
  }

private:
  std::vector<Explanation> explained(const Build &built, const std::string &pattern) const {
    return explain(built, source_,
                   {.kernel_pattern = pattern,
                    .block = options_.budget.block,
                    .dynamic_shared_bytes = options_.dynamic_shared_bytes});
  }

  static FitFigures figures_of(const Explanation &one, std::optional<int> width) {
    return {.resources = one.kernel.resources,
            .waves = one.occupancy.waves,
            .instructions = one.kernel.instructions,
            .holds = one.kernel.wave_size == width.value_or(one.kernel.wave_size),
            .simd_width = one.kernel.wave_size};
  }

  void add(const Explanation &one) {
    const std::optional<Span> name = source_.kernel(one.kernel.symbol).name;
    FittedKernel kernel{one.kernel, one.target,
                        name ? Location{name->file, name->line} : Location{}, one.launch,
                        figures_of(one, options_.simd_width)};
    kernel.fitting =
        options_.sweep
            ? Fitting{.vendor_cap = kernel.before, .patched = kernel.before, .after = kernel.before}
            : pin(one, *options_.simd_width);
    for (const int width : options_.sweep ? widths_of(one.target) : std::vector<int>{})
      kernel.sweep.push_back(pin(one, width));
    result_.kernels.push_back(std::move(kernel));
  }

  /// A kernel that has the width by chance is pinned too, so that it keeps it.
  Fitting pin(const Explanation &one, int width) {
    const Evidence evidence{.language = unit_.language,
                            .target = one.target,
                            .source = source_.kernel(one.kernel.symbol),
                            .program = program_,
                            .baseline = one.kernel};
    Fitting fitting{.after = figures_of(one, width), .simd_width = width};
    try {
      const Step step = simd_width_step(evidence, width);
      const Edits edits = apply_schedule(evidence, {step}).edits;
      if (!unified_diff(source_.texts, edits).text.empty()) try_edits(one, step, edits, fitting);
    } catch (const Refusal &refusal) {
      fitting.notes.emplace_back(refusal.what());
    }
    fitting.vendor_cap = fitting.patched = fitting.after;
    return fitting;
  }

  void try_edits(const Explanation &one, const Step &step, const Edits &edits,
                 Fitting &fitting) try {
    const int width = *fitting.simd_width;
    Edits all = result_.edits;
    append_new(all, edits);
    fitting.compiles = 1;
    const Build built = build(
        unit_, one.target, {.edited = apply_edits(source_.texts, all), .limits = options_.limits});
    const Explanation pinned = explained(built, one.kernel.symbol).at(0);
    if (pinned.kernel.wave_size != width)
      throw CompileError("the compiler does not follow the attribute; a macro may hide another");
    fitting.after = figures_of(pinned, width);
    fitting.route = Fitting::source;
    fitting.moves = {step};
    if (!step.condition.empty()) fitting.notes.push_back(step.condition);
    if (options_.sweep) return;
    result_.edits = all;
    result_.binary = built.bytes;
  } catch (const CompileError &error) {
    fitting.notes.push_back(first_error(error.what()));
  }

  const Unit &unit_;
  const FitOptions &options_;
  Build original_;
  Program program_;
  const SourceModel &source_;
  FitResult result_;
};

} // namespace

FitResult fit_simd_width(const Unit &unit, const Target &target, const FitOptions &options) {
  const std::vector<int> widths = widths_of(target);
  if (options.simd_width && !contains(widths, *options.simd_width))
    throw InputError("{} has no SIMD{}: --simd takes {} there", target.name, *options.simd_width,
                     fmt::join(widths, " or "));
  return WidthFitter(unit, target, options).run();
}

} // namespace spillway
