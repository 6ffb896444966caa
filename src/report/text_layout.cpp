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

std::string on_one_line(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  return text;
}

std::string first_lines(const std::string &text, size_t most) {
  const std::vector<std::string_view> lines = lines_of(text);
  if (lines.size() <= most) return text;
  return fmt::format("{}  and {} more, which --format text has\n",
                     text.substr(0, lines[most - 1].data() - text.data()),
                     count_of(lines.size() - most + 1, "line"));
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
