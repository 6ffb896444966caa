#include "amp/driver/driver.h"
#include "toolchain/tools.h"

#include <fmt/format.h>

#include <utility>

namespace spillway::amp {
namespace {

struct SourceFile {
  std::string name;
  Strings lines;
};

/// By their numbers in `.file` directives, which PTX has at its end.
std::map<std::string_view, SourceFile> own_files(std::string_view assembly) {
  std::map<std::string_view, SourceFile> files;
  for (const std::string_view line : lines_of(assembly)) {
    if (!trim(line).starts_with(".file")) continue;
    const auto parts = match(R"re(\.file[[:space:]]+([0-9]+) "([^"]*)"( "([^"]*)")?)re", line);
    if (parts.empty()) continue;
    const fs::path file = parts[3].empty() ? fs::path(parts[2]) : fs::path(parts[2]) / parts[4];
    if (!fs::is_regular_file(file) || is_system_path(file)) continue;
    const std::string text = read_file(file);
    const auto lines = lines_of(unmarked(text));
    files[parts[1]] = {display_path(file), {lines.begin(), lines.end()}};
  }
  return files;
}

} // namespace

std::string with_source_lines(std::string_view assembly, std::string_view comment) {
  const auto files = own_files(assembly);
  std::string text;
  std::string last;
  for (const std::string_view line : lines_of(assembly)) {
    const auto place = trim(line).starts_with(".loc")
                           ? match(R"(\.loc[[:space:]]+([0-9]+) ([0-9]+))", line)
                           : std::vector<std::string_view>();
    if (!place.empty() && files.contains(place[1])) {
      const SourceFile &file = files.at(place[1]);
      const size_t number = *parse_integer(place[2]);
      if (number >= 1 && number <= file.lines.size() && std::exchange(last, place[0]) != place[0])
        text +=
            fmt::format("{} {}:{}: {}\n", comment, file.name, number, trim(file.lines[number - 1]));
    }
    text += fmt::format("{}\n", line);
  }
  return text;
}

} // namespace spillway::amp
