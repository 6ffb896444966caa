// Times cubins of one kernel beside the first of them, on a recorded launch, and compares their
// results.
//
//   spillway-race RECORDING SYMBOL BASELINE.cubin OTHER.cubin...
#include "runner/runner.h"
#include "runner/statistics.h"
#include "support/error.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

constexpr double timeout_seconds = 20;
constexpr double microseconds_a_race = 100'000;

/// A recording does not know the types in memory, so a difference is read as floats of each width.
double smallest_error(Runner &runner, Replay replay, size_t regions) {
  replay.tolerance = 1;
  double error = replay.tolerance;
  for (int width : {4, 8}) {
    for (size_t region = 0; region < regions; ++region) replay.float_bytes[region] = width;
    const Comparison found =
        runner.ask({.kind = Request::compare, .replay = replay}, timeout_seconds).comparison;
    if (found.verdict != Comparison::different) error = std::min(error, found.error);
  }
  return error;
}

nlohmann::json race(Runner &runner, const Replay &replay, const Launch &launch) try {
  const Reply first = runner.ask({.kind = Request::compare, .replay = replay}, timeout_seconds);
  const int pairs =
      static_cast<int>(std::clamp(microseconds_a_race / 2 / first.candidate_us.at(0), 6.0, 30.0));
  const Reply times =
      runner.ask({.kind = Request::time, .replay = replay, .pairs = pairs}, timeout_seconds);
  const Timing timing = summarize(times.baseline_us, times.candidate_us);
  return {{"baseline_us", timing.baseline_us},
          {"speedup", timing.speedup()},
          {"interval", {timing.lowest_speedup, timing.highest_speedup}},
          {"error", first.comparison.verdict == Comparison::identical
                        ? 0
                        : smallest_error(runner, replay, launch.regions.size())}};
} catch (const Error &error) {
  return {{"failure", error.what()}};
}

void race_all(const Strings &arguments) {
  if (arguments.size() < 4)
    throw InputError("usage: spillway-race RECORDING SYMBOL BASELINE.cubin OTHER.cubin...");
  const RecordingFile file(arguments[0]);
  const std::vector<RecordedKernel> &kernels = file.recording().kernels;
  const auto kernel = std::ranges::find(kernels, arguments[1], &RecordedKernel::symbol);
  if (kernel == kernels.end()) throw InputError("the program did not launch {}", arguments[1]);
  if (kernel->samples.empty()) throw Refusal("{}", kernel->refusal);
  const Launch &launch = *std::ranges::max_element(kernel->samples, {}, &Launch::gpu_ns);
  Runner runner({.kind = Request::open,
                 .device = {.api = Api::cuda},
                 .recording = arguments[0],
                 .kernel = static_cast<int>(kernel - kernels.begin()),
                 .sample = static_cast<int>(&launch - kernel->samples.data())});
  const auto executable = [&](const std::string &cubin) {
    return Executable{cubin, "", kernel->symbol, launch.geometry};
  };
  nlohmann::json results{{"device", file.recording().device},
                         {"grid", launch.geometry.grid},
                         {"block", launch.geometry.block}};
  for (size_t i = 3; i < arguments.size(); ++i)
    results["races"][arguments[i]] =
        race(runner, {executable(arguments[2]), executable(arguments[i])}, launch);
  fmt::print("{}\n", results.dump());
}

} // namespace
} // namespace spillway

int main(int count, char **words) try {
  spillway::race_all({words + 1, words + count});
} catch (const std::exception &error) {
  std::fputs(error.what(), stderr);
  return 1;
}
