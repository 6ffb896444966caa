#include "search/user_check.h"

#include "replay/recording.h"
#include "support/error.h"
#include "support/interrupt.h"
#include "support/process.h"
#include "support/progress.h"

#include <llvm/ADT/ArrayRef.h>

namespace spillway {
namespace {

constexpr uintmax_t most_bytes = uintmax_t{8} << 30;
constexpr size_t most_entries = 500'000;
constexpr size_t lines_shown = 20;

/// A CMake build folder holds absolute paths: built in a copy, it would compile the unpatched
/// files.
bool is_left_out(const fs::directory_entry &entry) {
  if (entry.is_symlink()) return false;
  if (entry.is_directory())
    return fs::exists(entry.path() / "CMakeCache.txt") &&
           !fs::exists(entry.path() / "CMakeLists.txt");
  return !entry.is_regular_file() || entry.path().filename() == "CMakeCache.txt" ||
         (entry.file_size() > (1 << 20) && looks_like_recording(entry));
}

std::vector<fs::directory_entry> entries_to_copy(const fs::path &folder) {
  std::vector<fs::directory_entry> entries;
  uintmax_t bytes = 0;
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::skip_permission_denied),
       end;
       entry != end; ++entry) {
    if (is_left_out(*entry)) {
      entry.disable_recursion_pending();
      continue;
    }
    entries.push_back(*entry);
    if (!entry->is_symlink() && entry->is_regular_file()) bytes += entry->file_size();
    if (bytes > most_bytes || entries.size() > most_entries)
      throw InputError("--verify-with copies {}, which holds more than {} GiB or {} files; run "
                       "Spillway in the project's own folder",
                       folder.string(), most_bytes >> 30, most_entries);
  }
  return entries;
}

/// Times of last change are kept, so that `make` rebuilds what the patch touches.
void copy_entries(const std::vector<fs::directory_entry> &entries, const fs::path &from,
                  const fs::path &to) {
  const auto moved = [&](const fs::path &path) {
    return is_inside(path, from) ? to / path.lexically_relative(from) : path;
  };
  for (const fs::directory_entry &entry : entries) {
    check_interrupt();
    if (entry.is_symlink()) {
      fs::create_symlink(
          moved(fs::weakly_canonical(entry.path().parent_path() / fs::read_symlink(entry))),
          moved(entry));
    } else if (entry.is_directory()) {
      fs::create_directory(moved(entry));
    } else {
      fs::copy_file(entry, moved(entry));
      fs::last_write_time(moved(entry), entry.last_write_time());
    }
  }
}

Exit run_in_copy(const std::string &command, const FileTexts &edited, const fs::path &folder) {
  const std::vector<fs::directory_entry> entries = entries_to_copy(folder);
  const TempDir scratch;
  const fs::path copy = scratch / folder.filename();
  const fs::path here = copy / fs::current_path().lexically_relative(folder);
  fs::create_directories(here);
  copy_entries(entries, folder, copy);
  for (const auto &[file, text] : edited) {
    fs::create_directories((copy / file.lexically_relative(folder)).parent_path());
    replace_file(copy / file.lexically_relative(folder), text);
  }
  return run({.arguments = {"sh", "-c", command},
              .directory = here,
              .environment = {{"PWD", here.lexically_normal()}}});
}

std::string failure_of(const Exit &exit) {
  const std::vector<std::string_view> lines = lines_of(trim(exit.output));
  std::string text = "it " + exit.describe();
  for (std::string_view line : llvm::ArrayRef(lines).take_back(lines_shown))
    text += fmt::format("\n  {}", line);
  return text;
}

} // namespace

UserCheck check_patched_copy(const std::string &command, const FileTexts &originals,
                             const Edits &edits, const fs::path &folder) {
  announce("running your check on a patched copy");
  const Exit patched = run_in_copy(command, apply_edits(originals, edits), folder);
  if (patched.ok()) return {command};
  announce("it failed; running it on a copy without the patch");
  const Exit plain = run_in_copy(command, {}, folder);
  return plain.ok() ? UserCheck{command, UserCheck::failed, failure_of(patched)}
                    : UserCheck{command, UserCheck::fails_without_patch, failure_of(plain)};
}

} // namespace spillway
