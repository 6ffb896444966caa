// For a kernel whose launches cannot be edited. Its body becomes an inline function that is called
// twice; a copy of the body would be long to review, and would double its shared memory.
//
//   static inline void k_body(__global float *v, int n) { ... }
//   __kernel void k(__global float *v, int n) {
//     if (n == 16) k_body(v, 16); else k_body(v, n);
//   }
#include "moves/guard.h"

#include <fmt/format.h>

namespace spillway {
namespace {

std::string call_of(const Subject &subject, const std::string &function, const Guard &guard) {
  const SourceKernel &source = subject.source;
  Strings arguments;
  for (const Parameter &parameter : source.parameters) {
    const int position = static_cast<int>(arguments.size());
    const auto constant = guard.integers.find({position});
    // The compiler learns the value of a bool or an enumeration from the guard itself.
    const bool literal = constant != guard.integers.end() && parameter.kind == Parameter::integer;
    arguments.push_back(literal ? std::to_string(constant->second) : parameter.name);
    if (guard.aligned.contains(position))
      arguments.back() = fmt::format("(decltype({0}))__builtin_assume_aligned({0}, {1})",
                                     parameter.name, widest_access);
  }
  for (const LocalVariable &local : source.locals)
    arguments.push_back((local.is_array ? "" : "&") + local.name);
  const std::string instance =
      source.template_arguments.empty() ? "" : "<" + join(source.template_arguments, ", ") + ">";
  return fmt::format("{}{}({});", function, instance, join(arguments, ", "));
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

std::string new_kernel(const Subject &subject, const Rewrite &rewrite, const Guard &guard,
                       const std::string &function) {
  const SourceKernel &source = subject.source;
  const Declaration &definition = source.declarations.front();
  const std::string outer(indent_at(subject.texts.at(definition.head.file), definition.head.begin));
  const auto [indent, step] = indents_of(subject);
  const Edits cap = head_edits(subject, rewrite);
  Strings tests = tests_in_kernel(subject, guard);
  for (const int position : guard.aligned)
    tests.push_back(alignment_test(source.parameters.at(position).name));

  std::string text = "\n\n" + outer;
  if (!definition.template_header.empty()) text += definition.template_header + "\n" + outer;
  text += fmt::format("{}({}) {{\n", text_with_edits(subject.texts, definition.head, cap),
                      text_with_edits(subject.texts, source.parameter_list));
  for (const Span &statement : local_statements(source))
    text += fmt::format("{}{}\n", indent, text_with_edits(subject.texts, statement));
  return text + fmt::format("{0}// With these values known, the compiler makes faster code.\n"
                            "{0}if ({1})\n{0}{2}{3}\n{0}else\n{0}{2}{4}\n{5}}}",
                            indent, conjunction(tests, indent + "    "), step,
                            call_of(subject, function, guard), call_of(subject, function, {}),
                            outer);
}

} // namespace

std::optional<Variant> guard_in_kernel(const Subject &subject, const Rewrite &rewrite) {
  const SourceKernel &source = subject.source;
  if (!source.can_move_body) return std::nullopt;
  const Geometry &geometry = subject.main_launch().geometry;
  Variant variant{.form = Variant::guard_in_kernel,
                  .edits = pass_locals_in(subject),
                  .guard =
                      constants_of(subject, rewrite,
                                   rewrite.block ? regrouped(geometry, *rewrite.block) : geometry)};
  const std::string function = unused_name(subject.texts, source.identifier + "_body");
  const char *specifiers = subject.language == Language::opencl
                               ? "static inline __attribute__((always_inline))"
                               : "static __device__ __forceinline__";
  variant.edits.push_back(
      {source.declarations.front().head, fmt::format("{} void {}", specifiers, function)});
  variant.edits.push_back(
      {source.body.after(), new_kernel(subject, rewrite, variant.guard, function)});
  append(variant.edits, rewrite.edits);
  return variant;
}

} // namespace spillway
