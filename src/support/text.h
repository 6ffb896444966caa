#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace spillway {

using Strings = std::vector<std::string>;

/// The lines of a text, without their line ends (LF or CRLF).
std::vector<std::string_view> lines_of(std::string_view text);
std::string_view trim(std::string_view text);
/// Without the byte-order mark that it may start with.
std::string_view unmarked(std::string_view text);
std::string lower_case(std::string_view text);
std::string join(const Strings &parts, std::string_view separator);

std::string replaced(std::string text, std::string_view from, std::string_view to);

/// Splits as a shell would, but expands nothing, and a backslash escapes within quotes too.
Strings split_arguments(std::string_view line);

/// The whole of `text` as a decimal integer.
std::optional<long long> parse_integer(std::string_view text);

/// The groups of the first match of a POSIX extended expression, the whole match first.
/// Empty when nothing matches.
std::vector<std::string_view> match(const char *expression, std::string_view text);

/// Shell wildcards: `*`, `?` and `[...]`.
bool wildcard_match(const std::string &pattern, const std::string &text);

/// "did you mean a or b?" when some of `known` are near `wanted`; else lists `known`.
std::string suggest(std::string_view wanted, Strings known);

/// The end of what a program printed, each line indented on a new one.
std::string last_lines(std::string_view output);

/// "1 kernel", "2 kernels"; nouns that end in "ch" take "es".
std::string count_of(size_t count, std::string_view noun);

template <typename Range, typename Value> bool contains(const Range &range, const Value &value) {
  return std::ranges::find(range, value) != std::ranges::end(range);
}

template <typename T> void append(std::vector<T> &to, const std::vector<T> &more) {
  to.insert(to.end(), more.begin(), more.end());
}

} // namespace spillway
