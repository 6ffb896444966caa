#pragma once

#include "support/text.h"
#include "support/units.h"

namespace spillway {

/// Terminal colours, or none.
struct Style {
  bool colour = false;

  std::string bold(std::string_view text) const { return paint("1", text); }
  std::string dim(std::string_view text) const { return paint("2", text); }
  std::string bad(std::string_view text) const { return paint("31", text); }
  std::string good(std::string_view text) const { return paint("32", text); }
  std::string warning(std::string_view text) const { return paint("33", text); }
  std::string code(std::string_view text) const { return paint("36", text); }

private:
  std::string paint(std::string_view attribute, std::string_view text) const;
};

/// Columns that line up. `alignment` has `<` or `>` for each column. Cells may be coloured.
std::string table(const std::vector<Strings> &rows, std::string_view alignment,
                  std::string_view indent);

/// With blanks in place of line ends and other control characters.
std::string on_one_line(std::string text);

/// At most `width` characters, cut in the middle.
std::string shortened(const std::string &text, size_t width);

/// The most that a report in `--format brief` has.
constexpr size_t brief_lines = 60;
/// At most `most` lines. If there were more, the last says how many.
std::string first_lines(const std::string &text, size_t most);

} // namespace spillway
