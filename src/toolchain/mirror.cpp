#include "toolchain/mirror.h"

#include "toolchain/tools.h"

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

std::string outside_mirror(const std::string &path) {
  const auto inside = match("/spillway-.{6}/mirror(/.*)", path);
  return inside.empty() ? path : std::string(inside[1]);
}

} // namespace spillway
