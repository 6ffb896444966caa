#include "checks/check.h"

namespace spillway {
namespace {

constexpr std::string_view page = R"(
Compilers drop an unroll hint in silence. A bare `#pragma unroll` asks for the whole loop, which needs
a trip count that is known when compiling; a factor can be refused for size, or where a barrier or an
exit in the body allows no remainder loop. The finding gives the reason, in the compiler's words where
it has any.

Make the start, the bound and the step constants; `blockDim.x` is none, and for nvcc neither is
`warpSize`. Or name a factor, as in `#pragma unroll 4`, if the body has no barrier and no shuffle.

A bare hint on a loop that the compiler then unrolls by a factor of its own is a note. Not reported: a
tree of shuffles, which has few trips; a loop with under 5% of a large kernel's work; and the fallback of a template whose other instantiations give
the loop a constant count.
)";

std::string reason_for(const StudiedLoop &loop) {
  const SourceLoop &source = *loop.source;
  if (source.request.kind == UnrollRequest::full && !source.unknown_parts.empty()) {
    constexpr std::array kinds{"start", "bound", "step"};
    Strings parts;
    for (const UnknownPart &part : source.unknown_parts)
      parts.push_back(fmt::format("its {} `{}`", kinds.at(part.kind), part.text));
    return fmt::format("its trips depend on {}, and are not known when compiling",
                       join(parts, " and "));
  }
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

/// A compiler makes no remainder loop around what all lanes must do together.
std::string help_for(const Case &kernel, const StudiedLoop &loop) {
  const SourceLoop &source = *loop.source;
  const bool converges = kernel.count(loop.instructions, [](const Operation &op) {
    return op.kind == Operation::barrier || op.kind == Operation::exchange;
  }) > 0;
  Strings edits;
  for (const UnknownPart &part : source.unknown_parts)
    edits.push_back(part.kind == UnknownPart::start
                        ? fmt::format("count from 0 and add `{}` in the body", part.text)
                        : fmt::format("put a constant in place of `{}`", part.text));
  if (edits.empty() && source.trips)
    return source.leaves_early ? "give it one exit, or drop the hint"
                               : "name a smaller factor, or drop the hint";
  return fmt::format("{}; or {}",
                     edits.empty() ? "count it by a constant step to a constant bound"
                                   : join(edits, ", and "),
                     source.request.kind == UnrollRequest::full && !converges &&
                             !source.leaves_early && !source.halves
                         ? "name a factor: `#pragma unroll 4`"
                         : "drop the hint");
}

bool is_meant(const Case &kernel, const StudiedLoop &loop) {
  const SourceLoop &source = *loop.source;
  const auto is_counted = [&](const SourceLoop &other) {
    return other.extent.begin == source.extent.begin && other.trips && other.unknown_parts.empty();
  };
  return is_shuffle_tree(kernel, loop) || source.is_fallback ||
         (!source.trips && has_special_twin(kernel.facts, *loop.routine, [&](const Routine &twin) {
           return std::ranges::any_of(twin.loops, is_counted);
         }));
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
  constexpr int overhead = 3; // a trip's step, test and branch
  constexpr double cold = 0.05;
  Findings found;
  for (const StudiedLoop &loop : kernel.study.loops) {
    const LoopReport &report = loop.report;
    const bool full = report.request.kind == UnrollRequest::full;
    if (loop.source == nullptr || report.fate != LoopReport::kept || !report.copies ||
        (!full && *report.copies >= report.request.count) || is_meant(kernel, loop) ||
        (report.copies > 1 && report.instructions < overhead + *report.copies))
      continue;
    if (kernel.is_large() && kernel.share_of(loop.instructions) < cold) continue;
    found.push_back(
        {full && report.copies > 1 ? Finding::note : Finding::warning, report.place,
         fmt::format("this loop is {}, though its hint asks for {}: {}",
                     report.copies == 1 ? "not unrolled"
                                        : fmt::format("unrolled {} times", *report.copies),
                     full ? "all of it" : std::to_string(report.request.count), reason_for(loop)),
         fmt::format("it stays a loop of {}", count_of(report.instructions, "instruction")),
         help_for(kernel, loop),
         kernel.share_of(loop.instructions) * overhead / std::max(overhead, report.instructions)});
  }
  return found;
}

} // namespace

extern const Check unroll_ignored{.name = "unroll-ignored",
                                  .summary = "A loop was not unrolled as its hint asks",
                                  .page = page,
                                  .run = find,
                                  .needs_operands = false,
                                  .negligible = Finding::note};

} // namespace spillway
