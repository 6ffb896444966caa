#include "toolchain/mirror.h"

#include "toolchain/tools.h"

#include <set>

namespace spillway {

Unit mirror_unit(const Unit &unit, const BuildOptions &options, const fs::path &root) {
  const auto mirrored = [&](const fs::path &path) {
    return path.is_relative() || is_system_path(path) ? path : root / path.relative_path();
  };
  for (const auto &[file, text] : options.edited) {
    const fs::path copy = root / file.relative_path();
    fs::create_directories(copy.parent_path());
    write_file(copy, text);
  }
  for (const fs::path &input : options.original_inputs) {
    const fs::path link = mirrored(input);
    if (link == input) continue;
    fs::create_directories(link.parent_path()); // also each folder that a `..` climbs out of
    const fs::path real = fs::weakly_canonical(input);
    if (!fs::exists(link))
      fs::create_symlink(options.edited.contains(real) ? mirrored(real) : real, link);
  }
  Unit result = unit;
  result.source = mirrored(unit.source);
  for (auto *paths :
       {&result.flags.include_folders, &result.flags.system_folders, &result.flags.forced_includes})
    std::ranges::transform(*paths, paths->begin(), mirrored);
  return result;
}

void complete_mirror(const fs::path &root) {
  std::vector<fs::path> folders;
  for (const auto &entry : fs::recursive_directory_iterator(root))
    if (!entry.is_symlink() && entry.is_directory()) folders.push_back(entry.path());
  for (std::error_code taken_or_unreadable; const fs::path &folder : folders)
    for (const auto &entry :
         fs::directory_iterator("/" / folder.lexically_relative(root), taken_or_unreadable))
      fs::create_symlink(entry.path(), folder / entry.path().filename(), taken_or_unreadable);
}

IncludedFiles follow_includes(const Unit &unit) {
  IncludedFiles found;
  std::vector<fs::path> open = unit.flags.forced_includes;
  open.push_back(unit.source);
  std::set<fs::path> seen;
  while (!open.empty()) {
    const fs::path file = open.back();
    open.pop_back();
    if (std::error_code absent; !fs::is_regular_file(file, absent) || is_system_path(file) ||
                                !seen.insert(fs::canonical(file)).second)
      continue;
    const std::string text = read_file(found.files.emplace_back(file));
    for (std::string_view line : lines_of(text)) {
      const auto include = line.find("include") == line.npos
                               ? std::vector<std::string_view>{}
                               : match("^[^/]*#[ \t]*include[ \t]*([\"<]([^\">]+)|[A-Z])", line);
      if (include.empty()) continue;
      found.complete &= !include[2].empty();
      open.push_back(file.parent_path() / include[2]);
      for (const fs::path &folder : unit.flags.include_folders) open.push_back(folder / include[2]);
    }
  }
  return found;
}

Unit unit_with_edits(const Unit &unit, const FileTexts &edited, const fs::path &root) {
  if (edited.empty()) return unit;
  Unit mirrored =
      mirror_unit(unit, {.edited = edited, .original_inputs = follow_includes(unit).files}, root);
  for (const fs::path &folder : mirrored.flags.include_folders)
    if (is_inside(folder, root)) fs::create_directories(folder);
  complete_mirror(root);
  return mirrored;
}

std::string outside_mirror(const std::string &path) {
  const auto inside = match("/spillway-.{6}/mirror(/.*)", path);
  return inside.empty() ? path : std::string(inside[1]);
}

} // namespace spillway
