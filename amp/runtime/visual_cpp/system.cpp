// Files, memory and facts about the machine.
#include "amp/runtime/visual_cpp/utf8.h"
#include "spillway/visual_cpp/win32.h"

#include <algorithm>
#include <cstdio>
#include <sys/stat.h>
#include <thread>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
namespace spillway_implied {

using spillway::amp::as_utf8;

errno_t fopen_s(FILE **file, const char *name, const char *mode) {
  *file = std::fopen(name, mode);
  return *file != nullptr ? 0 : errno;
}
errno_t _wfopen_s(FILE **file, const wchar_t *name, const wchar_t *mode) {
  return fopen_s(file, as_utf8(name).c_str(), as_utf8(mode).c_str());
}
FILE *_wfopen(const wchar_t *name, const wchar_t *mode) {
  return std::fopen(as_utf8(name).c_str(), as_utf8(mode).c_str());
}
int _mkdir(const char *path) { return mkdir(path, ACCESSPERMS); }

void *_aligned_malloc(size_t bytes, size_t alignment) {
  void *block = nullptr;
  return posix_memalign(&block, std::max(alignment, sizeof block), bytes) == 0 ? block : nullptr;
}

errno_t rand_s(unsigned *number) { return getentropy(number, sizeof *number) == 0 ? 0 : errno; }

void GetSystemInfo(SYSTEM_INFO *about) {
  *about = {static_cast<DWORD>(getpagesize()), std::thread::hardware_concurrency()};
}

void OutputDebugStringA(const char *text) { std::fputs(text, stderr); }
void OutputDebugStringW(const wchar_t *text) { OutputDebugStringA(as_utf8(text).c_str()); }

} // namespace spillway_implied
// NOLINTEND(bugprone-reserved-identifier)
