#include "checks/check.h"

namespace spillway {
namespace {

constexpr std::string_view page = R"(
Compilers drop an unroll hint in silence. A bare `#pragma unroll` asks for the whole loop, which needs
a trip count that is known when compiling; a factor can be refused for size, or where a barrier or an
exit in the body allows no remainder loop. The finding gives the reason, in the compiler's words where
it has any.

Give the loop a constant bound, or name a factor: `#pragma unroll 4`.

A bare hint on a loop that the compiler then unrolls by a factor of its own is a note.
)";

std::string reason_for(const StudiedLoop &loop) {
  const SourceLoop &source = *loop.source;
  if (source.request.kind == UnrollRequest::full && !source.trips)
    return source.condition.empty()
               ? "its trip count is not known when compiling"
               : fmt::format("the trips of `{}` are not known when compiling", source.condition);
  if (!loop.report.refusal.empty())
    return fmt::format("the compiler says \"{}\"", loop.report.refusal);
  if (source.leaves_early) return "it has an exit in its body";
  return source.trips
             ? fmt::format("its {} trips would make more code than the compiler allows",
                           *source.trips)
             : fmt::format("the compiler could make no remainder loop for `{}`", source.condition);
}

/// A loop whose first trips were unrolled is left alone.
Findings find_in_shader(const Case &kernel, const Trace &trace) {
  Findings found;
  for (const TracedLoop &loop : trace.loops)
    if (loop.request.kind == UnrollRequest::full && loop.kept && loop.copies <= 1)
      found.push_back(
          {Finding::warning, kernel.facts.files.canonical(loop.place),
           "this loop is not unrolled, though its hint asks for it: RADV unrolls only a loop whose "
           "trips it can count, and that has no loop left inside",
           loop.end > loop.begin ? fmt::format("it stays a loop of {}",
                                               count_of(loop.end - loop.begin, "instruction"))
                                 : "it stays a loop",
           "count it by a constant step to a constant bound, with one exit; or drop the hint"});
  return found;
}

Findings find(const Case &kernel) {
  if (const Trace *trace = kernel.facts.build.trace_of(kernel.facts.kernel.symbol))
    return find_in_shader(kernel, *trace);
  Findings found;
  for (const StudiedLoop &loop : kernel.study.loops) {
    const LoopReport &report = loop.report;
    const bool full = report.request.kind == UnrollRequest::full;
    if (loop.source == nullptr || report.fate != LoopReport::kept || !report.copies ||
        (!full && *report.copies >= report.request.count))
      continue;
    found.push_back(
        {full && report.copies > 1 ? Finding::note : Finding::warning, report.place,
         fmt::format("this loop is {}, though its hint asks for {}: {}",
                     report.copies == 1 ? "not unrolled"
                                        : fmt::format("unrolled {} times", *report.copies),
                     full ? "all of it" : std::to_string(report.request.count), reason_for(loop)),
         fmt::format("it stays a loop of {}", count_of(report.instructions, "instruction")),
         full ? "give it a constant bound, or name a factor: `#pragma unroll 4`"
              : "give it a constant bound and one exit, or drop the hint"});
  }
  return found;
}

} // namespace

extern const Check unroll_ignored{
    "unroll-ignored", "A loop was not unrolled as its hint asks", page, find, true, false};

} // namespace spillway
