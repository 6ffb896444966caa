#include "timeline/what_if.h"

namespace spillway {
namespace {

constexpr float cupti_timing_ns = 1200; ///< that a timed call takes longer; see tracer.cpp
/// A smaller upload from pageable memory mostly goes into the queue itself, in no longer than this.
constexpr uint64_t largest_queued_upload = 64 << 10;
constexpr int64_t longest_queueing_ns = 30'000;

// A finding must save this much, and this share of the time that the program spends on the GPU's
// business.
constexpr double least_saving_ns = 200'000;
constexpr double least_saving_share = 0.03;

double middle_of(std::vector<float> &values, double otherwise) {
  if (values.empty()) return otherwise;
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

bool may_block(const TracedRun &run, const Call &call) {
  if (call.kind == Call::wait) return true;
  if (call.kind == Call::release) return run.device.is_cuda;
  if (!call.is_transfer()) return false;
  if (!run.device.is_cuda || !call.pageable) return !call.pending;
  return call.kind == Call::download || run.transfer_of(call).bytes > largest_queued_upload ||
         call.end - call.begin > longest_queueing_ns;
}

} // namespace

WhatIf::WhatIf(const TracedRun &run) : costs_(run.calls.size()) {
  std::vector<float> latencies;
  std::vector<float> spacings;
  std::vector<std::vector<float>> enqueues(run.sites.size());
  int64_t host_done = run.calls.empty() ? 0 : run.calls.front().begin;
  int64_t device_done = 0;
  for (auto [call, cost] : llvm::zip(run.calls, costs_)) {
    cost.pause = std::max<float>(0, call.begin - host_done);
    // One that returned before the device was done has waited for its own stream at most.
    cost.blocks = may_block(run, call) && device_done <= call.end + cupti_timing_ns;
    cost.host = call.end - (cost.blocks ? std::max(call.begin, device_done) : call.begin);
    if (call.timed && run.device.is_cuda) cost.host -= std::min(cupti_timing_ns, cost.host / 2);
    cost.host = std::max<float>(cost.host, 1);
    if (call.is_work() && !cost.blocks) {
      cost.device = std::max<float>(1, call.device_end - std::max(call.device_begin, device_done));
      cost.is_queued = call.device_begin >= device_done;
      if (!may_block(run, call)) enqueues[call.site].push_back(cost.host);
      if (call.timed && call.kind == Call::launch && cost.is_queued)
        (device_done <= call.end ? latencies : spacings)
            .push_back(call.device_begin - std::max(call.end, device_done));
    }
    host_done = std::max(host_done, call.end);
    device_done = std::max(device_done, call.device_end);
  }
  // A launch takes far longer when it loads its kernel, or when the queue is full.
  std::vector<double> usual;
  usual.reserve(enqueues.size());
  for (std::vector<float> &times : enqueues) usual.push_back(middle_of(times, INFINITY));
  for (auto [call, cost] : llvm::zip(run.calls, costs_))
    if (cost.device > 0 && cost.host > 3 * usual[call.site]) cost.host = usual[call.site];
  latency_ = std::max(0.0, middle_of(latencies, 0));
  spacing_ = middle_of(spacings, 1000);
  end_ = end_of_run(INFINITY);
  least_saving_ = std::max(least_saving_ns, least_saving_share * end_of_run(longest_dispatch_ns));
}

double WhatIf::end_of_run(float longest_pause) const {
  double host = 0;
  double device = 0;
  for (const CallCost &cost : costs_) {
    host += std::min(cost.pause, longest_pause);
    host = (cost.blocks ? std::max(host, device) : host) + cost.host;
    if (cost.device > 0)
      device = std::max(device + (cost.is_queued ? spacing_ : 0), host + latency_) + cost.device;
  }
  return std::max(host, device);
}

bool WhatIf::may_matter(std::span<const uint32_t> calls) const {
  double most = 0;
  for (const uint32_t call : calls) {
    const CallCost &cost = costs_[call];
    most +=
        std::min(cost.pause, longest_dispatch_ns) + cost.host + cost.device + latency_ + spacing_;
    // The host's next pause may come to overlap the device's work.
    if (cost.blocks && call + 1 < costs_.size())
      most += costs_[call + 1].pause + costs_[call + 1].host;
  }
  return is_worth_a_finding(most);
}

double WhatIf::attempt(std::span<const uint32_t> calls,
                       const std::function<void(uint32_t, CallCost &)> &change) {
  if (!may_matter(calls)) return 0;
  std::vector<CallCost> before;
  before.reserve(calls.size());
  for (const uint32_t call : calls) before.push_back(costs_[call]);
  for (const uint32_t call : calls) change(call, costs_[call]);
  if (const double end = end_of_run(INFINITY); is_worth_a_finding(end_ - end))
    return std::exchange(end_, end) - end;
  for (auto [call, cost] : llvm::zip(calls, before)) costs_[call] = cost;
  return 0;
}

} // namespace spillway
