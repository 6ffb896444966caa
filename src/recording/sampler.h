#pragma once

#include "recording/recording.h"

namespace spillway {

/// What sets one launch of a kernel apart from another: sizes and arguments, pointers aside.
struct Shape {
  Geometry geometry;
  int shared_bytes = 0;
  Strings arguments; ///< with each pointer zeroed

  bool operator==(const Shape &) const = default;
};

/// Chooses the few launches of one kernel whose memory is kept, without knowing what is to come.
class Sampler {
public:
  /// Whether a launch of this shape deserves a sample of its own. In a hurry, only the first does,
  /// and much larger ones.
  bool wants(const Shape &shape, bool in_a_hurry = false) const;
  void add_sample(const Shape &shape);
  /// Counts a launch towards the sample that stands for it, and returns that sample, or -1.
  int count(const Shape &shape, std::vector<Launch> &samples);

private:
  std::vector<Shape> shapes_;
  int64_t launches_ = 0;
  int64_t last_sampled_at_ = 0;
  double most_threads_ = 0;
};

/// Of this process, with no launches yet.
Recording start_recording(Api api);
/// A large recording takes only each kernel's first launch.
bool has_room_for_sample(const RecordingWriter &writer, const RecordedKernel &kernel);
/// `why_unsampled` is the refusal of a kernel that has neither samples nor one of its own.
void finish_recording(RecordingWriter &writer, Recording &recording, const char *why_unsampled);

} // namespace spillway
