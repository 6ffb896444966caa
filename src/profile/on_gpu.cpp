#include "profile/on_gpu.h"

#include "profile/machine_weights.h"
#include "runner/statistics.h"
#include "support/error.h"
#include "target/occupancy.h"
#include "toolchain/compile_database.h"

namespace spillway {
namespace {

constexpr double timeout_seconds = 600;
constexpr int timed_pairs = 5;

Build build_shared(const char *name, const Target &target, const Strings &options) {
  return build(unit_for(installed_part("share") / name, {.arguments = options}, Language::cuda),
               target, {.with_ir = true});
}

} // namespace

std::optional<bool> is_within(const IrStep &step, const LineRange &range, SourceFiles &files) {
  const std::vector<Location> chain = files.users(step.locations);
  if (chain.empty() || step.slots == 0) return std::nullopt;
  return std::ranges::any_of(chain, [&](const Location &at) {
    return at.line >= range.first.line && at.line <= range.last &&
           range.first.means({at.file, range.first.line});
  });
}

std::string probe_library(const Target &target) {
  return build_shared("probes.cu", target, {"-rdc=true"}).ir;
}

Build assemble_probed(std::string ptx, const Build &original, int64_t block_threads) {
  int registers = original.target.architecture.max_registers;
  while (largest_block(original.target, registers) < block_threads) --registers;
  Strings options = original.binary.assembler_options;
  append(options, {"--maxrregcount", std::to_string(registers)});
  return build_from_ptx(std::move(ptx), original.target, options, {});
}

ProfilingCode::ProfilingCode(const Target &target)
    : ceilings(std::async(std::launch::async,
                          [=] { return build_shared("ceilings.cu", target, {}).bytes; })),
      probes(std::async(std::launch::async, probe_library, target)) {}

GpuProfiler::GpuProfiler(const Build &build, ProfilingCode code, const Request &opening,
                         Replay replay)
    : build_(build), code_(std::move(code)), units_(opening.device.units),
      trial_(std::move(replay)), machine_code_(machine_code_of(build, trial_.baseline.symbol)),
      program_(with_accesses_as_assembled({build.ir, trial_.baseline.symbol}, machine_code_)),
      probes_(program_, code_.probes.get()),
      probed_(std::async(std::launch::async, [this] { return assemble(probes_.ptx); })),
      runner_(opening) {
  write_file(trial_.baseline.file = scratch_ / "baseline", build.bytes);
  trial_.candidate = trial_.baseline;
  first_ = runner_.ask({.kind = Request::run_baseline, .replay = trial_}, timeout_seconds);
}

Build GpuProfiler::assemble(const std::string &ptx) const {
  return assemble_probed(ptx, build_, volume(trial_.baseline.geometry.block));
}

Replay GpuProfiler::with_candidate(const Build &probed) {
  Replay replay = trial_;
  write_file(replay.candidate.file = scratch_ / std::to_string(++files_), probed.bytes);
  return replay;
}

Simulation GpuProfiler::count(Profile &profile) {
  Replay replay = with_candidate(probed_.get());
  replay.tolerance = 1e-4; // ptxas fuses no multiply and add across a probe
  const Reply reply = runner_.ask({.kind = Request::count, .replay = replay}, timeout_seconds);
  if (first_.comparison.verdict == Comparison::different)
    profile.notes.emplace_back("its results differ from run to run, so its counts may too");
  else if (!first_.matches_recording)
    profile.notes.emplace_back("a replay gives other results than the program got, so its counts "
                               "may differ from the program's");
  else if (reply.comparison.verdict == Comparison::different)
    throw Refusal("with probes it gives other results, so their counts cannot be trusted");
  else if (reply.comparison.verdict == Comparison::within_tolerance)
    profile.notes.push_back(
        fmt::format("with probes its floats differ by {:.1e}", reply.comparison.error));
  Simulation counted{
      program_.steps, probes_.counts_from(reply.counters), {}, volume(profile.geometry.grid)};
  counted.atomics = atomics_from(reply.counters);
  counted.distinct_sectors = distinct_sectors_from(reply.counters);
  weigh_by_machine_code(program_, machine_code_, counted);
  if (machine_code_.size() == 0)
    profile.notes.emplace_back("without nvdisasm, what ptxas made of the PTX is a guess");
  return counted;
}

DeviceCeilings GpuProfiler::measure_ceilings() {
  const fs::path file = scratch_ / "ceilings";
  write_file(file, code_.ceilings.get());
  const auto rate = [&](const char *kernel, const Geometry &geometry) {
    const Reply reply =
        runner_.ask({.kind = Request::probe, .replay = {.candidate = {file, "", kernel, geometry}}},
                    timeout_seconds);
    return geometry.all_threads() * reply.counters.at(0) / std::ranges::min(reply.candidate_us);
  };
  const Geometry full{{8 * units_, 1, 1}, {256, 1, 1}};
  DeviceCeilings most{.units = units_,
                      .flops_per_us = 2 * rate("floats", full),
                      .double_flops_per_us = 2 * rate("doubles", full)};
  most.cycles_per_us = rate("cycles", {}); // once the clock is up to speed
  const DeviceRates copy = runner_.ask({.kind = Request::bandwidth}, timeout_seconds).rates;
  most.bytes_per_us = copy.bytes / copy.copy_us;
  return most;
}

Measured GpuProfiler::measure(const std::optional<DeviceCeilings> &known) {
  const DeviceCeilings ceilings = known ? *known : measure_ceilings();
  const auto ask = [&](Request::Kind kind) {
    return runner_.ask({.kind = kind, .replay = trial_, .pairs = timed_pairs}, timeout_seconds);
  };
  return {median(ask(Request::time).baseline_us), ask(Request::floor).rates, ceilings};
}

std::optional<RegionTime> GpuProfiler::time(const LineRange &range) {
  SourceFiles files;
  const auto ptx = with_timing_probes(program_, code_.probes.get(), [&](const IrStep &step) {
    return is_within(step, range, files);
  });
  if (!ptx) return std::nullopt;
  const Replay replay = with_candidate(assemble(*ptx));
  const Reply once = runner_.ask({.kind = Request::count, .replay = replay}, timeout_seconds);
  const Reply times =
      runner_.ask({.kind = Request::time, .replay = replay, .pairs = timed_pairs}, timeout_seconds);
  return RegionTime{share_from(once.counters),
                    (1 / summarize(times.baseline_us, times.candidate_us).speedup()) - 1};
}

} // namespace spillway
