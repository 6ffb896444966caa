#include "analysis/slow_compile.h"

#include <fmt/format.h>

namespace spillway {
namespace {

double copies_asked(const SourceLoop &loop) {
  const double trips = static_cast<double>(loop.trips.value_or(0));
  if (loop.request.kind == UnrollRequest::full) return std::max(1.0, trips);
  return std::max<double>(1, trips > 0 ? std::min<double>(trips, loop.request.count)
                                       : loop.request.count);
}

/// Counts expressions as they would stand with every hint followed and every call inlined.
class Growth {
public:
  explicit Growth(const std::vector<Routine> &outline)
      : outline_(outline), sizes_(outline.size(), -1) {}

  double size_within(const Routine &routine, const Extent &extent) {
    double size = 0;
    for (const Statement &statement : routine.statements) {
      if (!extent.holds(statement.extent.begin)) continue;
      double own = 0;
      for (const Term &term : statement.terms) own += term.routine ? size_of(*term.routine) : 1;
      for (const SourceLoop &loop : routine.loops)
        if (extent.holds(loop.extent.begin) && loop.extent.holds(statement.extent.begin))
          own *= copies_asked(loop);
      size += own;
    }
    return size;
  }

private:
  double size_of(int routine) {
    if (sizes_[routine] < 0) {
      sizes_[routine] = 1; // ends a recursion
      sizes_[routine] = size_within(outline_[routine], outline_[routine].extent);
    }
    return sizes_[routine];
  }

  const std::vector<Routine> &outline_;
  std::vector<double> sizes_;
};

} // namespace

const LoopReport *loop_behind_size(const Explanation &kernel) {
  constexpr int large = 1000; // instructions
  const LoopReport *worst = nullptr;
  for (const LoopReport &loop : kernel.loops)
    if (loop.copies > 1 &&
        loop.all_instructions >= std::max(large, kernel.kernel.instructions / 2) &&
        (worst == nullptr || loop.copies > worst->copies))
      worst = &loop;
  return worst;
}

std::string likely_cause_of_slow_compile(const SourceModel &source) {
  constexpr double large = 2000; // expressions
  Growth growth(source.outline);
  std::pair<double, std::string> loop_cause;
  std::pair<double, std::string> size_cause;
  for (const Routine &routine : source.outline) {
    const std::string file = display_path(routine.file);
    for (const SourceLoop &loop : routine.loops)
      if (const double size = copies_asked(loop) > 1 ? growth.size_within(routine, loop.extent) : 0;
          size > loop_cause.first)
        loop_cause = {
            size, fmt::format(
                      "the loop at {}:{} is to be unrolled {:.0f} times, which makes about {:.0f} "
                      "expressions of it; give it a smaller factor",
                      file, loop.extent.begin.line, copies_asked(loop), size)};
    if (const double size = growth.size_within(routine, routine.extent); size > size_cause.first)
      size_cause = {
          size, fmt::format(
                    "{} at {}:{} has about {:.0f} expressions once its calls are inlined; keep the "
                    "largest of them out of line",
                    routine.name, file, routine.at.line, size)};
  }
  if (size_cause.first < large) return "";
  return loop_cause.first >= size_cause.first / 4 ? loop_cause.second : size_cause.second;
}

} // namespace spillway
