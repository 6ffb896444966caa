// pageable-copy: the driver stages a copy through a pinned buffer of its own, at a fraction of the
// bus's speed. To pin memory costs more than one such copy, so only memory that is copied often
// gains.
#include "timeline/checks/run_check.h"

namespace spillway {
namespace {

constexpr uint64_t least_bytes = 128 << 10;
// Measured on an H200, with the release.
constexpr double pinning_ns = 1.3e6;
constexpr double pinning_ns_a_byte = 0.5;
constexpr double pinned_call_ns = 10'000;

/// What the PCIe generation of such a GPU carries on 16 lanes.
double pinned_bytes_per_ns(const LoggedDevice &device) {
  if (!device.is_cuda) return 24;
  return device.capability >= 90 ? 50 : device.capability >= 80 ? 24 : 12;
}

/// Of the host, each byte once.
double pinning_cost(const TracedRun &run, const Calls &calls) {
  std::map<uint64_t, uint64_t> ends;
  for (const uint32_t call : calls) {
    const Transfer &copy = run.transfer_of(run.calls[call]);
    ends[copy.host] = std::max(ends[copy.host], copy.host + copy.bytes);
  }
  double ns = 0;
  for (uint64_t reached = 0; const auto &[begin, end] : ends) {
    if (end <= reached) continue;
    ns +=
        (begin > reached ? pinning_ns : 0) + (pinning_ns_a_byte * (end - std::max(begin, reached)));
    reached = end;
  }
  return ns;
}

} // namespace

void find_pageable_copies(RunStudy &study) {
  const TracedRun &run = study.run;
  if (!run.device.is_discrete) return;
  CallsBySite by_site;
  for (uint32_t i = 0; i < run.calls.size(); ++i)
    if (const Call &call = run.calls[i];
        call.pageable && study.costs[i].blocks && run.transfer_of(call).bytes >= least_bytes)
      by_site[call.site].push_back(i);
  for (const auto &[site, calls] : by_site) {
    // A slow first copy may be the host's pages coming into being, which pinning has to do too.
    if (calls.size() < 3) continue;
    const uint64_t bytes = study.mean_bytes(calls);
    const double pinned_rate = pinned_bytes_per_ns(run.device);
    double ns = 0;
    for (const uint32_t call : calls) ns += study.costs[call].host;
    const double first_ns = pinning_cost(run, calls);
    const double saving = study.costs.attempt(calls, [&](uint32_t call, CallCost &cost) {
      const double pinned = pinned_call_ns + (run.transfer_of(run.calls[call]).bytes / pinned_rate);
      cost.host =
          call == calls.front() ? cost.host + first_ns : std::min<double>(cost.host, pinned);
    });
    study.add({"pageable-copy",
               "pin",
               site,
               {},
               std::ssize(calls),
               fmt::format("{} times it copies {} {} pageable memory, at {:.1f} GB/s where pinned "
                           "memory gives about {:.0f}",
                           calls.size(), study.size_text(calls),
                           run.sites[site].kind == Call::upload ? "from" : "to",
                           static_cast<double>(bytes * calls.size()) / ns, pinned_rate),
               study.for_api("allocate the host's buffer once with `cudaMallocHost`, or pin it "
                             "with `cudaHostRegister`",
                             "copy through a mapped buffer that has `CL_MEM_ALLOC_HOST_PTR`"),
               saving});
  }
}

} // namespace spillway
