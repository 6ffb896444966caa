// Runs a group of threads in waves. Of a wave's lanes, those at the earliest segment run first, so
// lanes that have parted join again where their paths do, as on a GPU.
#pragma once

#include "cpu/segments.h"

#include <array>
#include <span>

namespace spillway::cpu {

/// Lanes of one wave, at one segment.
struct Party {
  int wave = 0;
  int segment = 0;
  LaneMask lanes = 0;
};

/// What gives meaning to meetings, and watches the run.
class Host {
public:
  virtual ~Host() = default;
  virtual void ran(const Party &party, LaneMask taken) = 0;
  /// Returns whether the party must wait for the rest of the group.
  virtual bool meet(int meeting, const Party &party) = 0;
  /// No thread can go on until these do. Each stands at the segment that its meeting ends.
  virtual void release(std::span<const Party> waiting) = 0;
};

class Group {
public:
  Group(const CompiledCode &code, const std::array<int64_t, 3> &size, int wave_size, Host &host);

  void run(const std::array<uint32_t, 3> &index);
  int threads() const { return threads_; }
  Thread &thread(int number) {
    return *reinterpret_cast<Thread *>(&frames_[number * code_.frame_bytes]);
  }

private:
  void add(const Party &party);
  /// Returns whether it can go on.
  bool take_turn(int wave);

  const CompiledCode &code_;
  Host &host_;
  int threads_;
  int wave_size_;
  std::vector<std::byte> frames_;
  std::vector<std::vector<Party>> ready_; ///< for each wave, the earliest last
  std::vector<Party> waiting_;
};

} // namespace spillway::cpu
