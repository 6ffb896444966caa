// The text that both forms of a guard are made of.
#include "moves/launch/guard.h"

#include "moves/launch/parameter_pack.h"

#include <bit>

namespace spillway {
namespace {

/// OpenCL has no overloads, and there `==` suits every number.
bool needs_overload(const KernelText &text, const Fact &fact) {
  return text.dialect.has_overloads && fact.input.in(text.kernel).is_open;
}

std::string test_for(const KernelText &text, const Fact &fact) {
  constexpr int64_t largest_in_digits = 1024;
  const Parameter &parameter = fact.input.in(text.kernel);
  const std::string operand = fact.input.name(text.kernel);
  if (fact.kind == Fact::multiple_of) return fmt::format("{} % {} == 0", operand, fact.value);
  if (fact.kind == Fact::below)
    return fmt::format("{}{} < {}",
                       !parameter.scalar.is_signed ? ""
                       : parameter.bytes > 4 ? fmt::format("({})", text.dialect.widest_unsigned)
                                             : "(unsigned)",
                       operand,
                       fact.value <= largest_in_digits
                           ? std::to_string(fact.value)
                           : fmt::format("(1u << {})", std::countr_zero<uint64_t>(fact.value)));
  const std::string literal = literal_for(parameter, fact.value);
  if (needs_overload(text, fact))
    return fmt::format(
        "{}({}, {}{})", text.name_with("_has"), operand,
        parameter.is_float || parameter.builtin == "int" ? "" : "(" + parameter.builtin + ")",
        literal);
  if (parameter.kind == Parameter::boolean) return fact.value != 0 ? operand : "!" + operand;
  return fmt::format("{}{} == {}", parameter.kind == Parameter::enumeration ? "(int)" : "", operand,
                     literal);
}

/// Where the definition starts, with its `template <...>`.
size_t start_of(const KernelText &text) {
  const Declaration &definition = text.kernel.declarations.front();
  return text.texts.at(definition.head.file)
      .rfind(definition.template_header, definition.head.begin);
}

/// The line of the `#pragma spillway` just before the kernel's definition, with its line end.
std::optional<Span> budget_line(const KernelText &text) {
  const Span &head = text.kernel.declarations.front().head;
  const std::string &file = text.texts.at(head.file);
  const std::string before = file.substr(0, start_of(text));
  if (!mentions_budget_pragma(before)) return std::nullopt;
  const std::vector<Token> tokens = tokenize(before);
  if (tokens.empty() || !tokens.back().in_directive) return std::nullopt;
  const auto hash = std::ranges::find(tokens.rbegin(), tokens.rend(), true, &Token::starts_line);
  if (!mentions_budget_pragma(std::string_view(before).substr(hash->offset))) return std::nullopt;
  return Span{head.file, line_start(file, hash->offset), file.find('\n', tokens.back().offset) + 1,
              head.line};
}

/// Keeps the later lines of the parameters under the first, which has moved by `shift` columns.
Edits realigned(const KernelText &text, ptrdiff_t shift) {
  const Span &list = text.kernel.parameter_list;
  const std::string &file = text.texts.at(list.file);
  const size_t column = list.begin - line_start(file, list.begin);
  Edits edits;
  for (size_t at = list.begin; (at = file.find('\n', at) + 1) > list.begin && at < list.end;)
    if (indent_at(file, at) == std::string(column, ' ') && shift > 0 &&
        file.find('\n', at) - at + shift <= longest_line)
      edits.push_back({{list.file, at, at, list.line}, std::string(shift, ' ')});
  return edits;
}

} // namespace

bool has_own_bounds(const Evidence &evidence) {
  return evidence.source.bound && evidence.source.bound->threads();
}

void require_own_launches(const Evidence &evidence) {
  if (!evidence.owns_launches) throw Refusal("{}", evidence.foreign_launches);
}

void require_movable_body(const SourceKernel &kernel) {
  if (!kernel.can_move_body)
    throw Refusal(
        "its body cannot become a function of its own, for a reason such as a macro or an "
        "`#if` in its head, a qualified name, an unnamed parameter, a "
        "static variable or `__func__`");
}

std::optional<Regrouping> regrouping_of(const Draft &draft) {
  const LaunchRequest &request = draft.request;
  if (!request.block && !request.coarsening) return std::nullopt;
  const Dim3 &from = draft.evidence.main_launch().geometry.block;
  const Dim3 covers = request.block.value_or(from);
  Regrouping regrouping{from, covers, covers, request.has_surplus};
  for (const Coarsening::Axis &axis : request.coarsening.value_or(Coarsening{}).axes)
    regrouping.block.at(axis.dimension) /= axis.count;
  return regrouping;
}

Guard facts_of(const LaunchRequest &request, const Geometry &geometry) {
  Guard guard{
      .facts = request.facts, .aligned = request.aligned, .apart = !request.restricting.empty()};
  for (const LaunchSize &size : request.constant_sizes) guard.sizes[size] = size.in(geometry);
  return guard;
}

std::string literal_for(const Parameter &parameter, int64_t value) {
  if (!parameter.is_float) return std::to_string(value);
  const bool single = parameter.bytes == sizeof(float);
  std::string digits = single ? fmt::to_string(std::bit_cast<float>(static_cast<int32_t>(value)))
                              : fmt::to_string(std::bit_cast<double>(value));
  if (digits.find_first_of(".e") == digits.npos) digits += ".0";
  return single ? digits + "f" : digits;
}

std::string KernelText::name_with(const std::string &suffix) const {
  return unused_name(texts, kernel.identifier + suffix);
}

bool KernelText::is_free(const std::string &word) const {
  const std::string head = template_line({}) + join(parameters(), ",") + " " + kernel.identifier;
  return !mentions(head, word) && std::ranges::none_of(texts, [&](const auto &file) {
    return !match(("#[ \t]*define[ \t]+" + word + "[^A-Za-z0-9_]").c_str(), file.second).empty();
  });
}

Strings KernelText::fact_tests(const Guard &guard) const {
  Strings tests;
  for (const Fact &fact : guard.facts) tests.push_back(test_for(*this, fact));
  return tests;
}

std::string KernelText::fact_test_definition(const std::vector<Fact> &facts) const {
  if (std::ranges::none_of(facts, [&](const Fact &fact) { return needs_overload(*this, fact); }))
    return "";
  return fmt::format(
      "\n\n{0}// Where a template or a typedef gives the argument another type, it is not the "
      "value."
      "\n{0}template <typename Given, typename Known>"
      "\n{0}__host__ __device__ inline bool {1}(const Given &, Known) {{ return false; }}"
      "\n{0}template <typename Known>"
      "\n{0}__host__ __device__ inline bool {1}(const Known &a, Known b) {{ return a == b; }}",
      format.outer, name_with("_has"));
}

Strings KernelText::size_tests(const Guard &guard) const {
  Strings tests;
  for (const auto &[size, value] : guard.sizes)
    tests.push_back(fmt::format("{} == {}", dialect.size(size), value));
  return tests;
}

Strings KernelText::alignment_tests(const Guard &guard) const {
  Strings addresses;
  for (const int position : guard.aligned)
    addresses.push_back("(size_t)" + kernel.parameters.at(position).name);
  if (addresses.empty()) return {};
  const std::string all = addresses.size() == 1 ? addresses[0] : "(" + join(addresses, " | ") + ")";
  return {fmt::format("{} % {} == 0", all, widest_access)};
}

Strings KernelText::alignment_hints(const Guard &guard) const {
  Strings statements;
  for (const int position : guard.aligned)
    statements.push_back(fmt::format("(void)__builtin_assume_aligned({}, {});",
                                     kernel.parameters.at(position).name, widest_access));
  return statements;
}

Edits KernelText::body_as_function(const char *result, const Leading &leading) const {
  const Declaration &definition = kernel.declarations.front();
  const std::string head =
      fmt::format("{} {} {}", dialect.inline_function, result, name_with("_body"));
  Edits edits;
  if (const size_t start = start_of(*this); !leading.template_parameter.empty()) {
    edits.push_back({{definition.head.file, start, definition.head.begin, definition.head.line},
                     (kernel.is_in_c_block ? "extern \"C++\" {\n" + format.outer : "") +
                         template_line(leading)});
    if (kernel.is_in_c_block) edits.push_back({kernel.body.after(), "\n" + format.outer + "}"});
  }
  edits.push_back({definition.head, head});
  if (const auto budget = budget_line(*this)) edits.push_back({*budget, ""});
  Edits references = leading.edits;
  for (const Parameter &parameter : kernel.parameters) // a launch copies bytes, a call the object
    if (parameter.uncopied) references.push_back({parameter.uncopied->before(), "&"});
  if (const auto pack = parameter_pack(texts, kernel)) references.push_back({pack->before(), " &"});
  const std::string list = text_with_edits(texts, kernel.parameter_list, references);
  if (leading.parameters.empty() &&
      (format.outer + head + "(" + list.substr(0, list.find('\n')) + ") {").size() <=
          longest_line) {
    append(edits, realigned(*this, std::ssize(head) -
                                       std::ssize(text_with_edits(texts, definition.head))));
    append(edits, references);
    return edits;
  }
  Strings all = leading.parameters;
  append(all, parameters(references));
  edits.push_back(
      {kernel.parameter_list, listed(format.outer, head + "(", all, "").substr(head.size() + 1)});
  return edits;
}

std::string KernelText::template_line(const Leading &leading) const {
  std::string header = kernel.declarations.front().template_header;
  if (const std::string &first = leading.template_parameter; !first.empty())
    header = header.empty() ? "template <" + first + ">"
                            : header.insert(header.find('<') + 1, first + ", ");
  if (!leading.remark.empty()) header += " // " + leading.remark;
  return header.empty() ? "" : header + "\n" + format.outer;
}

std::string KernelText::with_cpp_linkage(const std::string &definition) const {
  return kernel.is_in_c_block
             ? fmt::format("\n\n{0}extern \"C++\" {{{1}\n{0}}}", format.outer, definition.substr(1))
             : definition;
}

Strings KernelText::parameters(const Edits &edits) const {
  if (parameter_names().empty()) return {};
  const std::string list = text_with_edits(texts, kernel.parameter_list, edits);
  if (list.find('/') != list.npos) return {list}; // a comment needs its line end
  Strings each;
  const auto is_open = [](const std::string &one) { // within a template's arguments
    return std::ranges::count(one, '<') > std::ranges::count(one, '>');
  };
  for (const std::string &part : arguments_of("f(" + list + ")"))
    if (!each.empty() && is_open(each.back()))
      each.back() += fmt::format(", {}", trim(part));
    else
      each.emplace_back(trim(part));
  return each;
}

std::string KernelText::head(const Edits &edits, const Leading &leading) const {
  std::string opening;
  if (const auto line = budget_line(*this))
    opening = fmt::format("{}\n{}", trim(text_with_edits(texts, *line)), format.outer);
  opening += template_line(leading) +
             text_with_edits(texts, kernel.declarations.front().head, edits) + "(";
  Strings all = leading.parameters;
  append(all, parameters(edits));
  return listed(format.outer, opening, all, ")");
}

std::string KernelText::instance_of(const std::string &name, const std::string &leading) const {
  Strings arguments = kernel.template_arguments;
  if (!leading.empty()) arguments.insert(arguments.begin(), leading);
  return arguments.empty() ? name : fmt::format("{}<{}>", name, join(arguments, ", "));
}

Strings KernelText::parameter_names(Strings leading) const {
  const auto span = parameter_pack(texts, kernel);
  const std::string pack(span ? trim(text_with_edits(texts, *span).substr(3)) : "");
  for (const Parameter &parameter : kernel.parameters)
    if (!span || parameter.name != pack) leading.push_back(parameter.name);
  if (span) leading.push_back(pack + "...");
  return leading;
}

} // namespace spillway
