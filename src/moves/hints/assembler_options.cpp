// ptxas's levels. No source can set them, and they reach every kernel of the file, so they are
// advice.
#include "moves/draft.h"

namespace spillway {
namespace {

constexpr std::array levels{"--register-usage-level=10", "--register-usage-level=0", "-O2", "-O1"};

Proposals propose_levels(const Evidence &evidence) {
  Proposals proposals;
  for (int64_t i = 0; evidence.by_nvcc && i < std::ssize(levels); ++i)
    proposals.add({{.move = &moves::assembler_options,
                    .anchor = *evidence.source.name,
                    .parameters = {i},
                    .description = fmt::format("ptxas {}", levels.at(i)),
                    .move_class = MoveClass::advice,
                    .condition = fmt::format("compile its file with -Xptxas={}", levels.at(i))}});
  return proposals;
}

void apply(Draft &draft, Steps steps) {
  for (const Step &step : steps)
    draft.build_options.push_back(fmt::format("-Xptxas={}", levels.at(step.parameters.at(0))));
}

} // namespace

const Move moves::assembler_options{.name = "assembler-option",
                                    .needs = "build by nvcc",
                                    .phase = Phase::launch,
                                    .languages = languages(Language::cuda),
                                    .propose = propose_levels,
                                    .apply = apply};

} // namespace spillway
