// Findings from counts, which also reach the indices that depend on data, and from faults.
#include "checks/check.h"
#include "machine/symbol.h"
#include "profile/profile.h"

#include <llvm/Support/MathExtras.h>

namespace spillway {
namespace {

const char *name_of(const IrStep &access) {
  return access.atomic ? "atomic" : access.writes ? "store" : "load";
}

std::string text_of(const Dim3 &index) {
  return fmt::format("({}, {}, {})", index[0], index[1], index[2]);
}

/// A variable of a function has that function's name before its own.
std::string name_of_area(const std::string &symbol) {
  if (symbol.starts_with("__local_depot")) return "its stack";
  if (symbol.find(' ') != std::string::npos) return symbol;
  const std::string whole = signature_of(symbol);
  return "`" + whole.substr(whole.find_last_of(":.") + 1) + "`";
}

class Finder {
public:
  Finder(const Profile &profile, const Simulation &counted, SourceFiles &files)
      : profile_(profile), counted_(counted), files_(files), words_(words_for(profile.target)) {}

  Findings run() {
    for (const Fault &fault : counted_.faults) add_fault(fault);
    // The copies of an unrolled access count as one.
    std::map<std::pair<Location, std::string>, Tally> accesses;
    for (size_t i = 0; i < counted_.steps.size(); ++i)
      if (const IrStep &step = counted_.steps[i]; step.work == Work::memory)
        accesses[{place_of(i), name_of(step)}].add(step, counted_.counts[i]);
    for (const auto &[key, tally] : accesses) add_access(key.first, key.second, tally);
    for (const ProfiledLine &line : profile_.lines) add_branch(line);
    return tidied(std::move(all_), files_);
  }

private:
  Location place_of(int step) const {
    return innermost_line(files_.users(counted_.steps[step].locations));
  }

  /// For so many needless turns of the memory system, each taken as one more instruction.
  double share_of(uint64_t turns) const {
    return static_cast<double>(turns) /
           std::max<uint64_t>(1, turns + profile_.total.instructions());
  }

  void add_access(const Location &place, const std::string &kind, const Tally &tally) {
    if (const double ways = tally.conflict_ways().value_or(1); ways >= 2)
      all_.push_back({ways > 2 ? Finding::warning : Finding::note, place,
                      fmt::format("the {} has {:.3g}-way bank conflicts, on average", kind, ways),
                      fmt::format("{} turns where {} would do", tally.turns, tally.fewest_turns),
                      "pad each row by one element, or give neighbouring lanes neighbouring words",
                      share_of(tally.turns - tally.fewest_turns), "bank-conflict"});
    const uint64_t fewest =
        std::max(tally.requests, tally.requested_bytes / profile_.rules.sector_bytes);
    if (tally.sectors_per_request() >= 8 && tally.sectors >= 4 * fewest)
      all_.push_back(
          {Finding::warning, place,
           fmt::format("the {} touches {:.3g} sectors a {}", kind, *tally.sectors_per_request(),
                       words_.wave),
           fmt::format("{} sectors where {} would do", tally.sectors, fewest),
           "give neighbouring lanes neighbouring elements, or stage a tile through shared memory",
           share_of(tally.sectors - fewest), "uncoalesced"});
  }

  void add_branch(const ProfiledLine &line) {
    const Tally &total = profile_.total;
    const int64_t threads = volume(profile_.geometry.block);
    const int wave = profile_.rules.wave_size;
    // Lanes that the block does not have are not a branch's doing.
    const double present = static_cast<double>(threads) / llvm::alignTo(threads, wave);
    const double working = total.lane_utilization(wave) / present;
    if (working < 0.8 && 4 * line.tally.divergent > total.divergent)
      all_.push_back({Finding::note, line.place,
                      fmt::format("this branch parts a {} {}", words_.wave,
                                  count_of(line.tally.divergent, "time")),
                      fmt::format("over the kernel, {:.0f}% of the lanes work", 100 * working),
                      line.tally.machine_divergent == 0
                          ? "give neighbouring lanes the same path; the compiler has already made "
                            "predicates of it"
                          : "give neighbouring lanes the same path, or let `tune` try selects",
                      (1 - working) * line.tally.divergent / total.divergent, "divergent-branch"});
  }

  void add_fault(const Fault &fault) {
    const std::string who =
        fmt::format("thread {} of block {}", text_of(fault.by.thread), text_of(fault.by.group));
    const char *access = name_of(counted_.steps[fault.step]);
    const int other_line = fault.other_step < 0 ? 0 : place_of(fault.other_step).line;
    const auto add = [&](const char *check, const std::string &message, const char *cost,
                         const char *help) {
      all_.push_back({Finding::error, place_of(fault.step), message, cost, help, 1, check});
    };
    switch (fault.kind) {
    case Fault::missed_barrier:
      return add("divergent-barrier",
                 fmt::format("{} misses this barrier: it {}", who,
                             fault.other_step < 0
                                 ? "has ended"
                                 : fmt::format("waits at the one on line {}", other_line)),
                 "undefined; the block can hang, or read memory too early",
                 "let every thread reach the barrier, and guard the work around it");
    case Fault::race:
      return add(
          "shared-race",
          fmt::format("the {} by {} races with the {} by thread {} on line {}, at byte {} of {}",
                      access, who, name_of(counted_.steps[fault.other_step]),
                      text_of(fault.other_thread), other_line, fault.offset,
                      name_of_area(fault.area)),
          "the result depends on which comes first", "put a barrier between them");
    case Fault::out_of_bounds:
      return add("out-of-bounds",
                 fmt::format("the {} by {} is {}", access, who,
                             fault.area.empty()
                                 ? "outside every buffer"
                                 : fmt::format("at byte {} of {}, which has {}", fault.offset,
                                               name_of_area(fault.area), fault.area_bytes)),
                 "undefined; here it reads zeros and writes nothing, so later counts may be off",
                 "check the index against the size, or pass a larger buffer");
    case Fault::trap:
      return add("trap", who + " traps here, or fails an assertion", "a GPU would end the launch",
                 "check the launch's arguments and data");
    }
  }

  const Profile &profile_;
  const Simulation &counted_;
  SourceFiles &files_;
  Words words_;
  Findings all_;
};

} // namespace

std::vector<Finding> findings_from(const Profile &profile, const Simulation &counted,
                                   SourceFiles &files) {
  return Finder(profile, counted, files).run();
}

} // namespace spillway
