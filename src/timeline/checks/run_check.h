// The checks of a whole run, one a file. docs/timeline.md says what each reports.
#pragma once

#include "support/units.h"
#include "timeline/kernel_memory.h"
#include "timeline/timeline.h"
#include "timeline/what_if.h"

namespace spillway {

using Calls = std::vector<uint32_t>; ///< places in a run's calls
using CallsBySite = std::map<uint32_t, Calls>;

struct RunStudy {
  const TracedRun &run;
  WhatIf costs;
  KernelMemory memory;
  std::vector<RunFinding> findings;

  /// Keeps a finding that has a saving.
  void add(RunFinding finding) {
    if (finding.saving_ns > 0) findings.push_back(std::move(finding));
  }
  const char *for_api(const char *cuda, const char *opencl) const {
    return run.device.is_cuda ? cuda : opencl;
  }
  /// Between the device's memory and its cores. For OpenCL, which does not tell, a guess.
  double bytes_per_ns() const {
    return run.device.bytes_per_ns > 0 ? run.device.bytes_per_ns
           : run.device.is_discrete    ? 1000
                                       : 50;
  }
  /// The part of the pause before a launch that is the caller's own work for it, and goes with it.
  float dispatch_ns(uint32_t call) const {
    return std::min(costs[call].pause, run.site_of(run.calls[call]).is_scripted ? 20e3F : 1e3F);
  }
  uint64_t mean_bytes(const Calls &calls) const {
    uint64_t bytes = 0;
    for (const uint32_t call : calls) bytes += run.transfer_of(run.calls[call]).bytes;
    return bytes / calls.size();
  }
  std::string size_text(const Calls &calls) const {
    const uint64_t mean = mean_bytes(calls);
    const bool is_one_size = std::ranges::all_of(
        calls, [&](uint32_t call) { return run.transfer_of(run.calls[call]).bytes == mean; });
    return bytes_text(mean) + (is_one_size ? "" : " (on average)");
  }
};

void find_repeated_copies(RunStudy &study);
void find_allocations_in_loops(RunStudy &study);
void find_pageable_copies(RunStudy &study);
void find_needless_waits(RunStudy &study);
void find_fusable_kernels(RunStudy &study);
void find_launch_bound_loops(RunStudy &study);

} // namespace spillway
