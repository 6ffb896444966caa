// spillway-fuzz --reader=NAME [--seeds=FOLDER] OPTIONS: libFuzzer, which passes over those two.
#include "reader.h"
#include "support/error.h"

namespace spillway::fuzz {
namespace {

const Reader *chosen = nullptr;

void choose(std::string_view name) {
  Strings names;
  for (const Reader *reader :
       {&binaries, &disassembly, &ir, &recordings, &launch_files, &budget_files, &reports})
    if (names.emplace_back(reader->name) == name) chosen = reader;
  if (chosen == nullptr) throw InputError("no reader '{}'; {}", name, suggest(name, names));
}

/// A seed that is refused would lead nowhere, so that ends the run.
void write_seeds(const fs::path &folder) {
  for (int count = 0; const std::string &seed : chosen->seeds()) {
    write_file(folder / fmt::format("seed-{}", count++), seed);
    chosen->read(seed);
  }
}

} // namespace

fs::path data_file(const fs::path &name) { return SPILLWAY_SOURCE_DIR "/tests/data" / name; }

fs::path as_file(const fs::path &name, std::string_view contents) {
  static const TempDir folder;
  fs::remove(folder / name); // ext4 flushes a file that is cut and written again
  write_file(folder / name, contents);
  return folder / name;
}

std::pair<std::string, std::string_view> kind_and_rest(std::string_view input) {
  const size_t end = std::min(input.find('\n'), input.size());
  return {std::string(input.substr(0, end)), input.substr(std::min(end + 1, input.size()))};
}

} // namespace spillway::fuzz

// NOLINTBEGIN(bugprone-reserved-identifier)
/// LLVM's allocators poison memory in code that is compiled here, and use it in code that is not.
extern "C" const char *__asan_default_options() { return "allow_user_poisoning=0"; }
// NOLINTEND(bugprone-reserved-identifier)

extern "C" int LLVMFuzzerInitialize(const int *count, char ***arguments) {
  std::map<std::string_view, std::string_view> options;
  for (const std::string_view word : std::span(*arguments, *count))
    options[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  spillway::fuzz::choose(options["--reader"]);
  if (options.contains("--seeds")) spillway::fuzz::write_seeds(options["--seeds"]);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) try {
  spillway::fuzz::chosen->read({reinterpret_cast<const char *>(data), size});
  return 0;
} catch (const spillway::Error &) {
  return 0;
} catch (const std::filesystem::filesystem_error &) {
  return 0; // as for a name that is too long, which the commands report as bad input
}
