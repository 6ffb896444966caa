// The part of fit.h that pins the SIMD width on Intel, with `intel_reqd_sub_group_size`.
#include "machine/symbol.h"
#include "moves/file_top.h"
#include "search/fit.h"
#include "search/job.h"
#include "source/tokens.h"
#include "support/error.h"

namespace spillway {
namespace {

constexpr const char *attribute = "intel_reqd_sub_group_size";

std::vector<int> widths_of(const Target &target) {
  std::vector<int> widths;
  for (int width = target.architecture.narrowest_simd; width <= target.architecture.wave_size;
       width *= 2)
    widths.push_back(width);
  return widths;
}

/// In place of the kernel's own attribute, wherever it is declared with one.
Edits edits_for(const SourceKernel &kernel, const FileTexts &texts, int width) {
  const std::string text = fmt::format("{}({})", attribute, width);
  Edits edits;
  for (const Declaration &one : kernel.declarations)
    if (const auto own = find_word(texts.at(one.head.file), one.head, attribute))
      edits.push_back({*own, text});
  if (!edits.empty() || !kernel.name) return edits;
  const Choice on_intel{"SPILLWAY_ON_INTEL", "What only Intel's compilers know.",
                        "defined(cl_intel_required_subgroup_size)"};
  edits = on_intel.definition(texts, kernel.name->file);
  edits.push_back(
      {kernel.name->before(), on_intel.use(fmt::format("__attribute__(({}))", text), "") + " "});
  return edits;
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
        source_(read_source_model(unit, target, Detail::outline)) {}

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
    const std::optional<Span> name = kernel_in(source_, one.kernel.symbol).name;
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
    const SourceKernel source = kernel_in(source_, one.kernel.symbol);
    const Edits edits = edits_for(source, source_.texts, width);
    Fitting fitting{.after = figures_of(one, width), .simd_width = width};
    if (edits.empty())
      fitting.notes.emplace_back("its definition cannot be edited: a macro makes it");
    else if (apply_edits(source_.texts, edits).at(edits[0].span.file) !=
             source_.texts.at(edits[0].span.file))
      try_edits(one, source, edits, fitting);
    fitting.vendor_cap = fitting.patched = fitting.after;
    return fitting;
  }

  void try_edits(const Explanation &one, const SourceKernel &source, const Edits &edits,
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
    const bool exact = width == one.kernel.wave_size || !uses_sub_groups(source);
    fitting.moves = {{.kind = "simd-width",
                      .description = fmt::format("require SIMD{}", width),
                      .place = source.name,
                      .move_class = exact ? MoveClass::exact : MoveClass::assumed}};
    if (!exact)
      fitting.notes.emplace_back(
          "it calls sub-group functions, so check that its results do not depend on the width");
    if (options_.sweep) return;
    result_.edits = all;
    result_.binary = built.bytes;
  } catch (const CompileError &error) {
    fitting.notes.push_back(first_error(error.what()));
  }

  /// Without an outline, any mention counts.
  bool uses_sub_groups(const SourceKernel &kernel) const {
    if (!kernel.routine)
      return std::ranges::any_of(source_.texts, [](const auto &file) {
        return replaced(file.second, attribute, "").find("sub_group") != std::string::npos;
      });
    std::vector<int> reached{*kernel.routine};
    for (size_t i = 0; i < reached.size(); ++i) {
      const Routine &routine = source_.outline[reached[i]];
      for (const Statement &statement : routine.statements)
        if (std::ranges::any_of(statement.terms, [](const Term &term) {
              return term.callee.find("sub_group") != std::string::npos;
            }))
          return true;
      std::ranges::copy_if(routine.callees, std::back_inserter(reached),
                           [&](int callee) { return !contains(reached, callee); });
    }
    return false;
  }

  const Unit &unit_;
  const FitOptions &options_;
  Build original_;
  SourceModel source_;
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
