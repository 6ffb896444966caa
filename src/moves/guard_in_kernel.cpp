// For a kernel whose launches cannot be edited. Its body becomes an inline function that is called
// twice; a copy of the body would be long to review, and would double its shared memory.
//
//   void k_body(__global float *v, int n) { ... }
//   __kernel void k(__global float *v, int n) {
//     if (n == 16) k_body(v, 16); else k_body(v, n);
//   }
#include "moves/guard.h"

#include <fmt/format.h>

namespace spillway {
namespace {

std::string call_of(const Subject &subject, const Guard &guard) {
  const SourceKernel &source = subject.source;
  Strings arguments = parameter_names(subject);
  // The compiler learns any other value from the guard itself.
  for (const auto &[input, value] : guard.integers)
    if (const Parameter &parameter = input.in(source);
        input.member < 0 && parameter.kind == Parameter::integer && !parameter.is_open)
      arguments.at(input.position) = std::to_string(value);
  for (const LocalVariable &local : source.locals)
    arguments.push_back((local.is_array ? "" : "&") + local.name);
  return fmt::format("{}({});", instance_of(subject, body_name(subject)), join(arguments, ", "));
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
Edits pass_locals_in(const Subject &subject) {
  const SourceKernel &source = subject.source;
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
    edits.push_back({with_own_line(statement, subject.texts.at(statement.file)), ""});
  return edits;
}

std::string new_kernel(const Subject &subject, const Edits &head_edits, const Guard &guard) {
  const auto [outer, indent, step] = indents_of(subject);
  Strings tests = value_tests(subject, guard);
  append(tests, size_tests(subject, guard));
  append(tests, alignment_tests(subject, guard));
  Strings special = alignment_hints(subject, guard);
  special.push_back(call_of(subject, guard));
  const bool braces = special.size() > 1;

  std::string text = fmt::format("{}\n\n{}{} {{\n", value_test_definition(subject, guard), outer,
                                 kernel_head(subject, head_edits));
  for (const Span &statement : local_statements(subject.source))
    text += fmt::format("{}{}\n", indent, text_with_edits(subject.texts, statement));
  return text + fmt::format("{0}// With these values known, the compiler makes faster code.\n"
                            "{0}if ({1}){6}\n{0}{2}{3}\n{0}{7}else\n{0}{2}{4}\n{5}}}",
                            indent, conjunction(tests, indent + "    "), step,
                            join(special, "\n" + indent + step), call_of(subject, {}), outer,
                            braces ? " {" : "", braces ? "} " : "");
}

} // namespace

std::optional<Variant> guard_in_kernel(const Subject &subject, const Rewrite &rewrite) {
  const SourceKernel &source = subject.source;
  if (!source.can_move_body) return std::nullopt;
  const Geometry &geometry = subject.main_launch().geometry;
  const Attributes attributes = attributes_for(subject, rewrite);
  Variant variant{.form = Variant::guard_in_kernel,
                  .edits = attributes.macros,
                  .guard =
                      constants_of(subject, rewrite,
                                   rewrite.block ? regrouped(geometry, *rewrite.block) : geometry)};
  append(variant.edits, pass_locals_in(subject));
  append(variant.edits, body_as_function(subject));
  variant.edits.push_back(
      {source.body.after(), new_kernel(subject, attributes.edits, variant.guard)});
  append(variant.edits, rewrite.edits);
  return variant;
}

} // namespace spillway
