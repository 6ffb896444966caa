// The text that both forms of a guard are made of.
#include "moves/guard.h"

#include <fmt/format.h>

namespace spillway {
namespace {

/// OpenCL has no overloads, and there `==` suits every number.
bool needs_value_test(const Subject &subject, const IntegerInput &input) {
  return subject.language != Language::opencl && input.in(subject.source).is_open;
}

std::string value_test_name(const Subject &subject) {
  return unused_name(subject.texts, subject.source.identifier + "_has");
}

std::string test_for(const Subject &subject, const IntegerInput &input, int64_t value) {
  const Parameter &parameter = input.in(subject.source);
  const std::string operand =
      subject.source.parameters.at(input.position).name + input.path(subject.source);
  const std::string literal = literal_for(parameter, value);
  if (needs_value_test(subject, input))
    return fmt::format(
        "{}({}, {}{})", value_test_name(subject), operand,
        parameter.is_float || parameter.builtin == "int" ? "" : "(" + parameter.builtin + ")",
        literal);
  if (parameter.kind == Parameter::boolean) return value != 0 ? operand : "!" + operand;
  return fmt::format("{}{} == {}", parameter.kind == Parameter::enumeration ? "(int)" : "", operand,
                     literal);
}

/// The line of the `#pragma spillway` just before the kernel's definition, with its line end.
std::optional<Span> budget_line(const Subject &subject) {
  const Declaration &definition = subject.source.declarations.front();
  const std::string &text = subject.texts.at(definition.head.file);
  const std::string before =
      text.substr(0, text.rfind(definition.template_header, definition.head.begin));
  const std::vector<Token> tokens = tokenize(before);
  if (tokens.empty() || !tokens.back().in_directive) return std::nullopt;
  const auto hash = std::ranges::find(tokens.rbegin(), tokens.rend(), true, &Token::starts_line);
  if (!mentions_budget_pragma(std::string_view(before).substr(hash->offset))) return std::nullopt;
  return Span{definition.head.file, line_start(text, hash->offset),
              text.find('\n', tokens.back().offset) + 1, definition.head.line};
}

} // namespace

std::string spelling_in_kernel(const LaunchSize &size, Language language) {
  constexpr std::array queries{"get_local_size", "get_num_groups", "get_global_size"};
  if (language == Language::opencl)
    return fmt::format("{}({})", queries.at(size.kind), size.dimension);
  return fmt::format("{}.{}", size.kind == LaunchSize::block ? "blockDim" : "gridDim",
                     "xyz"[size.dimension]);
}

std::string literal_for(const Parameter &parameter, int64_t value) {
  if (!parameter.is_float) return std::to_string(value);
  const bool single = parameter.bytes == sizeof(float);
  std::string digits = single ? fmt::to_string(std::bit_cast<float>(static_cast<int32_t>(value)))
                              : fmt::to_string(std::bit_cast<double>(value));
  if (digits.find_first_of(".e") == digits.npos) digits += ".0";
  return single ? digits + "f" : digits;
}

Strings value_tests(const Subject &subject, const Guard &guard) {
  Strings tests;
  for (const auto &[input, value] : guard.integers)
    tests.push_back(test_for(subject, input, value));
  return tests;
}

std::string value_test_definition(const Subject &subject, const Guard &guard) {
  if (std::ranges::none_of(guard.integers,
                           [&](const auto &one) { return needs_value_test(subject, one.first); }))
    return "";
  return fmt::format(
      "\n\n{0}// Where a template or a typedef gives the argument another type, it is not the "
      "value."
      "\n{0}template <typename Given, typename Known>"
      "\n{0}__host__ __device__ inline bool {1}(const Given &, Known) {{ return false; }}"
      "\n{0}template <typename Known>"
      "\n{0}__host__ __device__ inline bool {1}(const Known &a, Known b) {{ return a == b; }}",
      indents_of(subject).outer, value_test_name(subject));
}

Strings size_tests(const Subject &subject, const Guard &guard) {
  Strings tests;
  for (const auto &[size, value] : guard.sizes)
    tests.push_back(fmt::format("{} == {}", spelling_in_kernel(size, subject.language), value));
  return tests;
}

Strings alignment_tests(const Subject &subject, const Guard &guard) {
  Strings tests;
  for (const int position : guard.aligned)
    tests.push_back(fmt::format("(size_t){} % {} == 0", subject.source.parameters.at(position).name,
                                widest_access));
  return tests;
}

Strings alignment_hints(const Subject &subject, const Guard &guard) {
  Strings statements;
  for (const int position : guard.aligned)
    statements.push_back(fmt::format("(void)__builtin_assume_aligned({}, {});",
                                     subject.source.parameters.at(position).name, widest_access));
  return statements;
}

std::string conjunction(const Strings &tests, const std::string &indent) {
  constexpr size_t longest_line = 64;
  std::string text;
  size_t line_length = 0;
  for (const std::string &test : tests) {
    const bool breaks = line_length + test.size() > longest_line;
    if (!text.empty()) text += breaks ? " &&\n" + indent : " && ";
    text += test;
    line_length = (breaks ? 0 : line_length) + test.size() + 4;
  }
  return text;
}

Indents indents_of(const Subject &subject) {
  const Span &body = subject.source.body;
  const std::string &text = subject.texts.at(body.file);
  const std::string outer(indent_at(text, subject.source.declarations.front().head.begin));
  const std::string inside = text.substr(body.begin, body.end - body.begin);
  for (const std::vector<std::string_view> lines = lines_of(inside);
       std::string_view line : std::span(lines).subspan(1)) {
    const std::string indent(indent_at(line, 0));
    if (!trim(line).empty() && !trim(line).starts_with('#') && indent.size() > outer.size() &&
        indent.starts_with(outer))
      return {outer, indent, indent.substr(outer.size())};
  }
  return {outer, outer + "  ", "  "};
}

std::string body_name(const Subject &subject) {
  return unused_name(subject.texts, subject.source.identifier + "_body");
}

Edits body_as_function(const Subject &subject) {
  const char *specifiers = subject.language == Language::opencl
                               ? "__attribute__((always_inline))" // OpenCL C 1.1 has no `static`

                               : "static __device__ __forceinline__";
  Edits edits{{subject.source.declarations.front().head,
               fmt::format("{} void {}", specifiers, body_name(subject))}};
  if (const auto budget = budget_line(subject)) edits.push_back({*budget, ""});
  return edits;
}

std::string template_line(const Subject &subject) {
  const std::string &header = subject.source.declarations.front().template_header;
  return header.empty() ? "" : header + "\n" + indents_of(subject).outer;
}

std::string kernel_head(const Subject &subject, const Edits &edits) {
  const SourceKernel &source = subject.source;
  std::string budget;
  if (const auto line = budget_line(subject))
    budget = fmt::format("{}\n{}", trim(text_with_edits(subject.texts, *line)),
                         indents_of(subject).outer);
  return fmt::format("{}{}{}({})", budget, template_line(subject),
                     text_with_edits(subject.texts, source.declarations.front().head, edits),
                     text_with_edits(subject.texts, source.parameter_list, edits));
}

std::string instance_of(const Subject &subject, const std::string &name) {
  const Strings &arguments = subject.source.template_arguments;
  return arguments.empty() ? name : fmt::format("{}<{}>", name, join(arguments, ", "));
}

Strings parameter_names(const Subject &subject) {
  Strings names;
  for (const Parameter &parameter : subject.source.parameters) names.push_back(parameter.name);
  return names;
}

} // namespace spillway
