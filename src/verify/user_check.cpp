#include "verify/user_check.h"

#include "support/process.h"
#include "support/progress.h"
#include "verify/file_tree.h"

#include <fmt/format.h>

namespace spillway {
namespace {

Exit run_in_copy(const std::string &command, const Change &change) {
  const fs::path &folder = change.folder;
  const FileTree tree = scan_tree({folder}, is_tied_to_cmake_paths);
  const TempDir scratch;
  const ScratchCopy copy({folder}, scratch.path(), ScratchCopy::apart);
  const fs::path here = copy.on_disk(fs::current_path());
  copy.restore(tree);
  fs::create_directories(here);
  for (const auto &[file, texts] : change.files) {
    fs::create_directories(copy.on_disk(file).parent_path());
    if (texts.after)
      replace_file(copy.on_disk(file), *texts.after);
    else
      fs::remove(copy.on_disk(file));
  }
  return run(
      {.arguments = {"sh", "-c", command}, .directory = here, .environment = {{"PWD", here}}});
}

std::string failure_of(const Exit &exit) {
  return "it " + exit.describe() + last_lines(exit.output);
}

} // namespace

UserCheck check_patched_copy(const std::string &command, const Change &change) {
  announce("running your check on a patched copy");
  const Exit patched = run_in_copy(command, change);
  if (patched.ok()) return {command};
  announce("it failed; running it on a copy without the patch");
  const Exit plain = run_in_copy(command, {change.folder});
  return plain.ok() ? UserCheck{command, UserCheck::failed, failure_of(patched)}
                    : UserCheck{command, UserCheck::fails_without_patch, failure_of(plain)};
}

} // namespace spillway
