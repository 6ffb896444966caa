// Inlines a function that stayed a call, which then no longer needs registers set aside by the
// calling convention; or keeps a large one out of line, where it cannot mix its values with the
// caller's.
//
//   __device__ float f(...)      becomes      __attribute__((noinline)) __device__ float f(...)
#include "moves/draft.h"
#include "source/tokens.h"

namespace spillway {
namespace {

Edits inlining_edits(const Evidence &evidence, const Span &head, bool inlined) {
  const std::string &text = evidence.texts().at(head.file);
  Edits edits;
  for (const char *word : inlined ? std::array{"noinline", "__noinline__"}
                                  : std::array{"always_inline", "__forceinline__"})
    if (auto own = find_word(text, head, word)) {
      const bool stays_inline = word == std::string_view("__forceinline__");
      if (!stays_inline && text.at(own->end) == ' ') ++own->end;
      edits.push_back({*own, stays_inline ? "inline" : ""});
    }
  // nvcc needs no telling. It takes the attribute only beside `inline`, and may build a source
  // that Clang has built here.
  const bool takes_attribute =
      evidence.language == Language::opencl || find_word(text, head, "inline");
  if (!inlined)
    edits.push_back({head.before(), "__attribute__((noinline)) "});
  else if (!evidence.by_nvcc && takes_attribute)
    edits.push_back({head.before(), "__attribute__((always_inline)) "});
  else if (!evidence.by_nvcc && find_word(text, head, "static"))
    edits.push_back({head.before(), "__forceinline__ "});
  return edits;
}

Proposals propose_inlining(const Evidence &evidence) {
  std::vector<Schedule> schedules(1); // all the inlining, and then each of the others
  for (const CallPressure &call : evidence.pressure.calls)
    for (const Routine &routine : evidence.routines) {
      if (routine.at != call.routine || !routine.body.head_is_plain) continue;
      const Span &head = *routine.body.head;
      if (evidence.texts().at(head.file).at(head.begin) ==
              '[' || // a lambda takes no attribute there
          inlining_edits(evidence, head, !call.inlined).empty())
        continue;
      (call.inlined ? schedules.emplace_back() : schedules[0])
          .push_back({.move = &moves::inlining,
                      .anchor = head,
                      .parameters = {call.inlined ? 0 : 1},
                      .description = fmt::format(
                          "{} `{}`", call.inlined ? "do not inline" : "inline", routine.name)});
    }
  Proposals proposals;
  for (const Schedule &schedule : schedules) proposals.add(schedule);
  return proposals;
}

void apply(Draft &draft, Steps steps) {
  for (const Step &step : steps)
    draft.edit_original(inlining_edits(draft.evidence, step.anchor, step.parameters.at(0) == 1));
}

} // namespace

const Move moves::inlining{.name = "inline", .relieve = propose_inlining, .apply = apply};

} // namespace spillway
