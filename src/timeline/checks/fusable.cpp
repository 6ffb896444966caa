// fusable: a kernel's threads read what the same threads of the kernel before it wrote, and no
// thread touches another's elements. One kernel could do both, with those values in registers.
#include "machine/symbol.h"
#include "support/units.h"
#include "timeline/checks/run_check.h"

namespace spillway {
namespace {

constexpr size_t longest_chain = 16;
constexpr size_t chains_examined = 4; ///< of those with the same sites

/// Launches of different sites with the same threads, and nothing left between them.
std::map<std::vector<uint32_t>, std::vector<Calls>> neighbours_by_sites(const RunStudy &study) {
  const TracedRun &run = study.run;
  std::map<std::vector<uint32_t>, std::vector<Calls>> found;
  std::vector<uint32_t> sites;
  Calls calls;
  const auto end_chain = [&] {
    if (calls.size() > 1) found[sites].push_back(calls);
    sites.clear();
    calls.clear();
  };
  for (uint32_t i = 0; i < run.calls.size(); ++i) {
    const Call &call = run.calls[i];
    if (call.after_clock) end_chain();
    if (study.costs[i].is_removed()) continue;
    if (!calls.empty())
      if (const Call &last = run.calls[calls.back()];
          call.kind != Call::launch || call.stream != last.stream || contains(sites, call.site) ||
          calls.size() == longest_chain ||
          run.setup_of(call).geometry != run.setup_of(last).geometry)
        end_chain();
    if (call.kind != Call::launch) continue;
    sites.push_back(call.site);
    calls.push_back(i);
  }
  end_chain();
  return found;
}

class Chain {
public:
  Chain(RunStudy &study, const std::vector<Calls> &all) : study_(study), all_(all) {}

  /// Reports each stretch of it that can be fused.
  void examine() {
    const size_t length = all_.front().size();
    for (size_t first = 0, end = 1; first < length; first = end++) {
      while (end < length && joins(first, end)) ++end;
      if (end - first > 1) report(first, end);
    }
  }

private:
  const Call &call(const Calls &chain, size_t place) const {
    return study_.run.calls[chain[place]];
  }

  /// The access by which the later launch reads what the earlier one wrote, if any.
  const LaunchAccess *handed_on(const Call &earlier, const Call &later) {
    for (const LaunchAccess &read : study_.memory.accesses_of(later))
      for (const LaunchAccess &written : study_.memory.accesses_of(earlier))
        if (read.reads && written.writes && read.address && read.address == written.address)
          return &read;
    return nullptr;
  }

  bool joins(size_t first, size_t next) {
    for (size_t i = 0; i < chains_examined; ++i) {
      const Calls &chain = all_[(all_.size() - 1) * i / (chains_examined - 1)];
      bool is_fed = false;
      for (size_t earlier = first; earlier < next; ++earlier) {
        if (study_.memory.overlap(call(chain, earlier), call(chain, next)) ==
            Overlap::across_threads)
          return false;
        is_fed |= handed_on(call(chain, earlier), call(chain, next)) != nullptr;
      }
      if (!is_fed) return false;
    }
    return true;
  }

  /// Of the accesses with a known address: their bytes in all, and those that one kernel is spared.
  std::pair<double, double> traffic(size_t first, size_t end) {
    double all = 0;
    double spared = 0;
    std::set<Affine> held;
    std::set<Affine> written;
    for (size_t place = first; place < end; ++place) {
      const std::set<Affine> held_before = held;
      for (const LaunchAccess &access : study_.memory.accesses_of(call(all_.front(), place))) {
        if (!access.address) continue;
        const double range = access.range.end - access.range.begin;
        const double threads =
            study_.run.setup_of(call(all_.front(), place)).geometry.all_threads();
        const double bytes =
            access.address->period != 0 ? range : std::min(range, threads * access.bytes);
        all += bytes;
        held.insert(*access.address);
        if (access.writes ? !written.insert(*access.address).second
                          : held_before.contains(*access.address))
          spared += bytes;
      }
    }
    return {all, spared};
  }

  double attempt(size_t first, size_t end) {
    const auto [bytes, spared] = traffic(first, end);
    Calls calls;
    std::map<uint32_t, CallCost> fused; // by each chain's first launch
    for (const Calls &chain : all_) {
      double all = 0;
      double longest = 0;
      CallCost &cost = fused[chain[first]] = study_.costs[chain[first]];
      for (const uint32_t one : std::span(chain).subspan(first, end - first)) {
        calls.push_back(one);
        // The one launch cannot come before the host's work for the last.
        if (one != chain[first]) cost.pause += study_.costs[one].pause - study_.dispatch_ns(one);
        all += study_.costs[one].device;
        longest = std::max<double>(longest, study_.costs[one].device);
      }
      const double saved = std::min(spared / study_.bytes_per_ns(), all * spared / bytes);
      cost.device = std::max(longest, all - saved - ((end - first - 1) * empty_kernel_ns));
    }
    return study_.costs.attempt(calls, [&](uint32_t one, CallCost &cost) {
      const auto whole = fused.find(one);
      cost = whole != fused.end() ? whole->second : CallCost{};
    });
  }

  void report(size_t first, size_t end) {
    const Calls &chain = all_.front();
    RunFinding finding{"fusable", "fuse", call(chain, first).site, {}, std::ssize(all_)};
    Strings names;
    for (size_t place = first; place < end; ++place) {
      names.push_back("`" + name_of(study_.run.site_of(call(chain, place)).symbol) + "`");
      if (place > first) finding.other_sites.push_back(call(chain, place).site);
    }
    const LaunchAccess &handed = *handed_on(call(chain, first), call(chain, first + 1));
    const std::string last = names.back();
    finding.message = fmt::format(
        "{} and {} run in a row with the same threads, {}, and each thread reads only its own "
        "results: {} gets {} from {} as argument {}",
        join({names.begin(), names.end() - 1}, ", "), last, count_of(all_.size(), "time"), names[1],
        bytes_text(handed.range.end - handed.range.begin), names[0], handed.parameter + 1);
    finding.help = "fuse them into one kernel that keeps those values in registers, and stores "
                   "only what is read later";
    finding.saving_ns = attempt(first, end);
    study_.add(finding);
  }

  RunStudy &study_;
  const std::vector<Calls> &all_;
};

} // namespace

void find_fusable_kernels(RunStudy &study) {
  for (const auto &[sites, chains] : neighbours_by_sites(study)) {
    Calls calls;
    for (const Calls &chain : chains) append(calls, chain);
    if (study.costs.may_matter(calls)) Chain(study, chains).examine();
  }
}

} // namespace spillway
