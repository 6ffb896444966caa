#include "recording/sampler.h"

namespace spillway {
namespace {

constexpr size_t first_shapes = 3;
constexpr size_t later_shapes = 5;
constexpr size_t most_shapes = 7;
constexpr uint64_t thrifty_after_bytes = uint64_t{16} << 30;

void note_changes(const std::string &kept, const std::string &now, Argument &argument) {
  if (now == kept) return;
  argument.varies = true;
  for (size_t at = 0; at < kept.size(); ++at)
    if (now.size() != kept.size() || now[at] != kept[at]) argument.varying_bytes.insert(at);
}

} // namespace

// The first launches are often warm-ups, so room is kept for much later ones and much larger ones.
bool Sampler::wants(const Shape &shape, bool in_a_hurry) const {
  if (contains(shapes_, shape)) return false;
  if (shapes_.size() < most_shapes && shape.geometry.all_threads() >= 4 * most_threads_)
    return true;
  return !in_a_hurry &&
         (shapes_.size() < first_shapes ||
          (shapes_.size() < later_shapes && launches_ >= 8 * (last_sampled_at_ + 1)));
}

void Sampler::add_sample(const Shape &shape) {
  shapes_.push_back(shape);
  last_sampled_at_ = launches_;
  most_threads_ = std::max(most_threads_, shape.geometry.all_threads());
}

int Sampler::count(const Shape &shape, std::vector<Launch> &samples) {
  ++launches_;
  if (shapes_.empty()) return -1;
  const size_t index =
      std::min<size_t>(std::ranges::find(shapes_, shape) - shapes_.begin(), shapes_.size() - 1);
  const Shape &kept = shapes_[index];
  Launch &sample = samples.at(index);
  if (++sample.count == 1) sample.number = launches_;
  for (size_t d = 0; d < 3; ++d) {
    sample.grid_varies[d] |= shape.geometry.grid[d] != kept.geometry.grid[d];
    sample.block_varies[d] |= shape.geometry.block[d] != kept.geometry.block[d];
  }
  for (size_t i = 0; i < sample.arguments.size(); ++i)
    note_changes(kept.arguments.at(i), shape.arguments.at(i), sample.arguments[i]);
  return index;
}

Recording start_recording(Api api) {
  Recording recording{.api = api, .directory = fs::current_path()};
  std::ifstream in("/proc/self/cmdline");
  for (std::string word; std::getline(in, word, '\0');) recording.command.push_back(word);
  return recording;
}

bool has_room_for_sample(const RecordingWriter &writer, const RecordedKernel &kernel) {
  return kernel.samples.empty() || writer.bytes_written() < thrifty_after_bytes;
}

void finish_recording(RecordingWriter &writer, Recording &recording, const char *why_unsampled) {
  for (RecordedKernel &kernel : recording.kernels) {
    if (kernel.samples.empty() && kernel.refusal.empty()) kernel.refusal = why_unsampled;
    if (!kernel.refusal.empty()) kernel.samples.clear();
  }
  std::ranges::stable_sort(recording.kernels, std::greater(), &RecordedKernel::gpu_ns);
  writer.finish(recording);
}

} // namespace spillway
