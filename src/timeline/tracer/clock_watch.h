// What tools/clock_watch.cpp tells the tracer. A wait before a reading of the clock serves the
// program's own timer, and so is not needless.
#pragma once

#include <array>

namespace spillway {

/// The code that has read a clock on this thread since the list was last emptied.
struct ClockReaders {
  static constexpr int most = 16;
  std::array<void *, most> addresses;
  int count;
};

} // namespace spillway

extern "C" __attribute__((visibility("default"))) spillway::ClockReaders *spillway_clock_readers();
