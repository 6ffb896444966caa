#include "machine/symbol.h"
#include "moves/guard.h"
#include "source/tokens.h"
#include "support/error.h"

#include <fmt/format.h>

namespace spillway {
namespace {

Variant without_guard(const Subject &subject, const Rewrite &rewrite) {
  Variant variant{.edits = rewrite.edits};
  append(variant.edits, head_edits(subject, rewrite));
  return variant;
}

bool moves_clash(const Plan &plan) {
  for (const Move &move : plan)
    for (const Move &other : plan)
      for (const std::string &name : move.retyped)
        if (&move != &other && (contains(other.names, name) ||
                                (other.kind != move.kind && contains(other.retyped, name))))
          return true;
  return false;
}

/// In the order that those at one place must stand in.
Edits all_edits(const Subject &subject, const Rewrite &rewrite) {
  Edits edits;
  for (const Edit &need : rewrite.needs)
    if (!contains(edits, need)) edits.push_back(need);
  append(edits, rewrite.statements);
  append(edits, demotion_edits(subject, rewrite));
  append(edits, rewrite.edits);
  return edits;
}

std::optional<Variant> choose_form(const Subject &subject, const Rewrite &rewrite) {
  const bool has_constants = !rewrite.constant_arguments.empty() ||
                             !rewrite.constant_sizes.empty() || !rewrite.aligned.empty();
  const bool needs_launch = (rewrite.block && !rewrite.host_sets_block) || rewrite.elements ||
                            !rewrite.restricting.empty();
  // A cap alone needs a guard only if a launch with a larger block might no longer fit.
  const bool cap_needs_guard =
      rewrite.register_cap && !subject.source.bound && !subject.largest_site_block();
  if (subject.owns_launches && (has_constants || needs_launch || cap_needs_guard))
    if (auto variant = guard_at_launch(subject, rewrite)) return variant;
  if (needs_launch) return std::nullopt;
  return has_constants ? guard_in_kernel(subject, rewrite) : without_guard(subject, rewrite);
}

} // namespace

bool Guard::holds_for(const KnownLaunch &launch) const {
  return std::ranges::includes(launch.integers, integers) &&
         std::ranges::includes(launch.aligned, aligned) && (!apart || launch.buffers_apart) &&
         std::ranges::all_of(sizes, [&](const auto &size) {
           return launch.steady_sizes.contains(size.first) &&
                  size.first.in(launch.geometry) == size.second;
         });
}

bool Guard::fixes_block() const {
  return std::ranges::count(sizes, LaunchSize::block,
                            [](const auto &size) { return size.first.kind; }) == 3;
}

std::optional<Variant> realize(const Subject &subject, const Plan &plan) {
  Rewrite rewrite;
  for (const Move &move : plan) move.apply(rewrite);
  if (moves_clash(plan)) return std::nullopt;
  rewrite.edits = all_edits(subject, rewrite);
  std::optional<Variant> variant = choose_form(subject, rewrite);
  if (!variant || overlap(variant->edits)) return std::nullopt;
  variant->edits.insert(variant->edits.begin(), rewrite.helpers.begin(), rewrite.helpers.end());
  variant->build_options = rewrite.build_options;
  variant->register_cap = rewrite.register_cap;
  variant->spills_to_shared = rewrite.spills_to_shared;
  if (rewrite.block && !variant->geometry)
    variant->geometry = regrouped(subject.main_launch().geometry, *rewrite.block);
  return variant;
}

// ptxas 13.0 lays its spills out for whole warps, and reserves room for the bound's threads alone.
void require_sound(const Subject &subject, const Variant &variant, const Binary &built) {
  if (!variant.spills_to_shared) return;
  for (const Kernel &kernel : built.kernels)
    if (identifier_of(kernel.symbol) == identifier_of(subject.baseline.symbol) &&
        kernel.max_threads.value_or(0) % subject.target->architecture.wave_size != 0)
      throw CompileError("ptxas spills past its shared memory when a bound is not of whole warps");
}

Guard constants_of(const Subject &subject, const Rewrite &rewrite, const Geometry &geometry) {
  Guard guard{.aligned = rewrite.aligned, .apart = !rewrite.restricting.empty()};
  for (const IntegerInput &input : rewrite.constant_arguments)
    guard.integers[input] = subject.main_launch().integers.at(input);
  for (const LaunchSize &size : rewrite.constant_sizes) guard.sizes[size] = size.in(geometry);
  return guard;
}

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

std::string test_for(const Parameter &parameter, const std::string &operand, int64_t value) {
  if (parameter.kind == Parameter::boolean) return value != 0 ? operand : "!" + operand;
  return fmt::format("{}{} == {}", parameter.kind == Parameter::enumeration ? "(int)" : "", operand,
                     literal_for(parameter, value));
}

std::string alignment_test(const std::string &pointer) {
  return fmt::format("(size_t){} % {} == 0", pointer, widest_access);
}

Strings tests_in_kernel(const Subject &subject, const Guard &guard) {
  Strings tests;
  const SourceKernel &source = subject.source;
  for (const auto &[input, value] : guard.integers)
    tests.push_back(test_for(
        input.in(source), source.parameters.at(input.position).name + input.path(source), value));
  for (const auto &[size, value] : guard.sizes)
    tests.push_back(fmt::format("{} == {}", spelling_in_kernel(size, subject.language), value));
  return tests;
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
      return {indent, indent.substr(outer.size())};
  }
  return {outer + "  ", "  "};
}

} // namespace spillway
