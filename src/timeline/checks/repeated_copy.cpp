// repeated-copy: a copy brings bytes that an earlier one has brought.
#include "timeline/checks/run_check.h"

namespace spillway {
namespace {

/// A smaller one costs little more than the copy within the device that would replace it.
constexpr uint64_t least_restored_bytes = 256 << 10;
constexpr float device_copy_ns = 4000;
/// Calls between a repeat and what it repeats; past that it is not known what the device holds.
constexpr uint32_t longest_distance = 1 << 16;

struct Repeats {
  Calls calls;
  Calls earlier; ///< beside those: the latest copy with the same bytes
  int hashed_alike = 0;
  int hashed_unalike = 0; ///< though their samples were alike
};

std::map<uint32_t, Repeats> repeats_by_site(const TracedRun &run) {
  struct Latest {
    uint32_t call = 0;
    uint64_t hash = 0;
  };
  std::map<uint32_t, Repeats> repeats;
  std::map<std::array<uint64_t, 3>, Latest> latest;
  bool host_may_change = false; // a download has not been waited for
  for (uint32_t i = 0; const Call &call : run.calls) {
    const uint32_t here = i++;
    if (call.kind == Call::wait) host_may_change = false;
    if (!call.is_transfer()) continue;
    const Transfer &copy = run.transfer_of(call);
    host_may_change |= call.kind == Call::download && call.pending && copy.sample_hash == 0;
    if (copy.sample_hash == 0 || (host_may_change && call.pending)) continue;
    // One to or from the same place counts before any other.
    for (bool found = false; const uint64_t place : {copy.device, uint64_t{0}}) {
      const auto [earlier, is_new] = latest.try_emplace({copy.bytes, copy.sample_hash, place});
      if (!is_new && !std::exchange(found, true)) {
        Repeats &own = repeats[call.site];
        if (copy.hash != 0 && earlier->second.hash != 0)
          ++(copy.hash == earlier->second.hash ? own.hashed_alike : own.hashed_unalike);
        own.calls.push_back(here);
        own.earlier.push_back(earlier->second.call);
      }
      earlier->second = {here, copy.hash != 0 ? copy.hash : earlier->second.hash};
    }
  }
  return repeats;
}

/// Whether the device still holds what the earlier copy left there, or found.
bool is_intact(RunStudy &study, uint32_t earlier, uint32_t later) {
  const TracedRun &run = study.run;
  const Transfer &copy = run.transfer_of(run.calls[later]);
  const Transfer &before = run.transfer_of(run.calls[earlier]);
  if (copy.device == 0 || before.device != copy.device || later - earlier > longest_distance ||
      (run.calls[later].kind == Call::download && before.host != copy.host))
    return false;
  const AddressRange range{copy.device, copy.device + copy.bytes};
  return std::all_of(&run.calls[earlier + 1], &run.calls[later], [&](const Call &call) {
    if (call.is_kernel()) return !study.memory.may_write(call, range);
    if (!call.has_memory() || (call.kind == Call::download && run.transfer_of(call).device != 0))
      return true;
    const Transfer &other = run.transfer_of(call);
    if (call.kind == Call::download) return run.device.is_cuda; // else it is a map
    return other.device == 0 ? !call.is_work()
                             : !range.overlaps({other.device, other.device + other.bytes});
  });
}

void report_intact(RunStudy &study, uint32_t site, const Calls &calls, int64_t all,
                   const Call &earlier) {
  const bool uploads = study.run.sites[site].kind == Call::upload;
  const std::string size = study.size_text(calls);
  const std::string times = count_of(calls.size(), "time");
  const std::string origin = study.run.site_of(earlier).where();
  RunFinding finding{"repeated-copy", "copy-once", site, {}, std::ssize(calls)};
  if (earlier.site == site && all > std::ssize(calls) + 1) {
    finding.message =
        fmt::format("{} of its {} copies of {} bring the bytes that are there already",
                    calls.size(), all, size);
    finding.help = "copy them only the first time, and when they have changed";
  } else if (earlier.site == site) {
    finding.message = fmt::format("it {} the same {} again {}, and nothing on the device changes "
                                  "them in between",
                                  uploads ? "uploads" : "downloads", size, times);
    finding.help = uploads ? "copy them once, outside the loop"
                           : "download them once, outside the loop. If the host then changes them, "
                             "let it work on a copy";
  } else {
    finding.other_sites = {earlier.site};
    finding.message =
        fmt::format("it {} {} that the {} has from the copy at {}, unchanged since ({})",
                    uploads ? "uploads" : "downloads", size,
                    uploads && earlier.kind == Call::download ? "device still has, and the host"
                    : uploads                                 ? "device"
                                                              : "host",
                    origin, times);
    finding.help = uploads ? "drop this copy, and use what is on the device"
                           : "drop this copy, unless the host has overwritten its own bytes";
  }
  finding.saving_ns = study.costs.attempt(calls, [](uint32_t, CallCost &cost) { cost.remove(); });
  study.add(finding);
}

void report_restored(RunStudy &study, uint32_t site, const Calls &calls) {
  study.add({"repeated-copy",
             "keep-on-device",
             site,
             {},
             std::ssize(calls),
             fmt::format("{} times it uploads {} that the device has had before", calls.size(),
                         study.size_text(calls)),
             "upload them once, to a buffer that stays. If kernels overwrite them, restore them "
             "from that with a copy within the device",
             study.costs.attempt(calls, [&](uint32_t call, CallCost &cost) {
               const double bytes = study.run.transfer_of(study.run.calls[call]).bytes;
               cost = {cost.pause, device_copy_ns,
                       static_cast<float>(2 * bytes / study.bytes_per_ns()), false, true};
             })});
}

} // namespace

void find_repeated_copies(RunStudy &study) {
  const TracedRun &run = study.run;
  for (const auto &[site, repeats] : repeats_by_site(run)) {
    if (repeats.hashed_alike == 0 || repeats.hashed_unalike > 0 ||
        !study.costs.may_matter(repeats.calls))
      continue;
    Calls intact;
    Calls restored;
    uint32_t origin = 0;
    for (const auto [call, earlier] : llvm::zip(repeats.calls, repeats.earlier))
      if (!run.device.shares_memory && is_intact(study, earlier, call)) {
        intact.push_back(call);
        origin = earlier;
      } else if (run.calls[call].kind == Call::upload &&
                 run.transfer_of(run.calls[call]).bytes >= least_restored_bytes) {
        restored.push_back(call);
      }
    // Data that only happen to be the same now and then cannot be left out.
    const auto all = std::ranges::count(run.calls, site, &Call::site);
    const auto is_the_rule = [&](const Calls &calls) { return 2 * std::ssize(calls) >= all; };
    if (is_the_rule(intact))
      report_intact(study, site, intact, all, run.calls[origin]);
    else if (restored.size() > 1 && is_the_rule(restored) && run.device.is_discrete)
      report_restored(study, site, restored);
  }
}

} // namespace spillway
