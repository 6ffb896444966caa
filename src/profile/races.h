// Finds races on a group's shared memory: two threads touch one byte with no barrier between, and
// one of them writes. It remembers the last write and the last two readers of each cell.
#pragma once

#include "profile/counts.h"

namespace spillway {

class RaceDetector {
public:
  struct Touch {
    uint32_t time = 0;
    int thread = 0;
    int step = 0;
  };
  struct Race {
    Touch earlier;
    Touch later;
    size_t place = 0;
  };

  RaceDetector(const std::vector<IrStep> &steps, const std::vector<char> &memory, int threads,
               int wave_size);

  /// Call it before the access is made.
  void touch(int thread, int step, size_t place, size_t bytes);
  void barrier();
  void wave_barrier(int wave) { wave_times_[wave] = ++now_; }

  /// The first for each pair of steps.
  std::map<std::pair<int, int>, Race> races;

private:
  struct Cell {
    Touch write;
    std::array<Touch, 2> reads; ///< by different threads
  };

  bool clashes(const Touch &earlier, const Touch &later) const;
  void report(const Race &race) { races.try_emplace({race.later.step, race.earlier.step}, race); }
  void settle();

  const std::vector<IrStep> &steps_;
  const std::vector<char> &memory_;
  int wave_size_;
  int cell_shift_ = 2;
  std::vector<Cell> cells_;
  uint32_t now_ = 1;
  uint32_t barrier_time_ = 1;
  std::vector<uint32_t> wave_times_;
  /// Threads may all write one value. Whether a write did is known only once it is made.
  std::optional<Race> doubt_;
  std::string overwritten_;
};

} // namespace spillway
