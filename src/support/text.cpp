#include "support/text.h"

#include <fmt/format.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/StringSaver.h>

#include <fnmatch.h>
#include <map>
#include <mutex>

namespace spillway {

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (llvm::StringRef rest = text; !rest.empty();) {
    auto [line, after] = rest.split('\n');
    line.consume_back("\r");
    lines.emplace_back(line);
    rest = after;
  }
  return lines;
}

std::string_view trim(std::string_view text) { return llvm::StringRef(text).trim(); }

std::string_view unmarked(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

std::string lower_case(std::string_view text) { return llvm::StringRef(text).lower(); }

std::string join(const Strings &parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

Strings split_arguments(std::string_view line) {
  llvm::BumpPtrAllocator memory;
  llvm::StringSaver saver(memory);
  llvm::SmallVector<const char *> words;
  llvm::cl::TokenizeGNUCommandLine(line, saver, words);
  return {words.begin(), words.end()};
}

std::optional<long long> parse_integer(std::string_view text) {
  long long value = 0;
  if (llvm::StringRef(text).getAsInteger(10, value)) return std::nullopt;
  return value;
}

std::vector<std::string_view> match(const char *expression, std::string_view text) {
  // Never destroyed: in a user's program, libraries call the driver, and so this, as it exits.
  static auto *const compiled = new std::map<std::string, llvm::Regex, std::less<>>;
  static std::mutex mutex;
  std::unique_lock lock(mutex);
  auto found = compiled->find(expression);
  if (found == compiled->end()) found = compiled->emplace(expression, expression).first;
  lock.unlock();
  llvm::SmallVector<llvm::StringRef> groups;
  if (!found->second.match(text, &groups)) return {};
  return {groups.begin(), groups.end()};
}

bool wildcard_match(const std::string &pattern, const std::string &text) {
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

std::string suggest(std::string_view wanted, Strings known) {
  constexpr size_t most_near = 4;
  constexpr size_t most_listed = 16;
  const auto distance = [&](const std::string &name) {
    const llvm::StringRef text = name;
    return text.contains_insensitive(wanted) ? 1 : text.edit_distance_insensitive(wanted);
  };
  if (known.empty()) return "there are none";
  std::ranges::stable_sort(known, {}, distance);
  const size_t nearest = distance(known.front());
  if (nearest <= std::max<size_t>(2, wanted.size() / 3)) {
    std::erase_if(known, [&](const std::string &name) { return distance(name) > nearest; });
    known.resize(std::min(known.size(), most_near));
    return fmt::format("did you mean {}?", fmt::join(known, " or "));
  }
  const bool cut = known.size() > most_listed;
  known.resize(std::min(known.size(), most_listed));
  std::ranges::sort(known);
  return fmt::format("known: {}{}", fmt::join(known, ", "), cut ? ", ..." : "");
}

std::string last_lines(std::string_view output) {
  constexpr size_t lines_shown = 20;
  const std::vector<std::string_view> lines = lines_of(trim(output));
  std::string text;
  for (std::string_view line : llvm::ArrayRef(lines).take_back(lines_shown))
    text += fmt::format("\n  {}", line);
  return text;
}

std::string count_of(size_t count, std::string_view noun) {
  const char *plural = noun.ends_with("ch") ? "es" : "s";
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : plural);
}

} // namespace spillway
