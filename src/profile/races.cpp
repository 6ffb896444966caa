#include "profile/races.h"

namespace spillway {

RaceDetector::RaceDetector(const std::vector<IrStep> &steps, const std::vector<char> &memory,
                           int threads, int wave_size)
    : steps_(steps), memory_(memory), wave_size_(wave_size), wave_times_(threads / wave_size + 1) {
  for (const IrStep &step : steps) // a block move has no size
    if ((step.space == Space::shared || step.space == Space::generic)
            ? step.bytes % 4 != 0
            : step.writes && step.bytes == 0)
      cell_shift_ = 0;
  cells_.resize((memory.size() >> cell_shift_) + 1);
}

// Volatile accesses within a wave are how code counts on its lanes running together.
bool RaceDetector::clashes(const Touch &earlier, const Touch &later) const {
  if (earlier.time < barrier_time_ || earlier.thread == later.thread) return false;
  const IrStep &first = steps_[earlier.step];
  const IrStep &second = steps_[later.step];
  if (first.atomic && second.atomic) return false;
  const int wave = later.thread / wave_size_;
  return earlier.thread / wave_size_ != wave ||
         (earlier.time >= wave_times_[wave] && !first.is_volatile && !second.is_volatile);
}

void RaceDetector::settle() {
  if (doubt_ && std::string_view(&memory_[doubt_->place], overwritten_.size()) != overwritten_)
    report(*doubt_);
  doubt_.reset();
}

void RaceDetector::touch(int thread, int step, size_t place, size_t bytes) {
  settle();
  const Touch now{now_, thread, step};
  const bool writes = steps_[step].writes;
  for (size_t i = place >> cell_shift_; i << cell_shift_ < place + bytes; ++i) {
    Cell &cell = cells_[i];
    if (clashes(cell.write, now)) {
      if (writes) {
        doubt_ = {cell.write, now, place};
        overwritten_.assign(&memory_[place], bytes);
      } else {
        report({cell.write, now, place});
      }
    }
    if (!writes) {
      if (cell.reads[0].thread != thread) cell.reads[1] = cell.reads[0];
      cell.reads[0] = now;
      continue;
    }
    for (const Touch &read : cell.reads)
      if (clashes(read, now)) report({read, now, place});
    cell.write = now;
  }
}

void RaceDetector::barrier() {
  settle();
  if (now_ > UINT32_MAX / 2) {
    std::ranges::fill(cells_, Cell{});
    std::ranges::fill(wave_times_, now_ = 0);
  }
  barrier_time_ = ++now_;
}

} // namespace spillway
