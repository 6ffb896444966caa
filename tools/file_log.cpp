// Preloaded into a build and a program by `verify`. It lists each file that they open for reading,
// run or load, which shows whether a patched file had a part in them, and what a cached result
// depends on. It uses the C library alone, since it is loaded into every process of a build.
#undef _FORTIFY_SOURCE
#include "verify/file_log.h"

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

int listed(int descriptor, int flags) {
  if ((flags & O_ACCMODE) != O_WRONLY && (flags & (O_TRUNC | O_DIRECTORY)) == 0) list(descriptor);
  return descriptor;
}

FILE *listed(FILE *file, const char *mode) {
  if (file != nullptr && *mode == 'r') list(fileno(file));
  return file;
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
// A mode that was not passed is read all the same, and ignored as it would have been.
#define WITH_MODE(name, ...)                                                                       \
  {                                                                                                \
    static auto *const real = next<decltype(name)>(#name);                                         \
    va_list rest;                                                                                  \
    va_start(rest, flags);                                                                         \
    const auto mode = va_arg(rest, mode_t);                                                        \
    va_end(rest);                                                                                  \
    return listed(real(__VA_ARGS__, flags, mode), flags);                                          \
  }
#define PASSING(name, how, ...)                                                                    \
  {                                                                                                \
    static auto *const real = next<decltype(name)>(#name);                                         \
    return listed(real(__VA_ARGS__, how), how);                                                    \
  }

EXPORTED int open(const char *path, int flags, ...) WITH_MODE(open, path);
EXPORTED int open64(const char *path, int flags, ...) WITH_MODE(open64, path);
EXPORTED int openat(int at, const char *path, int flags, ...) WITH_MODE(openat, at, path);
EXPORTED int openat64(int at, const char *path, int flags, ...) WITH_MODE(openat64, at, path);
EXPORTED int __open_2(const char *path, int flags) PASSING(__open_2, flags, path);
EXPORTED int __open64_2(const char *path, int flags) PASSING(__open64_2, flags, path);
EXPORTED FILE *fopen(const char *path, const char *mode) PASSING(fopen, mode, path);
EXPORTED FILE *fopen64(const char *path, const char *mode) PASSING(fopen64, mode, path);
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)
