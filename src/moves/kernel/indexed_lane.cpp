// A choice among the components of a CUDA vector in memory becomes one load.
//
//   i == 0 ? p[t].x : i == 1 ? p[t].y : p[t].z      becomes      (&p[t].x)[i < 2 ? i : 2]
#include "moves/kernel/rewrite.h"

namespace spillway {
namespace {

Edit as_index(const Ast &ast, const LaneSwitch::Indexing &lanes) {
  const std::string selector = ast.text(lanes.selector);
  const std::string number = fmt::format("(unsigned)({})", selector);
  const std::string index =
      lanes.has_default ? fmt::format("{0} < {1} ? {0} : {1}", number, lanes.arms - 1) : selector;
  const std::string text = text_with_edits(
      ast.texts, lanes.first_arm,
      {{lanes.component, fmt::format("(&{})[{}]", ast.text(lanes.component), index)}});
  if (!lanes.is_statement) return {lanes.whole, "(" + text + ")"};
  return {lanes.whole, lanes.has_default
                           ? text + ";"
                           : fmt::format("{{ if ({} < {}) {}; }}", number, lanes.arms, text)};
}

std::vector<Rewrite> find_lanes(const ParsedFunction &function) {
  std::vector<Rewrite> found;
  for (const LaneSwitch &lanes : function.routine.lane_switches)
    if (const auto &indexing = lanes.indexing)
      found.push_back({.anchor = indexing->whole,
                       .description = "index the lanes of `" + lanes.vector + "`",
                       .place = indexing->whole,
                       .edits = {as_index(function.ast, *indexing)}});
    else if (lanes.in_memory)
      function.notes.refuse(fmt::format("the choice at line {} is not a plain index in every build",
                                        lanes.extent.begin.line));
  return found;
}

} // namespace

const Move moves::indexed_lane{
    .name = "indexed-lane",
    .needs = "choice among the components of a vector in memory",
    .phase = Phase::local,
    .languages = with_amp,
    .propose =
        [](const Evidence &evidence) {
          return propose_rewrites(moves::indexed_lane, find_lanes, evidence);
        },
    .apply = [](Draft &draft, Steps steps) { apply_rewrites(find_lanes, draft, steps); }};

} // namespace spillway
