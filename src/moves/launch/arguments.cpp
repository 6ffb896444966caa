#include "moves/launch/arguments.h"

namespace spillway {
namespace {

/// A struct often serves many kernels, and most of its members are of no use to this one.
bool is_named(const Evidence &evidence, const IntegerInput &member) {
  const std::string path = member.path(evidence.source);
  if (path.ends_with(')')) return true; // an accessor's subscripts read its sizes and strides
  const std::string name = path.substr(path.rfind('.') + 1);
  return std::ranges::any_of(evidence.routines, [&](const Routine &routine) {
    const std::vector<std::string_view> lines = lines_of(evidence.texts().at(routine.file));
    const size_t last = std::min<size_t>(routine.extent.end.line, lines.size());
    for (size_t line = routine.extent.begin.line; line <= last; ++line)
      if (mentions(std::string(lines[line - 1]), name)) return true;
    return false;
  });
}

} // namespace

std::map<IntegerInput, int64_t> testable_arguments(const Evidence &evidence) {
  if (!evidence.source.parse_error.empty() || evidence.launches.empty()) return {};
  std::map<IntegerInput, int64_t> values = evidence.main_launch().integers;
  std::erase_if(values, [&](const auto &entry) {
    const IntegerInput &input = entry.first;
    const Parameter &own = input.in(evidence.source);
    return (own.is_open && own.builtin.empty()) ||
           !evidence.source.parameters.at(input.position).used ||
           (evidence.source.is_lambda && input.member < 0) ||
           (input.member >= 0 && !is_named(evidence, input));
  });
  if (!values.empty()) require_movable_body(evidence.source);
  return values;
}

bool holds_for_all(const Fact &fact, std::span<const KnownLaunch> launches) {
  return std::ranges::all_of(launches, [&](const KnownLaunch &one) { return fact.holds_for(one); });
}

Step step_for(const Move &move, const Evidence &evidence, const Fact &fact,
              std::string description) {
  return {.move = &move,
          .anchor = *evidence.source.name,
          .parameters = {fact.kind, fact.input.position, fact.input.member, fact.value},
          .description = std::move(description)};
}

void request_facts(Draft &draft, Steps steps) {
  for (const Step &step : steps) {
    const std::vector<int64_t> &numbers = step.parameters;
    draft.request.facts.push_back(
        {static_cast<Fact::Kind>(numbers.at(0)),
         {static_cast<int>(numbers.at(1)), static_cast<int>(numbers.at(2))},
         numbers.at(3)});
  }
}

} // namespace spillway
