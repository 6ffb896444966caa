// A compiler that knows a pointer's alignment merges a thread's neighbouring loads and stores into
// wide ones.
//
//   if ((size_t)v % 16 == 0) k_tuned<<<...>>>(v);      and there      __builtin_assume_aligned(v,
//   16)
#include "moves/launch/guard.h"

namespace spillway {
namespace {

Proposals propose_alignment(const Evidence &evidence) {
  if (evidence.launches.empty() || !evidence.source.parse_error.empty()) return {};
  Schedule schedule;
  for (const int position : evidence.main_launch().aligned) {
    const Parameter &parameter = evidence.source.parameters.at(position);
    if (!parameter.used || parameter.alignment == 0 || parameter.alignment >= widest_access)
      continue;
    require_movable_body(evidence.source);
    schedule.push_back({.move = &moves::alignment,
                        .anchor = *evidence.source.name,
                        .slot = position,
                        .parameters = {position},
                        .description = fmt::format("wide accesses through `{}`", parameter.name)});
  }
  return only(schedule);
}

void apply(Draft &draft, Steps steps) {
  for (const Step &step : steps)
    draft.request.aligned.insert(static_cast<int>(step.parameters.at(0)));
}

} // namespace

const Move moves::alignment{.name = "wide-access",
                            .needs = "pointer to small elements that is aligned to 16 bytes",
                            .phase = Phase::launch,
                            .languages = languages(Language::cuda),
                            .states_facts = true,
                            .propose = propose_alignment,
                            .apply = apply};

} // namespace spillway
