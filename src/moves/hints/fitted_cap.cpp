// The next occupancy steps, each with the moves that make room for it.
#include "moves/hints/register_cap.h"
#include "moves/kernel/demote.h"

#include <llvm/ADT/ArrayRef.h>

namespace spillway {
namespace {

constexpr size_t most_steps = 2;

Schedule demotion_for(const Evidence &evidence, int registers) {
  const std::optional<int> &bound = evidence.baseline.max_threads;
  if (evidence.has_dynamic_shared || !evidence.source.written_threads || !bound) return {};
  Usage usage = evidence.baseline.usage(*bound);
  usage.registers = registers;
  return demotion(evidence, {}, {{*bound, 1, 1}, spare_shared_bytes(*evidence.target, usage)},
                  evidence.baseline.resources.registers - registers);
}

Proposals propose_fitted_caps(const Evidence &evidence) {
  Proposals proposals;
  if (evidence.routines.empty()) return proposals;
  std::vector<RegisterStep> steps = occupancy_steps(evidence);
  std::erase_if(steps, [&](const RegisterStep &step) {
    return step.registers >= evidence.baseline.resources.registers;
  });
  const std::vector<Schedule> relief = propose_relief(evidence);
  for (const RegisterStep &step : llvm::reverse(llvm::ArrayRef(steps).take_back(most_steps)))
    for (const Schedule &room :
         {relief.empty() ? Schedule{} : relief.front(), demotion_for(evidence, step.registers)})
      if (!room.empty()) proposals.add(combine({cap_step(evidence, step.registers)}, room));
  return proposals;
}

} // namespace

const Move moves::fitted_cap{.name = "fitted-cap",
                             .needs = "higher occupancy that a move could make room for",
                             .languages = with_amp,
                             .propose = propose_fitted_caps};

} // namespace spillway
