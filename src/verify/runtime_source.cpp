#include "verify/runtime_source.h"

#include "source/tokens.h"

namespace spillway {
namespace {

/// The tokens of each thing at the top level, with the directives before it.
std::set<Strings> definitions_in(const std::string &text) {
  std::set<Strings> all;
  Strings open;
  int depth = 0;
  for (const Token &token : tokenize(text)) {
    open.emplace_back(token.text);
    depth += (token.text == "{") - (token.text == "}");
    if (depth == 0 && (token.text == "}" || token.text == ";")) all.insert(std::exchange(open, {}));
  }
  all.insert(open);
  return all;
}

/// Empty for anything but a kernel with no directive before or in it.
std::string kernel_name(const Strings &tokens) {
  if (contains(tokens, "#") || (!contains(tokens, "kernel") && !contains(tokens, "__kernel")))
    return "";
  const auto type = std::ranges::find(tokens, "void");
  return tokens.end() - type > 2 && type[2] == "(" ? type[1] : "";
}

} // namespace

Strings idle_kernels_changed(const Change::Texts &texts, const std::set<std::string> &launched) {
  const std::set<Strings> before = definitions_in(texts.before.value_or(""));
  const std::set<Strings> after = definitions_in(texts.after.value_or(""));
  Strings idle;
  for (const Strings &definition : after) {
    if (before.contains(definition)) continue;
    const std::string name = kernel_name(definition);
    if (name.empty() || launched.contains(name) ||
        std::ranges::count_if(after, [&](const Strings &other) { return contains(other, name); }) >
            1)
      return {};
    idle.push_back(name);
  }
  return idle;
}

std::optional<std::string> with_changes_made_errors(const Change::Texts &texts) {
  if (!texts.before || !texts.after) return std::nullopt;
  const std::vector<std::string_view> old_lines = lines_of(*texts.before);
  const std::vector<std::string_view> lines = lines_of(*texts.after);
  // A line is changed unless it follows what it followed, which also marks where lines were
  // deleted.
  std::set<std::pair<std::string_view, std::string_view>> old_pairs;
  std::string_view previous;
  for (std::string_view line : old_lines) old_pairs.emplace(std::exchange(previous, line), line);
  const std::set<std::string_view> old_texts(old_lines.begin(), old_lines.end());
  std::string probe;
  int depth = 0;
  bool follows_new_line = false;
  previous = "";
  for (std::string_view line : lines) {
    const bool is_new = !old_texts.contains(line);
    if (is_new || (!follows_new_line && !old_pairs.contains({previous, line}))) {
      if (depth == 0) return std::nullopt;
      probe += "#error\n";
    }
    depth += !match("^[ \t]*#[ \t]*if", line).empty() - !match("^[ \t]*#[ \t]*endif", line).empty();
    probe.append(previous = line) += '\n';
    follows_new_line = is_new;
  }
  return probe.find("#error\n") != probe.npos ? std::optional(probe) : std::nullopt;
}

} // namespace spillway
