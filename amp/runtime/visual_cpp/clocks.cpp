#include "spillway/visual_cpp/win32.h"

#include <array>
#include <cerrno>
#include <chrono>
#include <ctime>
#include <thread>

namespace spillway_implied {
namespace {

using namespace std::chrono;
using Ticks = duration<LONGLONG, std::ratio<1, 10'000'000>>;

SYSTEMTIME now_by(tm *(*split)(const time_t *, tm *)) {
  timespec now{};
  tm parts{};
  clock_gettime(CLOCK_REALTIME, &now);
  split(&now.tv_sec, &parts);
  const auto words = [](auto... all) { return SYSTEMTIME{static_cast<WORD>(all)...}; };
  return words(parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_wday, parts.tm_mday, parts.tm_hour,
               parts.tm_min, parts.tm_sec, now.tv_nsec / 1'000'000);
}

} // namespace

BOOL QueryPerformanceCounter(LARGE_INTEGER *count) {
  count->QuadPart = duration_cast<Ticks>(steady_clock::now().time_since_epoch()).count();
  return TRUE;
}
BOOL QueryPerformanceFrequency(LARGE_INTEGER *frequency) {
  frequency->QuadPart = Ticks::period::den;
  return TRUE;
}
ULONGLONG GetTickCount64() {
  return duration_cast<milliseconds>(steady_clock::now().time_since_epoch()).count();
}
void Sleep(DWORD milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

void GetSystemTimeAsFileTime(FILETIME *time) {
  const ULONGLONG ticks =
      (time_point_cast<Ticks>(system_clock::now()) - sys_days(1601y / 1 / 1)).count();
  *time = {static_cast<DWORD>(ticks), static_cast<DWORD>(ticks >> 32)};
}
void GetSystemTime(SYSTEMTIME *time) { *time = now_by(gmtime_r); }
void GetLocalTime(SYSTEMTIME *time) { *time = now_by(localtime_r); }

errno_t localtime_s(tm *to, const long *time) {
  return localtime_r(time, to) != nullptr ? 0 : EINVAL;
}
errno_t gmtime_s(tm *to, const long *time) { return gmtime_r(time, to) != nullptr ? 0 : EINVAL; }
errno_t ctime_s(char *to, size_t size, const long *time) {
  std::array<char, 26> text{};
  return strcpy_s(to, size, ctime_r(time, text.data()));
}

} // namespace spillway_implied
