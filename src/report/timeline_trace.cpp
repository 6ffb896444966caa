// Source: Google's "Trace Event Format". The host's calls and the device's work are each a process,
// with a thread for each stream.
#include "report/json_values.h"

#include <fmt/ostream.h>

namespace spillway {
namespace {

enum Process : uint8_t { host = 1, device };

std::string quoted(const std::string &text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// A viewer drops a slice that overlaps another on its thread, so such a one gets a further thread.
class Lanes {
public:
  explicit Lanes(std::ostream &out) : out_(out) {}

  int place(Process process, uint32_t stream, int64_t begin, int64_t end) {
    std::vector<Lane> &lanes = lanes_[{process, stream}];
    auto free = std::ranges::find_if(lanes, [&](const Lane &lane) { return lane.end <= begin; });
    if (free == lanes.end()) {
      free = lanes.insert(free, {++threads_});
      fmt::print(out_,
                 R"(,{{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":"{}"}}}})"
                 "\n",
                 +process, threads_, process == host ? "calls" : fmt::format("stream {}", stream));
    }
    free->end = end;
    return free->thread;
  }

private:
  struct Lane {
    int thread = 0;
    int64_t end = 0;
  };

  std::ostream &out_;
  std::map<std::pair<Process, uint32_t>, std::vector<Lane>> lanes_;
  int threads_ = device;
};

} // namespace

void write_trace_events(const RunTimeline &timeline, std::ostream &out) {
  const TracedRun &run = *timeline.run;
  fmt::print(out, R"({{"displayTimeUnit":"ns","traceEvents":[)");
  for (const Process process : {host, device})
    fmt::print(out,
               R"({}{{"ph":"M","name":"process_name","pid":{},"args":{{"name":{}}}}})"
               "\n",
               process == host ? "" : ",", +process,
               quoted(process == host ? timeline.command.at(0) : run.device_name));
  Strings labels;
  for (const CallSite &site : run.sites)
    labels.push_back(fmt::format(R"("name":{},"cat":"{}","args":{{"at":{})", quoted(title_of(site)),
                                 call_names.at(site.kind), quoted(site.where())));
  Lanes lanes(out);
  for (const Call &call : run.calls) {
    const auto slice = [&](Process process, int64_t begin, int64_t end, std::string_view more) {
      const int thread = lanes.place(process, process == host ? 0 : call.stream, begin, end);
      fmt::print(out,
                 R"(,{{"ph":"X","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},{}{}}}}})"
                 "\n",
                 +process, thread, begin / 1e3, (end - begin) / 1e3, labels[call.site], more);
    };
    slice(host, call.begin, call.end,
          call.has_memory() ? fmt::format(R"(,"bytes":{})", run.transfer_of(call).bytes) : "");
    if (call.device_ns() > 0)
      slice(device, call.device_begin, call.device_end, call.timed ? "" : R"(,"estimated":true)");
  }
  out << "]}\n";
}

} // namespace spillway
