// A compiler that knows a pointer's alignment merges a thread's neighbouring loads and stores into
// wide ones.
#include "moves/guard.h"

namespace spillway {

std::vector<Plan> propose_alignment(const Subject &subject) {
  if (subject.language != Language::cuda || subject.launches.empty()) return {};
  std::set<int> positions;
  Strings names;
  for (const int position : subject.main_launch().aligned) {
    const Parameter &parameter = subject.source.parameters.at(position);
    if (!parameter.used || parameter.alignment == 0 || parameter.alignment >= widest_access)
      continue;
    positions.insert(position);
    names.push_back("`" + parameter.name + "`");
  }
  if (positions.empty()) return {};
  return {{{.kind = "wide-access",
            .slot = "alignment",
            .description = "wide accesses through " + join(names, ", "),
            .place = subject.source.name,
            .apply = [positions](Rewrite &rewrite) { rewrite.aligned = positions; }}}};
}

} // namespace spillway
