// needless-wait: the host waits for the device, and then does nothing that depends on it.
#include "timeline/checks/run_check.h"

namespace spillway {
namespace {

constexpr size_t least_waits = 4;

bool is_on_a_stream(const Call &call) { return call.is_work() || call.kind == Call::marker; }

/// Whether the work up to the next wait is on one stream, which is this one if there is any, and no
/// clock is read before it.
bool only_goes_on(const TracedRun &run, size_t wait, std::optional<uint32_t> stream) {
  bool has_work = false;
  for (const Call &call : std::span(run.calls).subspan(wait + 1)) {
    if (!has_work && call.after_clock) return false;
    if (call.kind == Call::wait) return has_work;
    if (!is_on_a_stream(call)) continue;
    if (std::exchange(stream, call.stream).value_or(call.stream) != call.stream) return false;
    has_work |= call.is_work();
  }
  return has_work;
}

bool is_needless(const TracedRun &run, size_t wait, const std::set<uint32_t> &busy) {
  if (const Call &call = run.calls[wait]; call.scope == Call::stream_only)
    return only_goes_on(run, wait, call.stream);
  return busy.size() <= 1 &&
         only_goes_on(run, wait, busy.empty() ? std::nullopt : std::optional(*busy.begin()));
}

} // namespace

void find_needless_waits(RunStudy &study) {
  const TracedRun &run = study.run;
  if (run.device.shares_memory || !run.device.sees_clocks) return;
  CallsBySite needless;
  std::map<uint32_t, size_t> needed;
  std::set<uint32_t> busy;    // streams with work that has not been waited for
  std::set<uint32_t> pending; // those of them that may use the host's memory
  for (uint32_t i = 0; i < run.calls.size(); ++i) {
    const Call &call = run.calls[i];
    if (is_on_a_stream(call)) busy.insert(call.stream);
    if (call.pending) pending.insert(call.stream);
    if (call.kind != Call::wait) continue;
    if (pending.empty() && is_needless(run, i, busy))
      needless[call.site].push_back(i);
    else
      ++needed[call.site];
    for (std::set<uint32_t> *streams : {&busy, &pending}) {
      if (call.scope == Call::whole_device) streams->clear();
      if (call.scope == Call::stream_only) streams->erase(call.stream);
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
