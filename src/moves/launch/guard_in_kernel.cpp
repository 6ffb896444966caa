// For a kernel whose launches cannot be edited. Its body becomes an inline function that is called
// twice; a copy of the body would be long to review, and would double its shared memory.
//
//   void k_body(__global float *v, int n) { ... }
//   __kernel void k(__global float *v, int n) {
//     if (n == 16) k_body(v, 16); else k_body(v, n);
//   }
#include "moves/launch/guard.h"

namespace spillway {
namespace {

/// An argument that has the fact in its bits, since not every compiler learns it from the guard.
std::string argument_with(const std::string &argument, const Fact &fact) {
  if (fact.kind == Fact::equals) return std::to_string(fact.value);
  if (is_literal(argument)) return argument;
  return fmt::format("{} & {}{}", argument, fact.kind == Fact::multiple_of ? "~" : "",
                     fact.value - 1);
}

std::string call_of(const KernelText &text, const Guard &guard) {
  Strings arguments = text.parameter_names();
  for (const Fact &fact : guard.facts)
    if (const Parameter &parameter = fact.input.in(text.kernel);
        fact.input.member < 0 && parameter.kind == Parameter::integer && !parameter.is_open)
      arguments.at(fact.input.position) = argument_with(arguments.at(fact.input.position), fact);
  for (const LocalVariable &local : text.kernel.locals)
    arguments.push_back((local.is_array ? "" : "&") + local.name);
  return listed(text.format.body + text.format.step,
                text.instance_of(text.name_with("_body")) + "(", arguments, ");");
}

std::vector<Span> local_statements(const SourceKernel &source) {
  std::vector<Span> statements;
  for (const LocalVariable &local : source.locals)
    if (!contains(statements, local.statement)) statements.push_back(local.statement);
  return statements;
}

/// With its whole line, if it has one to itself.
Span with_own_line(Span span, std::string_view text) {
  const size_t start = line_start(text, span.begin);
  const size_t end = std::min(text.find('\n', span.end), text.size() - 1) + 1;
  if (trim(text.substr(start, span.begin - start)).empty() &&
      trim(text.substr(span.end, end - span.end)).empty())
    return {span.file, start, end, span.line};
  return span;
}

/// Only a kernel may declare `__local` variables, so they move to it and come back as parameters.
Edits pass_locals_in(const KernelText &text) {
  const SourceKernel &source = text.kernel;
  if (source.locals.empty()) return {};
  Edits edits;
  Strings parameters;
  for (const LocalVariable &local : source.locals) {
    parameters.push_back(local.as_parameter);
    for (const Span &use : local.scalar_uses) edits.push_back({use, "(*" + local.name + ")"});
  }
  if (source.parameters.empty())
    edits.push_back({source.parameter_list, join(parameters, ", ")});
  else
    edits.push_back({source.parameter_list.after(), ", " + join(parameters, ", ")});
  for (const Span &statement : local_statements(source))
    edits.push_back({with_own_line(statement, text.texts.at(statement.file)), ""});
  return edits;
}

Strings new_statements(const KernelText &text, const Guard &guard) {
  const Formatting &format = text.format;
  Strings tests = text.fact_tests(guard);
  append(tests, text.size_tests(guard));
  append(tests, text.alignment_tests(guard));
  Strings special = text.alignment_hints(guard);
  special.push_back(call_of(text, guard));
  const bool braces = special.size() > 1;

  Strings lines;
  for (const Span &statement : local_statements(text.kernel))
    lines.push_back(text_with_edits(text.texts, statement));
  lines.emplace_back("// With this known, the compiler makes faster code.");
  lines.push_back(
      fmt::format("if ({}){}", conjunction(tests, format.body + "    "), braces ? " {" : ""));
  for (const std::string &statement : special) lines.push_back(format.step + statement);
  append(lines, {braces ? "} else" : "else", format.step + call_of(text, {})});
  return lines;
}

} // namespace

LaunchPlan guard_in_kernel(Draft &draft) {
  const Evidence &evidence = draft.evidence;
  require_movable_body(evidence.source);
  const KernelText original(evidence, evidence.texts(), evidence.source);
  Edits in_head = attributes_for(draft);
  append(in_head, draft.request.always_restricting);
  const std::string head = original.head(in_head);
  // Other moves may have rewritten the declarations and the uses that are about to move.
  if (!evidence.source.locals.empty() || draft.request.declares_locals) draft.parse();
  const KernelText text(evidence, draft.model().texts, draft.kernel());
  require_movable_body(text.kernel);
  const Geometry &geometry = evidence.main_launch().geometry;
  const auto regrouping = regrouping_of(draft);
  const Guard guard =
      facts_of(draft.request, regrouping ? regrouping->applied_to(geometry) : geometry);
  Edits edits = text.body_as_function();
  append(edits, pass_locals_in(text));
  edits.push_back(
      {text.kernel.body.after(),
       fmt::format("{}\n\n{}{}{}", text.fact_test_definition(guard.facts), text.format.outer, head,
                   text.format.braced(new_statements(text, guard)))});
  draft.edit(edits);
  return {.form = LaunchPlan::guard_in_kernel, .guard = guard};
}

} // namespace spillway
