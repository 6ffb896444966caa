// Past a test that traps, the compiler folds a constant argument, and narrows the arithmetic on a
// small index to 32 or 24 bits. A launch that breaks the user's word fails, and computes nothing
// wrong.
#include "moves/statements.h"
#include "support/error.h"

namespace spillway {

std::optional<Move> assume(const Subject &subject, const Assumption &assumption) {
  if (subject.routines.empty()) return std::nullopt;
  const Body &body = subject.routines[0].body;
  const auto value = std::ranges::find(body.values, assumption.name, &LocalValue::name);
  if (value == body.values.end()) return std::nullopt;
  const int step = step_after(body, *value);
  if (value->kind != LocalValue::integer || value->elements > 0 || value->is_assigned() ||
      !value->named_once || step < 0)
    throw InputError("--assume takes an integer that is declared once and never assigned again, "
                     "and `{}` in {} is none",
                     value->name, subject.source.identifier);
  // A typedef may make the variable wider in another build. C++ AMP has no 64-bit integers.
  const char *widest = subject.language == Language::opencl ? "unsigned long"
                       : subject.language == Language::amp  ? "unsigned"
                                                            : "unsigned long long";
  const std::string test = assumption.is_limit
                               ? fmt::format("({}){} >= {}", widest, value->name, assumption.value)
                               : fmt::format("{} != {}", value->name, assumption.value);
  Insertion insertion;
  insertion.put(subject, body.steps[step],
                fmt::format("if ({}) {}", test, trap_statement(subject)));
  const std::string fact =
      fmt::format("{}{} {} {}", assumption.is_limit ? "0 <= " : "", value->name,
                  assumption.is_limit ? "<" : "=", assumption.value);
  return Move{.kind = assumption.is_limit ? "narrow-index" : "constant",
              .slot = "assume " + value->name,
              .description = fact,
              .place = body.steps[step].before,
              .move_class = MoveClass::assumed,
              .condition = fmt::format("a launch fails unless {}", fact),
              .apply = insertion,
              .names = {value->name}};
}

} // namespace spillway
