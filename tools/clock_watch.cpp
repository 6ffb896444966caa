// Preloaded by `timeline`, to note who reads a clock. It uses the C library alone.
#include "timeline/tracer/clock_watch.h"

#include <algorithm>
#include <ctime>
#include <dlfcn.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

namespace {

// An allocator may read the clock, so no access to this may allocate.
__attribute__((tls_model("initial-exec"))) thread_local spillway::ClockReaders readers;
decltype(clock_gettime) *library_clock = nullptr;

__attribute__((constructor)) void find_library_clock() {
  library_clock = reinterpret_cast<decltype(clock_gettime) *>(dlsym(RTLD_NEXT, "clock_gettime"));
}

int read_clock(void *reader, clockid_t clock, timespec *now) {
  void **const first = readers.addresses.data();
  if (readers.count < spillway::ClockReaders::most &&
      std::count(first, first + readers.count, reader) == 0)
    first[readers.count++] = reader;
  return library_clock != nullptr ? library_clock(clock, now)
                                  : static_cast<int>(syscall(SYS_clock_gettime, clock, now));
}

} // namespace

spillway::ClockReaders *spillway_clock_readers() { return &readers; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
#pragma GCC visibility push(default)
extern "C" {

int clock_gettime(clockid_t clock, timespec *now) noexcept {
  return read_clock(__builtin_return_address(0), clock, now);
}

int timespec_get(timespec *now, int base) noexcept {
  return base == TIME_UTC && read_clock(__builtin_return_address(0), CLOCK_REALTIME, now) == 0
             ? base
             : 0;
}

int gettimeofday(timeval *time, void *zone) noexcept {
  timespec now{};
  const int status = read_clock(__builtin_return_address(0), CLOCK_REALTIME, &now);
  if (zone != nullptr) return static_cast<int>(syscall(SYS_gettimeofday, time, zone));
  *time = {now.tv_sec, now.tv_nsec / 1000};
  return status;
}

clock_t clock() noexcept {
  timespec now{};
  if (read_clock(__builtin_return_address(0), CLOCK_PROCESS_CPUTIME_ID, &now) != 0) return -1;
  return (now.tv_sec * CLOCKS_PER_SEC) + (now.tv_nsec / (1'000'000'000 / CLOCKS_PER_SEC));
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
