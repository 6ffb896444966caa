// Preloaded into a build and a program by `verify`. It lists each file that they read, run or load,
// which shows whether a patched file had a part in them, and what a cached result depends on. And
// where the sandbox refuses a write, it diverts that, so that the program goes on. It confines
// nothing itself. It uses the C library alone, since it is loaded into every process of a build.
#undef _FORTIFY_SOURCE
#include "verify/file_hooks.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace {

int open_unlisted(const char *path, int flags) {
  return static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0600));
}

/// The log is opened anew each time, since programs close descriptors that they do not know.
void list(int descriptor) {
  const char *log = std::getenv(spillway::file_log_variable);
  if (descriptor < 0 || log == nullptr) return;
  const int saved = errno;
  std::array<char, 32> link{};
  std::array<char, PATH_MAX + 1> path{};
  std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", descriptor);
  const ssize_t length = readlink(link.data(), path.data(), PATH_MAX);
  if (const int out = length > 0 ? open_unlisted(log, O_WRONLY | O_APPEND | O_CREAT) : -1;
      out >= 0) {
    syscall(SYS_write, out, path.data(), length + 1);
    close(out);
  }
  errno = saved;
}

using Path = std::array<char, PATH_MAX>;

/// False if there is no such place.
bool find_diverted(int folder, const char *path, Path &diverted) {
  const char *home = std::getenv(spillway::diverted_folder_variable);
  if (home == nullptr || path == nullptr || (folder != AT_FDCWD && *path != '/')) return false;
  const char *slash = std::strrchr(path, '/');
  Path parent{};
  Path real{};
  std::snprintf(parent.data(), PATH_MAX, "%.*s.",
                slash != nullptr ? static_cast<int>(slash + 1 - path) : 0, path);
  if (realpath(parent.data(), real.data()) == nullptr) return false;
  const int length = std::snprintf(diverted.data(), PATH_MAX, "%s/%s/%s", home, real.data(),
                                   slash != nullptr ? slash + 1 : path);
  if (length >= PATH_MAX) return false;
  std::replace(&diverted[std::strlen(home) + 1], &diverted[length], '/', spillway::diverted_slash);
  return true;
}

/// Saves a look for the diverted twin of every file that is opened.
bool has_diverted_files() {
  const char *home = std::getenv(spillway::diverted_folder_variable);
  return home != nullptr && access(home, F_OK) == 0;
}

int descriptor_of(int descriptor) { return descriptor; }
int descriptor_of(FILE *file) { return file != nullptr ? fileno(file) : -1; }

struct Purpose {
  bool reads;
  bool writes;

  explicit Purpose(int flags)
      : reads((flags & O_ACCMODE) != O_WRONLY && (flags & (O_TRUNC | O_DIRECTORY)) == 0),
        writes((flags & O_CREAT) != 0) {}
  explicit Purpose(const char *mode) : reads(*mode == 'r'), writes(!reads) {}
};

auto hooked(int folder, const char *path, Purpose purpose, const auto &open_at) {
  Path diverted;
  const int saved = errno;
  const bool was_diverted = has_diverted_files() && find_diverted(folder, path, diverted) &&
                            access(diverted.data(), F_OK) == 0;
  errno = saved;
  const auto file = open_at(was_diverted ? diverted.data() : path);
  if (purpose.reads) list(descriptor_of(file));
  // A layer in a user namespace gives EOVERFLOW below a folder of another user or group.
  const int error = errno;
  if (descriptor_of(file) >= 0 || !purpose.writes ||
      (error != EACCES && error != EROFS && error != EOVERFLOW))
    return file;
  if (!find_diverted(folder, path, diverted)) return errno = error, file;
  mkdir(std::getenv(spillway::diverted_folder_variable), S_IRWXU);
  return open_at(diverted.data());
}

[[gnu::constructor, gnu::destructor]] void list_modules() {
  dl_iterate_phdr(
      [](dl_phdr_info *module, size_t, void *) {
        const int file = open_unlisted(
            *module->dlpi_name != '\0' ? module->dlpi_name : "/proc/self/exe", O_PATH);
        list(file);
        if (file >= 0) close(file);
        return 0;
      },
      nullptr);
}

template <typename Function> Function *next(const char *name) {
  return reinterpret_cast<Function *>(dlsym(RTLD_NEXT, name));
}

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses)
#define EXPORTED extern "C" [[gnu::visibility("default")]]
#define HOOK(name, folder, how, ...)                                                               \
  static auto *const real = next<decltype(name)>(#name);                                           \
  return hooked(folder, given, Purpose(how), [&](const char *path) { return real(__VA_ARGS__); })
// A mode that was not passed is read all the same, and ignored as it would have been.
#define HOOK_WITH_MODE(name, folder, ...)                                                          \
  va_list rest;                                                                                    \
  va_start(rest, flags);                                                                           \
  const auto mode = va_arg(rest, mode_t);                                                          \
  va_end(rest);                                                                                    \
  HOOK(name, folder, flags, __VA_ARGS__, flags, mode)

EXPORTED int open(const char *given, int flags, ...) { HOOK_WITH_MODE(open, AT_FDCWD, path); }
EXPORTED int open64(const char *given, int flags, ...) { HOOK_WITH_MODE(open64, AT_FDCWD, path); }
EXPORTED int openat(int at, const char *given, int flags, ...) {
  HOOK_WITH_MODE(openat, at, at, path);
}
EXPORTED int openat64(int at, const char *given, int flags, ...) {
  HOOK_WITH_MODE(openat64, at, at, path);
}
EXPORTED int __open_2(const char *given, int flags) {
  HOOK(__open_2, AT_FDCWD, flags, path, flags);
}
EXPORTED int __open64_2(const char *given, int flags) {
  HOOK(__open64_2, AT_FDCWD, flags, path, flags);
}
EXPORTED FILE *fopen(const char *given, const char *mode) {
  HOOK(fopen, AT_FDCWD, mode, path, mode);
}
EXPORTED FILE *fopen64(const char *given, const char *mode) {
  HOOK(fopen64, AT_FDCWD, mode, path, mode);
}
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)
