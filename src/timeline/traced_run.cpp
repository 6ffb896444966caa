#include "timeline/traced_run.h"

namespace spillway {
namespace {

void add_spans(TracedRun &run) {
  std::ranges::sort(run.spans, {}, &DeviceSpan::ticket);
  for (Call &call : run.calls) {
    if (!call.timed) continue;
    const auto own = std::ranges::equal_range(run.spans, call.ticket, {}, &DeviceSpan::ticket);
    call.timed = !own.empty();
    if (own.empty()) continue;
    call.device_begin = std::ranges::min(own, {}, &DeviceSpan::begin).begin;
    call.device_end = std::ranges::max(own, {}, &DeviceSpan::end).end;
  }
  run.spans = {};
}

/// Untimed work is as long as its site's was of late, and starts as soon as its stream lets it.
void estimate_untimed_work(TracedRun &run) {
  constexpr double window = 64;
  struct Recent {
    double mean_ns = 0;
    double count = 0;
  };
  std::vector<Recent> recent(run.sites.size());
  std::unordered_map<uint32_t, int64_t> busy_until;
  for (Call &call : run.calls) {
    if (!call.is_work()) continue;
    auto &[mean_ns, count] = recent[call.site];
    int64_t &free_from = busy_until[call.stream];
    if (call.timed) {
      count = std::min(count + 1, window);
      mean_ns += (static_cast<double>(call.device_ns()) - mean_ns) / count;
    } else if (count > 0) {
      const auto ns = static_cast<int64_t>(mean_ns);
      const bool has_ended = call.kind == Call::download && !call.pending;
      call.device_begin = has_ended ? call.end - ns : std::max(call.end, free_from);
      call.device_end = call.device_begin + ns;
    }
    free_from = call.device_end;
  }
}

} // namespace

std::string CallSite::where(size_t frame) const {
  if (frames.empty()) return "a library";
  const auto &[function, place] = frames.at(frame);
  return place.line > 0 ? fmt::format("{}:{}", display_path(place.file), place.line) : function;
}

TracedRun::TracedRun(CallLog log, int64_t first, int64_t last)
    : CallLog(std::move(log)), wall_ns(last - first) {
  // Threads log a call when it ends.
  if (!std::ranges::is_sorted(calls, {}, &Call::begin))
    std::ranges::stable_sort(calls, {}, &Call::begin);
  find_call_sites(*this);
  add_spans(*this);
  estimate_untimed_work(*this);
  for (Call &call : calls)
    for (int64_t *time : {&call.begin, &call.end, &call.device_begin, &call.device_end})
      *time = std::clamp(*time - first, int64_t{0}, wall_ns);
}

} // namespace spillway
