#include "report/text_layout.h"

#include "support/escapes.h"
#include "support/files.h"

#include <fmt/format.h>

#include <array>
#include <map>

namespace spillway {
namespace {

size_t visible_width(std::string_view cell) {
  const std::string text = printable(cell);
  size_t width = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\033')
      i = std::min(text.find('m', i), text.size());
    else if ((text[i] & 0xc0) != 0x80) // not the continuation of a UTF-8 character
      ++width;
  }
  return width;
}

std::string three_digits(double value, std::string_view unit) {
  return fmt::format("{:.{}f} {}", value, value >= 100 ? 0 : value >= 10 ? 1 : 2, unit);
}

} // namespace

std::string Style::paint(std::string_view attribute, std::string_view text) const {
  return colour && !text.empty() ? colour_mark(attribute) + std::string(text) + colour_mark("0")
                                 : std::string(text);
}

std::string table(const std::vector<Strings> &rows, std::string_view alignment,
                  std::string_view indent) {
  std::vector<size_t> widths(alignment.size());
  for (const Strings &row : rows)
    for (size_t i = 0; i < row.size(); ++i)
      widths.at(i) = std::max(widths[i], visible_width(row[i]));
  std::string text;
  for (const Strings &row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - visible_width(row[i]), ' ');
      if (widths[i] > 0) line += (alignment[i] == '<' ? row[i] + padding : padding + row[i]) + "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string duration_text(double microseconds) {
  if (microseconds >= 1e6) return three_digits(microseconds / 1e6, "s");
  return microseconds >= 1e3 ? three_digits(microseconds / 1e3, "ms")
                             : three_digits(microseconds, "us");
}

std::string bytes_text(uint64_t bytes) {
  constexpr std::array units{"KiB", "MiB", "GiB"};
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double value = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; value >= 1024 && unit + 1 < units.size(); ++unit) value /= 1024;
  return three_digits(value, units[unit]);
}

std::string on_one_line(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  return text;
}

std::string shortened(const std::string &text, size_t width) {
  if (text.size() <= width) return text;
  const size_t tail = (width - 3) / 3;
  const auto whole = [&](size_t at) { // not within a UTF-8 character
    while (at > 0 && (text[at] & 0xc0) == 0x80) --at;
    return at;
  };
  return text.substr(0, whole(width - 3 - tail)) + "..." + text.substr(whole(text.size() - tail));
}

} // namespace spillway
