// needless-wait: the host waits for the device, and then does nothing that depends on it.
#include "timeline/checks/run_check.h"

namespace spillway {
namespace {

constexpr size_t least_waits = 4;
constexpr uint32_t no_stream = UINT32_MAX;
constexpr uint32_t several_streams = UINT32_MAX - 1;

bool is_on_a_stream(const Call &call) { return call.is_work() || call.kind == Call::marker; }

uint32_t joined(uint32_t streams, uint32_t stream) {
  return streams == no_stream || streams == stream ? stream : several_streams;
}

/// Whether the work up to the next wait is on this stream, and no clock is read before it.
bool only_goes_on(const TracedRun &run, size_t wait, uint32_t stream) {
  bool has_work = false;
  for (const Call &call : std::span(run.calls).subspan(wait + 1)) {
    if (!has_work && call.after_clock) return false;
    if (call.kind == Call::wait) return has_work;
    if (is_on_a_stream(call) && joined(stream, call.stream) == several_streams) return false;
    has_work |= call.is_work();
  }
  return has_work;
}

} // namespace

void find_needless_waits(RunStudy &study) {
  const TracedRun &run = study.run;
  if (run.device.shares_memory || !run.device.sees_clocks) return;
  CallsBySite needless;
  std::map<uint32_t, size_t> needed;
  uint32_t streams = no_stream; // with work that has not been waited for
  bool uses_host_memory = false;
  for (uint32_t i = 0; i < run.calls.size(); ++i) {
    const Call &call = run.calls[i];
    if (is_on_a_stream(call)) streams = joined(streams, call.stream);
    uses_host_memory |= call.pending;
    if (call.kind != Call::wait) continue;
    if (!uses_host_memory && streams != several_streams && only_goes_on(run, i, streams))
      needless[call.site].push_back(i);
    else
      ++needed[call.site];
    if (call.scope == Call::whole_device ||
        (call.scope == Call::stream_only && streams == call.stream)) {
      streams = no_stream;
      uses_host_memory = false;
    }
  }
  for (const auto &[site, calls] : needless)
    // The last trip's may be needed, by a timer around the loop.
    if (calls.size() >= least_waits * std::max<size_t>(1, needed[site]))
      study.add(
          {"needless-wait",
           "drop-wait",
           site,
           {},
           std::ssize(calls),
           fmt::format("{} times it waits for the device, though the next work is on the same "
                       "{}, no copy is under way and no clock is read",
                       calls.size(), study.for_api("stream", "queue")),
           fmt::format("{}: a {} keeps its order, and a blocking copy waits by itself",
                       needed[site] > 0 ? "wait once, after the loop" : "drop it",
                       study.for_api("stream", "queue")),
           study.costs.attempt(calls, [](uint32_t, CallCost &cost) { cost.remove(); })});
}

} // namespace spillway
