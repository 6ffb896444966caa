// ptxas's levels. No source can set them, and they reach every kernel of the file, so they are
// advice.
#include "moves/move.h"

#include <fmt/format.h>

namespace spillway {

std::vector<Plan> propose_assembler_options(const Subject &subject) {
  if (subject.language != Language::cuda || !subject.by_nvcc) return {};
  std::vector<Plan> plans;
  for (const char *level : {"--register-usage-level=10", "--register-usage-level=0", "-O2", "-O1"})
    plans.push_back({{.kind = "assembler-option",
                      .slot = "assembler",
                      .description = fmt::format("ptxas {}", level),
                      .place = subject.source.name,
                      .move_class = MoveClass::advice,
                      .condition = fmt::format("compile its file with -Xptxas={}", level),
                      .apply = [level](Rewrite &rewrite) {
                        rewrite.build_options.push_back(fmt::format("-Xptxas={}", level));
                      }}});
  return plans;
}

} // namespace spillway
