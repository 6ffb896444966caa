#include "diff/assumed_block.h"

#include "checks/diagnostic.h"

namespace spillway {
namespace {

constexpr const char *remedy = "pass --block, or set `block` in a budget";

Diagnostic note_of(const Explanation &one, const std::string &input, std::string message) {
  Diagnostic note = failure_of(assumed_block, one, input, std::move(message));
  note.severity = Finding::note;
  note.details = {fmt::format("help: {}", remedy)};
  return note;
}

int waves_with(const Explanation &one, int threads) {
  return occupancy(one.target, one.kernel.usage(threads, one.launch.dynamic_shared_bytes)).waves;
}

} // namespace

bool has_assumed_block(const Explanation &one) {
  return one.launch.origin == AssumedLaunch::assumed;
}

void mention_assumed_block(Diagnostic &failure, const Explanation &one) {
  if (has_assumed_block(one))
    failure.details.push_back(
        fmt::format("block: {} threads are assumed; {}", volume(one.launch.block), remedy));
}

Diagnostics note_on_kept_waves(const std::vector<const Explanation *> &kernels,
                               const std::string &input) {
  if (kernels.empty()) return {};
  Diagnostic note = note_of(*kernels[0], input,
                            fmt::format("`min_waves` is met with an assumed block of {} threads",
                                        volume(kernels[0]->launch.block)));
  note.others = kernels.size() - 1;
  return {note};
}

Diagnostics note_on_other_blocks(const Explanation &before, const Explanation &after,
                                 const std::string &input) {
  constexpr int step = 32;
  if (!has_assumed_block(after) || before.kernel.wave_size != after.kernel.wave_size) return {};
  for (int threads = step; threads <= after.target.architecture.max_threads; threads += step)
    if (const int was = waves_with(before, threads), now = waves_with(after, threads); now < was)
      return {note_of(after, input,
                      fmt::format("occupancy holds with an assumed block of {} threads; with {} it "
                                  "falls from {} to {} {}",
                                  volume(after.launch.block), threads, was, now,
                                  words_for(after.target).waves))};
  return {};
}

} // namespace spillway
