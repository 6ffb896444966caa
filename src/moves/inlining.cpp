// Inlines a function that stayed a call, which then no longer needs registers set aside by the
// calling convention; or keeps a large one out of line, where it cannot mix its values with the
// caller's.
#include "moves/move.h"
#include "source/tokens.h"

#include <fmt/format.h>

namespace spillway {
namespace {

Edits inlining_edits(const Subject &subject, const Span &head, bool inlined) {
  const std::string &text = subject.texts.at(head.file);
  Edits edits;
  for (const char *word : inlined ? std::array{"noinline", "__noinline__"}
                                  : std::array{"always_inline", "__forceinline__"})
    if (const auto own = find_word(text, head, word))
      edits.push_back({*own, word == std::string_view("__forceinline__") ? "inline" : ""});
  // nvcc needs no telling. It takes the attribute only beside `inline`, and may build a source
  // that Clang has built here.
  const bool takes_attribute =
      subject.language == Language::opencl || find_word(text, head, "inline");
  if (!inlined)
    edits.push_back({head.before(), "__attribute__((noinline)) "});
  else if (!subject.by_nvcc && takes_attribute)
    edits.push_back({head.before(), "__attribute__((always_inline)) "});
  else if (!subject.by_nvcc && find_word(text, head, "static"))
    edits.push_back({head.before(), "__forceinline__ "});
  return edits;
}

} // namespace

std::vector<Plan> propose_inlining(const Subject &subject) {
  std::vector<Plan> plans(1); // all the inlining, and then each of the others
  for (const CrowdedCall &call : subject.crowding.calls)
    for (const Routine &routine : subject.routines) {
      if (location_in(routine, routine.at) != call.routine || !routine.body.head_is_plain) continue;
      if (subject.texts.at(routine.body.head->file).at(routine.body.head->begin) == '[')
        continue; // a lambda takes no attribute there
      const Edits edits = inlining_edits(subject, *routine.body.head, !call.inlined);
      if (edits.empty()) continue;
      (call.inlined ? plans.emplace_back() : plans[0])
          .push_back({.kind = "inline",
                      .slot = fmt::format("inline {} {}", routine.file, routine.body.head->begin),
                      .description = fmt::format(
                          "{} `{}`", call.inlined ? "do not inline" : "inline", routine.name),
                      .place = routine.body.head,
                      .apply = [edits](Rewrite &rewrite) { append(rewrite.needs, edits); }});
    }
  return plans;
}

} // namespace spillway
