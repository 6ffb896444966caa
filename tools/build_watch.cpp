// Preloaded into a build that Spillway watches: see verify/build_watch_protocol.h. It logs each
// call of a compiler. One whose object file is there already ends at once, so that watching a
// project that has been built takes seconds. It uses the C library alone.
#include "verify/build_watch_protocol.h"

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <fnmatch.h>
#include <initializer_list>
#include <span>
#include <sys/stat.h>
#include <unistd.h>

namespace {

using Path = std::array<char, PATH_MAX>;

bool is_among(const char *word, std::initializer_list<const char *> patterns) {
  for (const char *pattern : patterns)
    if (fnmatch(pattern, word, FNM_EXTMATCH) == 0) return true;
  return false;
}

void log_call(const char *folder, const char *compiler, std::span<char *> words) {
  Path path;
  std::snprintf(path.data(), path.size(), "%s/%d-XXXXXX", folder, getpid());
  FILE *log = fdopen(mkstemp(path.data()), "w");
  if (log == nullptr) return;
  const auto add = [&](const char *text) {
    std::fprintf(log, "%s%c", text != nullptr ? text : "", 0);
  };
  add(getcwd(path.data(), path.size()));
  add(std::getenv("NVCC_PREPEND_FLAGS"));
  add(std::getenv("NVCC_APPEND_FLAGS"));
  add(compiler);
  for (const char *word : words.subspan(1)) add(word);
  std::fclose(log);
}

/// Whether it makes only an object file, and an older one could be made to look new.
bool keeps_object(std::span<char *> words) {
  const char *object = nullptr;
  bool only_compiles = false;
  for (size_t i = 1; i < words.size(); ++i) {
    only_compiles |= is_among(words[i], {"-c", "--compile", "-dc", "--device-c"});
    if (is_among(words[i - 1], {"-o", "--output-file"})) object = words[i];
  }
  return only_compiles && object != nullptr && is_among(object, {"*.o"}) &&
         utimensat(AT_FDCWD, object, nullptr, 0) == 0;
}

// glibc passes a constructor the arguments of `main`.
[[gnu::constructor]] void watch(int count, char **arguments) {
  const char *folder = std::getenv(spillway::build_watch_variable);
  Path program{};
  if (folder == nullptr || count < 2 ||
      readlink("/proc/self/exe", program.data(), PATH_MAX - 1) < 0)
    return;
  const std::span words(arguments, count);
  const char *name = basename(program.data());
  const bool is_for_gpus = is_among(name, {"nvcc", "clang?(++)?(-[0-9]*)", "spillway-amp++"});
  if (!is_for_gpus && !is_among(name, {"?(*-)@(gcc|g++)?(-[0-9]*)"})) return;
  if (is_for_gpus) log_call(folder, program.data(), words);
  if (keeps_object(words)) _exit(0);
  unsetenv(spillway::build_watch_variable); // its own stages are no part of the build
}

} // namespace
