#include "verify/file_tree.h"

#include "recording/recording.h"
#include "support/error.h"
#include "support/interrupt.h"

#include <unistd.h>

namespace spillway {
namespace {

constexpr uintmax_t most_bytes = uintmax_t{8} << 30;
constexpr size_t most_entries = 500'000;

FileEntry entry_of(const fs::directory_entry &found) {
  const fs::file_status status = found.symlink_status();
  if (status.type() == fs::file_type::symlink) return {status.type(), fs::read_symlink(found)};
  if (status.type() != fs::file_type::regular) return {status.type()};
  return {status.type(), found, found.file_size(), found.last_write_time(), status.permissions()};
}

/// `visit` says whether to go into a folder.
void walk(const fs::path &root,
          const std::function<bool(const fs::path &, const FileEntry &)> &visit) {
  for (fs::recursive_directory_iterator found(root, fs::directory_options::skip_permission_denied),
       end;
       found != end; ++found) {
    check_interrupt();
    if (!visit(*found, entry_of(*found))) found.disable_recursion_pending();
  }
}

bool is_worth_copying(const fs::path &path, const FileEntry &entry) {
  if (entry.is_file())
    return access(path.c_str(), R_OK) == 0 &&
           (entry.size < (1 << 20) || !looks_like_recording(path));
  return entry.type == fs::file_type::symlink ||
         (entry.type == fs::file_type::directory && !path.string().ends_with("/.git/objects"));
}

void create(const fs::path &path, const FileEntry &entry) {
  fs::create_directories(entry.type == fs::file_type::directory ? path : path.parent_path());
  if (entry.type == fs::file_type::symlink) fs::create_symlink(entry.source, path);
  if (!entry.is_file()) return;
  fs::copy_file(entry.source, path);
  fs::permissions(path, entry.permissions);
  fs::last_write_time(path, entry.written);
}

} // namespace

bool FileEntry::looks_like(const FileEntry &other) const {
  if (type == fs::file_type::symlink) return type == other.type && source == other.source;
  return std::tie(type, size, written, permissions) ==
         std::tie(other.type, other.size, other.written, other.permissions);
}

bool is_cmake_build_folder(const fs::path &folder) {
  std::error_code unreadable;
  return fs::is_regular_file(folder / "CMakeCache.txt", unreadable);
}

bool is_tied_to_cmake_paths(const fs::path &path) {
  return path.filename() == "CMakeCache.txt" ||
         (path.filename() == "CMakeFiles" && is_cmake_build_folder(path.parent_path())) ||
         (is_cmake_build_folder(path) && !fs::exists(path / "CMakeLists.txt"));
}

FileTree scan_tree(const std::vector<fs::path> &roots,
                   const std::function<bool(const fs::path &)> &left_out) {
  FileTree tree;
  uintmax_t bytes = 0;
  for (const fs::path &root : roots)
    walk(root, [&](const fs::path &path, const FileEntry &entry) {
      if (!is_worth_copying(path, entry) || left_out(path)) return false;
      tree[path] = entry;
      bytes += entry.size;
      if (bytes > most_bytes || tree.size() > most_entries)
        throw InputError("{} is to be copied, and holds more than {} GiB or {} files; run Spillway "
                         "in the project's own folder",
                         root.string(), most_bytes >> 30, most_entries);
      return true;
    });
  return tree;
}

ScratchCopy::ScratchCopy(std::vector<fs::path> roots, fs::path place, Setting setting)
    : roots_(std::move(roots)), place_(std::move(place)), in_place_(setting == in_place) {
  for (const fs::path &root : roots_) fs::create_directories(on_disk(root));
  if (setting != among_links) return;
  std::error_code ignored;
  for (fs::path above : roots_)
    while (above.has_relative_path()) {
      above = above.parent_path();
      for (const fs::path &beside : fs::directory_iterator(above, ignored))
        fs::create_symlink(beside, on_disk(beside), ignored);
    }
}

bool ScratchCopy::holds(const fs::path &users) const {
  return std::ranges::any_of(roots_, [&](const fs::path &root) { return is_inside(users, root); });
}

fs::path ScratchCopy::seen(const fs::path &users) const {
  return in_place_ || !holds(users) ? users : on_disk(users);
}

fs::path ScratchCopy::users(const fs::path &seen) const {
  return is_inside(seen, place_) ? "/" / seen.lexically_relative(place_) : seen;
}

FileTree ScratchCopy::current() const {
  FileTree tree;
  for (const fs::path &root : roots_) {
    fs::create_directories(on_disk(root));
    walk(on_disk(root), [&](const fs::path &path, const FileEntry &entry) {
      tree[users(path)] = entry;
      return true;
    });
  }
  return tree;
}

FileEntry ScratchCopy::as_copied(const fs::path &path, FileEntry entry) const {
  if (entry.type != fs::file_type::symlink || in_place_) return entry;
  std::error_code looping;
  const fs::path target = fs::weakly_canonical(path.parent_path() / entry.source, looping);
  if (!looping) entry.source = seen(target);
  return entry;
}

void ScratchCopy::restore(const FileTree &tree) const {
  FileTree now = current();
  std::erase_if(now, [&](const auto &found) {
    const auto wanted = tree.find(found.first);
    if (wanted != tree.end() && as_copied(wanted->first, wanted->second).looks_like(found.second))
      return false;
    std::error_code gone; // with its folder
    fs::remove_all(on_disk(found.first), gone);
    return true;
  });
  for (const auto &[path, entry] : tree) {
    check_interrupt();
    if (!now.contains(path)) create(on_disk(path), as_copied(path, entry));
  }
}

FileTree ScratchCopy::changes(const FileTree &tree) const {
  FileTree found = current();
  std::erase_if(found, [&](const auto &file) {
    const auto known = tree.find(file.first);
    return (known != tree.end() && as_copied(file.first, known->second).looks_like(file.second)) ||
           !is_worth_copying(on_disk(file.first), file.second);
  });
  return found;
}

FileTree ScratchCopy::save_changes(const FileTree &tree, const fs::path &store) const {
  FileTree found = changes(tree);
  for (size_t number = 0; auto &[path, entry] : found) {
    if (!entry.is_file()) continue;
    const fs::path saved = store / std::to_string(number++);
    create(saved, entry);
    entry.source = saved;
  }
  return found;
}

} // namespace spillway
