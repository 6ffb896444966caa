#include "evaluate/batcher.h"

namespace spillway {
namespace {

constexpr size_t smallest_batch = 2;
constexpr size_t largest_batch = 24;
constexpr size_t instructions_in_a_first_batch = 16'000;
/// Less code than this costs little beside the headers.
constexpr int little_code = 800;
constexpr double longest_batch = 3; ///< times the baseline's compile
constexpr double longest_batch_seconds_at_least = 2;

std::set<std::string> edits_of_the_body(const Schedule &schedule) {
  std::set<std::string> keys;
  for (const Step &step : schedule)
    if (step.move->phase != Phase::launch) keys.insert(key_of(step));
  return keys;
}

} // namespace

Batcher::Batcher(int baseline_instructions, double baseline_seconds)
    : light_instructions_(std::max(little_code, baseline_instructions)),
      allowed_seconds_(std::max(longest_batch_seconds_at_least, longest_batch * baseline_seconds)),
      size_(std::clamp(instructions_in_a_first_batch / std::max(1, baseline_instructions),
                       smallest_batch, largest_batch * 2 / 3)),
      seconds_(2 * baseline_seconds) {}

/// That of the same edits or, failing that, of the heaviest part of them.
double Batcher::weight_of(const Schedule &schedule) const {
  const std::set<std::string> own = edits_of_the_body(schedule);
  double heaviest = 1;
  for (const auto &[edits, weights] : known_) {
    if (edits == own) return weights.sum / weights.count;
    if (std::ranges::includes(own, edits))
      heaviest = std::max(heaviest, weights.sum / weights.count);
  }
  return heaviest;
}

std::vector<std::vector<Schedule>> Batcher::split(const std::vector<Schedule> &schedules) const {
  std::vector<std::vector<Schedule>> batches;
  double room = 0;
  for (const Schedule &schedule : schedules) {
    const double weight = weight_of(schedule);
    if (weight > room) {
      batches.emplace_back();
      room = static_cast<double>(size_);
    }
    batches.back().push_back(schedule);
    room -= weight;
  }
  return batches;
}

void Batcher::note(std::span<const Schedule> batch, std::span<const int> instructions,
                   double seconds) {
  double whole = 0;
  for (size_t i = 0; i < batch.size(); ++i) {
    const double weight = std::max(1.0, static_cast<double>(instructions[i]) / light_instructions_);
    Weights &known = known_[edits_of_the_body(batch[i])];
    known = {known.sum + weight, known.count + 1};
    whole += weight;
  }
  if (2 * whole <= static_cast<double>(size_)) return; // its time is mostly the headers'
  seconds_ = seconds;
  const auto fitting = static_cast<size_t>(whole * allowed_seconds_ / seconds);
  size_ = std::clamp((size_ + fitting) / 2, smallest_batch, largest_batch);
}

} // namespace spillway
