// Preloaded by `verify` into a program whose results differ from run to run. It gives the same
// seeds each time to those who ask the system for one: `srand` of the time, `std::random_device`,
// PyTorch, and Python's `os.urandom`, from which NumPy and CuPy take theirs. Anyone else, such as a
// TLS library, gets true randomness as before. It uses the C library alone.
#include "open_hooks.h"

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <execinfo.h>
#include <span>
#include <sys/mman.h>
#include <sys/random.h>

namespace {

/// SplitMix64, with a sequence for each source so that one's use does not shift another's.
template <int Source> uint64_t next_word() {
  static std::atomic<uint64_t> state = Source;
  uint64_t x = state += 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

bool is_in(const void *address, const char *part_of_name) {
  Dl_info info{};
  return dladdr(address, &info) != 0 &&
         std::strstr(basename(info.dli_fname), part_of_name) != nullptr;
}

thread_local int64_t latest_ns = 0; ///< that a clock of `std::chrono` gave

int64_t read_clock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return latest_ns = (int64_t{now.tv_sec} * 1'000'000'000) + now.tv_nsec;
}

template <typename Seed> Seed without_time(Seed seed) {
  constexpr long near_seconds = 600;
  for (const int64_t unit : {1, 1'000, 1'000'000})
    if (latest_ns != 0 && seed == static_cast<Seed>(latest_ns / unit)) return 1;
  return std::labs(static_cast<long>(seed) - std::time(nullptr)) < near_seconds ? 1 : seed;
}

// PyTorch's generator for the CPU reads 8 bytes of /dev/urandom.
template <typename Open> Opened<Open> hooked(int, const char *path, Purpose, const Open &open_at) {
  if constexpr (std::is_same_v<Opened<Open>, int>)
    if (path != nullptr && std::strcmp(path, "/dev/urandom") == 0) {
      std::array<void *, 6> callers{};
      for (void *caller : std::span(callers).first(backtrace(callers.data(), callers.size())))
        if (is_in(caller, "libc10.")) {
          const int file = memfd_create("seed", MFD_CLOEXEC);
          const uint64_t seed = next_word<1>();
          return pwrite(file, &seed, sizeof seed, 0) == sizeof seed ? file : open_at(path);
        }
    }
  return open_at(path);
}

} // namespace

EXPORTED ssize_t getrandom(void *buffer, size_t size, unsigned flags) {
  static auto *const real = next<decltype(getrandom)>("getrandom");
  if (!is_in(__builtin_return_address(0), "python")) return real(buffer, size, flags);
  for (char &byte : std::span(static_cast<char *>(buffer), size))
    byte = static_cast<char>(next_word<2>());
  return static_cast<ssize_t>(size);
}

EXPORTED unsigned random_device_value(void *) __asm__("_ZNSt13random_device9_M_getvalEv");
unsigned random_device_value(void *) { return static_cast<unsigned>(next_word<3>()); }

EXPORTED int64_t system_clock_now() __asm__("_ZNSt6chrono3_V212system_clock3nowEv");
int64_t system_clock_now() { return read_clock(CLOCK_REALTIME); }
EXPORTED int64_t steady_clock_now() __asm__("_ZNSt6chrono3_V212steady_clock3nowEv");
int64_t steady_clock_now() { return read_clock(CLOCK_MONOTONIC); }

// NOLINTBEGIN(bugprone-macro-parentheses)
#define HOOK_SEED(name, Seed)                                                                      \
  EXPORTED void name(Seed seed) noexcept { next<decltype(name)>(#name)(without_time(seed)); }
// NOLINTEND(bugprone-macro-parentheses)
HOOK_SEED(srand, unsigned)
HOOK_SEED(srandom, unsigned)
HOOK_SEED(srand48, long)
