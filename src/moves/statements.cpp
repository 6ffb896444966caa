#include "moves/statements.h"

#include "source/tokens.h"

#include <fmt/format.h>

namespace spillway {

void Insertion::put(const Subject &subject, const Step &step, const std::string &statement) {
  const std::string &text = subject.texts.at(step.before.file);
  const size_t at = step.before.begin;
  const size_t start = line_start(text, at);
  if (step.close)
    return append(statements, {{step.before, "{ " + statement + " "}, {*step.close, " }"}});
  if (start + indent_at(text, at).size() < at)
    return statements.push_back({step.before, statement + " "});
  // A pragma is often not indented like the loop below it.
  const size_t model = text[at] == '#' ? text.find('\n', at) + 1 : at;
  statements.push_back({{step.before.file, start, start, step.before.line},
                        fmt::format("{}{}\n", indent_at(text, model), statement)});
}

void Insertion::define(const Subject &subject, const Routine &routine, std::string_view head,
                       std::string_view comment, std::string_view condition,
                       std::string_view definition) {
  const std::string &text = subject.texts.at(routine.file);
  if (text.find(fmt::format("#define {}", head)) != std::string::npos) return;
  const size_t first = tokenize(text).at(0).offset;
  // After an opening comment that stands apart, as a licence does.
  const size_t gap = std::min(text.rfind("\n\n", first), text.rfind("\n\r\n", first));
  const bool apart =
      gap != text.npos && trim(text.substr(gap, line_start(text, first) - gap)).empty();
  const size_t at = line_start(text, apart ? first : std::min(text.find('\n'), text.size()));
  needs.push_back(
      {{routine.file, at, at, 1},
       fmt::format("// {}\n#if {}\n#define {} {}\n#else\n#define {} ((void)0)\n#endif\n\n", comment,
                   condition, head, definition, head)});
}

bool Insertion::make_assignable(const LocalValue &value) {
  if (!value.plain || value.elements > 0 || (value.is_const && !value.const_word)) return false;
  if (value.is_const) needs.push_back({*value.const_word, ""});
  return true;
}

int step_after(const Body &body, const LocalValue &value) {
  const int step = value.step < 0 ? (body.steps.empty() || body.steps[0].parent >= 0 ? -1 : 0)
                   : body.steps[value.step].is_loop ? -1
                                                    : body.steps[value.step].next;
  return step >= 0 && body.steps[step].takes_statement ? step : -1;
}

int beside_declaration(const Body &body, const LocalValue &value, int step) {
  const int parent = value.step < 0 ? -1 : body.steps[value.step].parent;
  while (step >= 0 && body.steps[step].parent != parent) step = body.steps[step].parent;
  return step;
}

bool is_held(const Holder &holder, const LocalValue &value) {
  return holder.name.quality == Name::variable && mentions(holder.name.text, value.name);
}

const CrowdedLoop *loop_of(const Subject &subject, const Routine &routine, const Step &step) {
  for (const CrowdedLoop &loop : subject.crowding.loops)
    if (step.is_loop && loop.report.place.file == routine.file &&
        loop.extent.end == step.extent.end)
      return &loop;
  return nullptr;
}

std::string trap_statement(const Subject &subject) {
  if (subject.language == Language::amp) return "__builtin_trap();";
  // HIP has no `__trap()`, and for gfx11 Clang 22 crashes on most kernels that start with
  // `__builtin_trap()`.
  return fmt::format("{{ /* fail the launch */ *(volatile {}int *)0 = 0; return; }}",
                     subject.language == Language::opencl ? "__global " : "");
}

} // namespace spillway
