#include "timeline/timeline.h"

#include "analysis/source_files.h"
#include "recording/recorder_failure.h"
#include "runner/record_program.h"
#include "timeline/checks/run_check.h"

namespace spillway {
namespace {

constexpr int slice_count = 600;

/// Each takes the run as those before it have left it. A graph comes last, since it can hold no
/// blocking copy and no wait.
constexpr std::array checks{find_repeated_copies, find_allocations_in_loops,
                            find_pageable_copies, find_needless_waits,
                            find_fusable_kernels, find_launch_bound_loops};

using Spans = std::vector<std::pair<int64_t, int64_t>>;

/// Of the calls that `counts` picks, sorted and with no overlap.
Spans busy_spans(const TracedRun &run, bool (Call::*counts)() const) {
  Spans spans;
  for (const Call &call : run.calls)
    if ((call.*counts)() && call.device_ns() > 0)
      spans.emplace_back(call.device_begin, call.device_end);
  std::ranges::sort(spans);
  for (int64_t reached = 0; auto &[begin, end] : spans) {
    begin = std::max(begin, reached);
    reached = end = std::max(begin, end);
  }
  return spans;
}

int64_t time_within(const Spans &spans, int64_t from, int64_t to) {
  int64_t ns = 0;
  for (auto span = std::ranges::upper_bound(spans, from, {}, &Spans::value_type::second);
       span != spans.end() && span->first < to; ++span)
    ns += std::min(span->second, to) - std::max(span->first, from);
  return ns;
}

void split_time(RunTimeline &timeline) {
  const Spans kernels = busy_spans(*timeline.run, &Call::is_kernel);
  const Spans work = busy_spans(*timeline.run, &Call::is_work);
  const auto split = [&](int64_t from, int64_t to) {
    const int64_t in_kernels = time_within(kernels, from, to);
    const int64_t busy = time_within(work, from, to);
    return TimeSplit{in_kernels, busy - in_kernels, to - from - busy};
  };
  timeline.split = split(0, timeline.run->wall_ns);
  if (work.empty()) return;
  const int64_t first = timeline.first_work_ns = work.front().first;
  const int64_t length = (timeline.last_work_ns = work.back().second) - first;
  for (int i = 0; i < slice_count; ++i)
    timeline.slices.push_back(
        split(first + (length * i / slice_count), first + (length * (i + 1) / slice_count)));
}

void total_sites(RunTimeline &timeline) {
  const TracedRun &run = *timeline.run;
  timeline.sites.resize(run.sites.size());
  for (const Call &call : run.calls) {
    SiteTotal &total = timeline.sites[call.site];
    total = {call.site, total.calls + 1, total.host_ns + call.end - call.begin,
             total.device_ns + call.device_ns(),
             total.bytes + (call.is_transfer() || call.kind == Call::allocation
                                ? run.transfer_of(call).bytes
                                : 0)};
    timeline.launches += call.is_kernel() ? 1 : 0;
    timeline.estimated += !call.timed && call.device_ns() > 0 ? 1 : 0;
  }
  std::erase_if(timeline.sites,
                [&](const SiteTotal &one) { return run.sites[one.site].kind == Call::marker; });
  std::ranges::stable_sort(timeline.sites, std::greater(), [](const SiteTotal &one) {
    return std::max(one.host_ns, one.device_ns);
  });
}

void add_notes(RunTimeline &timeline) {
  if (!timeline.run->first_failure.empty())
    timeline.notes.push_back(
        fmt::format("a call failed ({}), so the program's work may not all have run",
                    timeline.run->first_failure));
  if (std::ranges::none_of(timeline.run->sites, [](const CallSite &site) {
        return !site.frames.empty() && site.frames.front().place.line > 0;
      }))
    timeline.notes.emplace_back("the host code has no debug data, so calls are placed by their "
                                "function; build it with -g to get lines");
  if (timeline.estimated > 0)
    timeline.notes.push_back(fmt::format(
        "to time every call would have slowed the program, so {} of them are given the device time "
        "of others from their line",
        timeline.estimated));
}

/// Each process that used a GPU leaves a log.
std::vector<fs::path> logs_by_size(const fs::path &folder) {
  std::vector<fs::path> logs;
  for (const fs::path &file : fs::directory_iterator(folder))
    if (file.extension() == ".calls") logs.push_back(file);
  std::ranges::sort(logs, std::greater(), [](const fs::path &log) { return fs::file_size(log); });
  return logs;
}

} // namespace

double RunTimeline::saving_ns() const {
  double all = 0;
  for (const RunFinding &finding : findings) all += finding.saving_ns;
  return all;
}

RunTimeline analyse_run(std::shared_ptr<const TracedRun> run, PtxFinder finder) {
  RunTimeline timeline{.run = std::move(run)};
  split_time(timeline);
  total_sites(timeline);
  add_notes(timeline);
  RunStudy study{*timeline.run, WhatIf(*timeline.run), {*timeline.run, std::move(finder)}};
  for (const auto check : checks) check(study);
  timeline.findings = std::move(study.findings);
  std::ranges::stable_sort(timeline.findings, std::greater(), &RunFinding::saving_ns);
  for (SourceFiles files; RunFinding &finding : timeline.findings)
    if (const auto &frames = timeline.run->sites[finding.site].frames; !frames.empty())
      finding.source = trim(files.text_at(frames.front().place));
  return timeline;
}

RunTimeline trace_program(const Strings &command, int program_output) {
  const std::string &program = command.at(0);
  require_program(program);
  const TempDir folder;
  reserve_recorder_failure(folder.path());
  const auto [variables, no_cuda] = unchecked_injection_environment();
  Command traced{.arguments = command, .environment = variables};
  traced.environment[tracer_folder_variable] = folder.path();
  preload(installed_part("libspillway-clock-watch.so"), traced.environment);
  allow_preloading_under_asan(traced.environment);
  const int64_t first = monotonic_ns();
  const Exit exit = run_in_foreground(traced, program_output);
  const int64_t last = monotonic_ns();

  if (const std::string failure = recorder_failure(folder.path()); !failure.empty())
    throw InputError("cannot trace {}: {}", program, failure);
  std::optional<CallLog> busiest;
  size_t users = 0;
  for (const fs::path &file : logs_by_size(folder.path())) {
    CallLog log = read_call_log(file);
    if (!log.complete && (!log.calls.empty() || !exit.ok()) && !busiest)
      throw InputError("{} {} before its timeline was complete; it must end through exit() or by "
                       "returning from main",
                       program, exit.describe());
    if (log.complete && std::ranges::any_of(log.calls, &Call::is_work) && users++ == 0)
      busiest = std::move(log);
  }
  if (!busiest) refuse_idle_program(program, exit, no_cuda);
  const auto run = std::make_shared<const TracedRun>(*std::move(busiest), first, last);
  RunTimeline timeline = analyse_run(run, ptx_finder_for(*run));
  timeline.command = command;
  if (!exit.ok()) timeline.notes.push_back(fmt::format("{} {}", program, exit.describe()));
  if (users > 1)
    timeline.notes.push_back(
        fmt::format("{} processes used the GPU; this is the one with the most calls", users));
  return timeline;
}

} // namespace spillway
