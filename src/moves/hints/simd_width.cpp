// On Intel a wave's registers are fixed, and its width divides them among the lanes.
//
//   kernel void k(...)      becomes      kernel void __attribute__((intel_reqd_sub_group_size(8)))
//   k(...)
#include "moves/hints/simd_width.h"

#include "moves/draft.h"
#include "moves/file_top.h"
#include "source/tokens.h"

namespace spillway {
namespace {

constexpr const char *attribute = "intel_reqd_sub_group_size";

/// Without an outline, any mention counts.
bool uses_sub_groups(const SourceModel &model, const SourceKernel &kernel) {
  if (!kernel.routine)
    return std::ranges::any_of(model.texts, [](const auto &file) {
      return replaced(file.second, attribute, "").find("sub_group") != std::string::npos;
    });
  std::vector<int> reached{*kernel.routine};
  for (size_t i = 0; i < reached.size(); ++i) {
    const Routine &routine = model.outline[reached[i]];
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

/// In place of the kernel's own attribute, wherever it is declared with one.
void apply(Draft &draft, Steps steps) {
  const SourceKernel &kernel = draft.evidence.source;
  const std::string text = fmt::format("{}({})", attribute, steps.back().parameters.at(0));
  Edits edits;
  for (const Declaration &one : kernel.declarations)
    if (const auto own = find_word(draft.evidence.texts().at(one.head.file), one.head, attribute))
      edits.push_back({*own, text});
  if (edits.empty()) {
    const Choice on_intel{"SPILLWAY_ON_INTEL", "What only Intel's compilers know.",
                          "defined(cl_intel_required_subgroup_size)"};
    draft.define(kernel.name->file, on_intel.name, on_intel.definition());
    edits.push_back(
        {kernel.name->before(), on_intel.use(fmt::format("__attribute__(({}))", text), "") + " "});
  }
  draft.edit_original(edits);
}

} // namespace

Step simd_width_step(const Evidence &evidence, int width) {
  if (!evidence.source.name) throw Refusal("its definition cannot be edited: a macro makes it");
  Step step{.move = &moves::simd_width,
            .anchor = *evidence.source.name,
            .parameters = {width},
            .description = fmt::format("require SIMD{}", width)};
  if (width != evidence.baseline.wave_size &&
      uses_sub_groups(*evidence.program.parse(), evidence.source)) {
    step.move_class = MoveClass::assumed;
    step.condition =
        "it calls sub-group functions, so check that its results do not depend on the width";
  }
  return step;
}

const Move moves::simd_width{.name = "simd-width", .apply = apply};

} // namespace spillway
