// The C library's ways to open a file, for a library that is preloaded. That library has one
// source, which includes this before any other header and defines `hooked`.
#pragma once
#undef _FORTIFY_SOURCE

#include <array>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <type_traits>
#include <unistd.h>

// NOLINTBEGIN(misc-definitions-in-headers, bugprone-dynamic-static-initializers)
namespace {

using Path = std::array<char, PATH_MAX>;

[[maybe_unused]] int open_unhooked(const char *path, int flags) {
  return static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0600));
}

[[maybe_unused]] int descriptor_of(int descriptor) { return descriptor; }
[[maybe_unused]] int descriptor_of(FILE *file) { return file != nullptr ? fileno(file) : -1; }

struct Purpose {
  bool reads;
  bool writes;

  explicit Purpose(int flags)
      : reads((flags & O_ACCMODE) != O_WRONLY && (flags & (O_TRUNC | O_DIRECTORY)) == 0),
        writes((flags & O_CREAT) != 0) {}
  explicit Purpose(const char *mode) : reads(*mode == 'r'), writes(!reads) {}
};

template <typename Open> using Opened = std::invoke_result_t<Open, const char *>;

/// `open_at` takes a path, and makes the call that the program asked for.
template <typename Open>
Opened<Open> hooked(int folder, const char *path, Purpose purpose, const Open &open_at);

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
// NOLINTEND(misc-definitions-in-headers, bugprone-dynamic-static-initializers)
