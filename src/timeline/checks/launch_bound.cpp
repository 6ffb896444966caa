// launch-bound: in a loop of short launches, the device is done before the host has made the next.
#include "machine/symbol.h"
#include "support/units.h"
#include "timeline/checks/run_check.h"

namespace spillway {
namespace {

constexpr int least_trips = 8;
constexpr double least_idle_share = 0.5;
/// A host that needs longer than this for a launch is waiting for something.
constexpr double longest_launch_ns = 100'000;
/// A download of no more is taken for a test of whether the loop is done.
constexpr uint64_t largest_flag_bytes = 64;
constexpr int trips_between_tests = 8;
constexpr size_t launches_examined = 24;

constexpr float graph_node_ns = 300; ///< assumed, beside its kernel's own time

struct Loop {
  Calls calls;
  std::set<uint32_t> sites;
  std::optional<uint32_t> test; ///< the site of a download that each trip waits for
};

bool reads_flag(const TracedRun &run, const Call &call) {
  return call.kind == Call::download && run.transfer_of(call).bytes <= largest_flag_bytes;
}

/// By the first site that they launch from again and again.
std::map<uint32_t, Loop> find_loops(const RunStudy &study) {
  const TracedRun &run = study.run;
  std::map<uint32_t, Loop> loops;
  Calls stretch;
  std::unordered_map<uint32_t, int> counts;
  const auto end_stretch = [&] {
    std::erase_if(stretch, [&](uint32_t i) { return counts[run.calls[i].site] < least_trips; });
    uint32_t first = UINT32_MAX; // a stretch may begin in the middle of a trip
    for (const uint32_t i : stretch)
      if (run.calls[i].kind == Call::launch) first = std::min(first, run.calls[i].site);
    if (first != UINT32_MAX) {
      Loop &loop = loops[first];
      append(loop.calls, stretch);
      for (const uint32_t i : stretch) {
        if (run.calls[i].kind == Call::launch) loop.sites.insert(run.calls[i].site);
        if (reads_flag(run, run.calls[i]) && study.costs[i].blocks) loop.test = run.calls[i].site;
      }
    }
    stretch.clear();
    counts = {};
  };
  for (uint32_t i = 0; i < run.calls.size(); ++i) {
    const Call &call = run.calls[i];
    const CallCost &cost = study.costs[i];
    const bool breaks = (cost.blocks && !reads_flag(run, call)) || call.kind == Call::graph ||
                        (call.kind == Call::wait && !cost.is_removed());
    if (call.after_clock || cost.pause > longest_dispatch_ns || breaks) end_stretch();
    if (breaks || cost.is_removed() || !call.is_work()) continue;
    stretch.push_back(i);
    ++counts[call.site];
  }
  end_stretch();
  return loops;
}

class LoopJudge {
public:
  LoopJudge(RunStudy &study, uint32_t site, const Loop &loop)
      : study_(study), run_(study.run), loop_(loop), finding_{"launch-bound", "", site} {
    for (const uint32_t i : loop.calls) {
      const CallCost &cost = study.costs[i];
      host_ns_ += cost.host + study.dispatch_ns(i);
      device_ns_ += cost.device;
      if (run_.calls[i].kind != Call::launch) continue;
      ++finding_.calls;
      kernel_ns_ += cost.device;
    }
    finding_.other_sites.assign(loop.sites.begin(), loop.sites.end());
    std::erase(finding_.other_sites, site);
  }

  void judge() {
    if (device_ns_ > (1 - least_idle_share) * host_ns_ ||
        host_ns_ > longest_launch_ns * std::ssize(loop_.calls) ||
        !study_.costs.may_matter(loop_.calls))
      return;
    const Overlap overlap = worst_overlap();
    const bool is_one_launch = overlap != Overlap::across_threads;
    choose_remedy(overlap);
    finding_.message = fmt::format(
        "{} launches of `{}`{} take {} each on the device, and the host needs {} for each",
        finding_.calls, name_of(run_.sites[finding_.site].symbol),
        loop_.sites.size() > 1 ? " and " + count_of(loop_.sites.size() - 1, "other kernel") : "",
        duration_text(kernel_ns_ / 1e3 / finding_.calls),
        duration_text(host_ns_ / 1e3 / finding_.calls));
    int tests = 0;
    finding_.saving_ns = study_.costs.attempt(loop_.calls, [&](uint32_t i, CallCost &cost) {
      if (i == loop_.calls.front() || (cost.blocks && tests++ % trips_between_tests == 0)) return;
      cost = {.pause = cost.pause - study_.dispatch_ns(i),
              .device = is_one_launch ? std::max<float>(1, cost.device - empty_kernel_ns)
                                      : cost.device + graph_node_ns};
    });
    study_.add(finding_);
  }

private:
  /// Among the first launches, with those that fusing has taken in.
  Overlap worst_overlap() {
    if (std::ranges::any_of(loop_.calls, [&](uint32_t i) { return !run_.calls[i].is_kernel(); }))
      return Overlap::across_threads;
    std::vector<const Call *> launches;
    for (size_t i = loop_.calls.front();
         i <= loop_.calls.back() && launches.size() < launches_examined; ++i)
      if (run_.calls[i].kind == Call::launch) launches.push_back(&run_.calls[i]);
    Overlap worst = Overlap::apart;
    for (size_t later = 1; later < launches.size(); ++later)
      for (size_t earlier = 0; earlier < later && worst != Overlap::across_threads; ++earlier)
        worst = std::max(worst, study_.memory.overlap(*launches[earlier], *launches[later]));
    return worst;
  }

  void choose_remedy(Overlap overlap) {
    const char *graph = study_.for_api("capture a batch of trips as a CUDA graph, and replay that",
                                       "record a batch of trips in a command buffer, or do several "
                                       "trips in one launch");
    switch (overlap) {
    case Overlap::apart:
      finding_.remedy = "batch";
      finding_.help =
          "no launch touches another's results, so batch them as one launch with a larger grid";
      break;
    case Overlap::within_threads:
      finding_.remedy = "loop-in-kernel";
      finding_.help = "each thread touches only its own results, so move the loop inside the "
                      "kernel and keep its state in registers";
      break;
    case Overlap::across_threads: finding_.remedy = "graph"; finding_.help = graph;
    }
    if (loop_.test)
      finding_.help = fmt::format("each trip waits for the value that {} reads back. Act on it on "
                                  "the device, or read it only every {} trips; then {}",
                                  run_.sites[*loop_.test].where(), trips_between_tests, graph);
    else if (overlap == Overlap::across_threads && run_.device.is_cuda && has_varying_arguments())
      finding_.help += ". An argument changes from trip to trip: have the kernel derive it from a "
                       "counter in device memory, or capture all trips";
  }

  bool has_varying_arguments() const {
    return std::ranges::any_of(loop_.calls, [&](uint32_t i) {
      return run_.calls[i].kind == Call::launch &&
             run_.setup_of(run_.calls[i]).varying.find_first_not_of('\0') != std::string::npos;
    });
  }

  RunStudy &study_;
  const TracedRun &run_;
  const Loop &loop_;
  RunFinding finding_;
  double host_ns_ = 0;
  double device_ns_ = 0;
  double kernel_ns_ = 0;
};

} // namespace

void find_launch_bound_loops(RunStudy &study) {
  for (const auto &[site, loop] : find_loops(study)) LoopJudge(study, site, loop).judge();
}

} // namespace spillway
