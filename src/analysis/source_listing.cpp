#include "analysis/source_listing.h"

#include "support/edit.h"
#include "support/text.h"
#include "toolchain/tools.h"

namespace spillway {
namespace {

class Sources {
public:
  Location users_line(const Instruction &instruction) {
    for (const Location &location : instruction.locations)
      if (const File &file = file_named(location.file); file.is_users)
        return {file.path, location.line};
    return {};
  }

  std::string text_at(const Location &location) {
    const Strings &lines = file_named(location.file).lines;
    return location.line >= 1 && location.line <= std::ssize(lines) ? lines[location.line - 1] : "";
  }

private:
  struct File {
    fs::path path;
    bool is_users = false;
    Strings lines;
  };

  const File &file_named(const std::string &name) {
    const auto [entry, is_new] = files_.try_emplace(name);
    File &file = entry->second;
    if (!is_new || name.empty()) return file;
    file.path = fs::weakly_canonical(name);
    file.is_users = !is_system_path(file.path);
    if (file.is_users && fs::is_regular_file(file.path)) {
      const std::string text = read_file(file.path);
      const size_t start = line_start(text, std::min(text.find('\n'), text.size()));
      for (std::string_view line : lines_of(std::string_view(text).substr(start)))
        file.lines.emplace_back(line);
    }
    return file;
  }

  std::map<std::string, File> files_;
};

} // namespace

std::vector<ListedLine> list_by_source_line(const std::vector<Instruction> &ir,
                                            const std::vector<Instruction> &machine) {
  Sources sources;
  std::map<Location, ListedLine> lines;
  for (const Instruction &instruction : ir)
    lines[sources.users_line(instruction)].ir.push_back(instruction);
  for (const Instruction &instruction : machine)
    lines[sources.users_line(instruction)].machine.push_back(instruction);
  std::vector<ListedLine> listing;
  for (auto &[location, line] : lines) {
    line.location = location;
    line.text = sources.text_at(location);
    listing.push_back(std::move(line));
  }
  std::ranges::stable_partition(listing,
                                [](const ListedLine &line) { return line.location.line != 0; });
  return listing;
}

} // namespace spillway
