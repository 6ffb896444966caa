// Each resource of an SM is charged the cycles that the counts need of it. On a GPU the busiest is
// the limit if it is busy for half of the time; a simulation can only say which is the busiest.
#include "profile/profile.h"

#include <fmt/format.h>

namespace spillway {
namespace {

constexpr double issue_width = 4;
constexpr double sectors_a_cycle = 4;
constexpr double busy_enough = 0.5;
constexpr double most_of_it = 0.5;
constexpr double full_lanes = 0.9;

// In cycles. On an H200 they account for half or more of the times in tests/data/profile/limits.cu.
constexpr double cycles_a_constant = 2;
constexpr double cycles_a_global_atomic =
    2.5; ///< at one sector, while all SMs wait; 1.2 to 3.5 were seen
constexpr double cycles_a_retry = 8;

/// A simulation has no device, and takes this many SMs where it needs their number.
constexpr int usual_units = 128;
constexpr int threads_to_fill_a_unit = 512;
constexpr double long_serial_work = 2000; ///< instructions of one wave

constexpr std::array names{"issuing instructions",
                           "arithmetic in doubles",
                           "shared memory",
                           "the sectors of global accesses",
                           "memory bandwidth",
                           "atomics that contend for the same addresses",
                           "reads of constant memory, which serves a warp one address at a time"};

class Diagnoser {
public:
  explicit Diagnoser(const Profile &profile) : profile_(profile), measured_(profile.measured) {}

  Diagnosis run() {
    for (const auto limit : {Diagnosis::doubles, Diagnosis::shared_memory, Diagnosis::sectors,
                             Diagnosis::bandwidth, Diagnosis::constant_memory, Diagnosis::atomics})
      if (demand(limit) > demand(result_.limit)) result_.limit = limit;
    result_.text = opening();
    if (result_.limit != Diagnosis::launch && cost(profile_.total) > 0) name_places();
    return std::move(result_);
  }

private:
  double cycles_a_double() const {
    if (!measured_) return 0.5;
    const DeviceCeilings &most = measured_->ceilings;
    return 2 * profile_.rules.wave_size * most.units * most.cycles_per_us /
           most.double_flops_per_us;
  }

  double cycles(Diagnosis::Limit limit, const Tally &tally) const {
    if (limit == Diagnosis::instructions) return tally.slots / issue_width;
    if (limit == Diagnosis::doubles) return tally.double_slots * cycles_a_double();
    if (limit == Diagnosis::constant_memory) return tally.constant_turns * cycles_a_constant;
    if (limit == Diagnosis::atomics)
      return tally.atomic_turns + (tally.retried_turns * cycles_a_retry) +
             (hottest_sector_cycles() * tally.global_atomics /
              std::max<double>(1, profile_.total.global_atomics));
    return limit == Diagnosis::shared_memory ? tally.turns - tally.atomic_turns
                                             : tally.sectors / sectors_a_cycle;
  }

  int units() const { return measured_ ? measured_->ceilings.units : usual_units; }

  /// More than the launch took shows that ptxas has added up each warp's lanes first.
  double hottest_sector_cycles() const {
    const double all = profile_.hottest_sector * cycles_a_global_atomic *
                       std::min<double>(units(), volume(profile_.geometry.grid));
    const double lanes_alike =
        profile_.hottest_sector / std::max<double>(1, profile_.total.global_atomic_requests);
    return measured_ && all > 2 * measured_->cycles() ? all / std::max(1.0, lanes_alike) : all;
  }

  std::optional<std::string> small_grid() const {
    const Geometry &sizes = profile_.geometry;
    const double waves =
        volume(sizes.grid) * llvm::divideCeil(volume(sizes.block), profile_.rules.wave_size);
    const bool is_small =
        measured_
            ? volume(sizes.grid) < units() || sizes.all_threads() < threads_to_fill_a_unit * units()
            : sizes.all_threads() < threads_to_fill_a_unit * units() / 8.0 &&
                  profile_.total.slots / profile_.counted_share / waves > long_serial_work;
    if (!is_small) return std::nullopt;
    return fmt::format("a grid that is too small: {} of {} threads, for {}",
                       count_of(volume(sizes.grid), "block"), volume(sizes.block),
                       measured_ ? fmt::format("{} SMs", units())
                                 : "a GPU that has room for 100,000");
  }

  double demand(Diagnosis::Limit limit) const {
    if (limit != Diagnosis::bandwidth) return cycles(limit, profile_.total);
    if (!measured_) return 0;
    const DeviceCeilings &most = measured_->ceilings;
    return profile_.bytes_moved() / most.bytes_per_us * most.cycles_per_us * most.units;
  }

  /// A wait is as long for a narrow request as for a wide one.
  double cost(const Tally &tally) const {
    return result_.limit >= Diagnosis::latency ? tally.slots + (100.0 * tally.requests)
                                               : cycles(result_.limit, tally);
  }

  double share(const Tally &tally) const { return cost(tally) / cost(profile_.total); }

  std::string simulated_opening() {
    const char *name = names.at(result_.limit);
    const auto grid = result_.limit == Diagnosis::atomics ? std::nullopt : small_grid();
    if (grid) result_.limit = Diagnosis::grid;
    return fmt::format("By the counts, {}the heaviest load is on {}; bandwidth and latency are not "
                       "simulated.",
                       grid ? fmt::format("it has {}. Beside that, ", *grid) : "", name);
  }

  std::string opening() {
    constexpr double hardly_longer = 1.5;
    if (!measured_) return simulated_opening();
    const char *name = names.at(result_.limit);
    const double busy = demand(result_.limit) / measured_->cycles();
    if (busy >= busy_enough)
      return fmt::format("It is limited by {}, at about {:.0f}% of what the device can do.", name,
                         100 * std::min(busy, 1.0));
    if (measured_->microseconds < hardly_longer * measured_->rates.launch_us) {
      result_.limit = Diagnosis::launch;
      return "It takes hardly longer than an empty launch, so only fewer launches can help.";
    }
    const auto grid = small_grid();
    result_.limit = grid ? Diagnosis::grid : Diagnosis::latency;
    return fmt::format(
        "It is limited by {}. The heaviest load, on {}, is about {:.0f}% of what the "
        "device can do.",
        grid.value_or("waiting"), name, 100 * busy);
  }

  static std::string text_of(const Location &place) {
    return fmt::format("{}:{}", display_path(place.file), place.line);
  }

  void name_loop(const ProfiledLoop &loop) {
    result_.lines.push_back(loop.place);
    result_.text += fmt::format(" The loop at {} has {:.0f}% of that load.", text_of(loop.place),
                                100 * share(loop.tally));
    const double lanes = loop.tally.lane_utilization(profile_.rules.wave_size);
    if (loop.branches.empty() ||
        (lanes >= full_lanes && 20 * loop.tally.divergent < loop.tally.executions))
      return;
    Strings branches;
    for (const Location &branch : loop.branches) {
      if (branch != loop.place) result_.lines.push_back(branch);
      branches.push_back(branch.file == loop.place.file ? std::to_string(branch.line)
                                                        : text_of(branch));
    }
    result_.text +=
        fmt::format(" Its branches at line{} {} diverge, and {:.0f}% of the lanes work.",
                    branches.size() > 1 ? "s" : "", join(branches, ", "), 100 * lanes);
  }

  void name_lines() {
    std::vector<ProfiledLine> lines = profile_.lines;
    std::ranges::stable_sort(lines, std::greater(),
                             [&](const auto &line) { return cost(line.tally); });
    Strings parts;
    double named = 0;
    for (const ProfiledLine &line : lines) {
      if (named > most_of_it || parts.size() == 3 || cost(line.tally) == 0) continue;
      named += share(line.tally);
      result_.lines.push_back(line.place);
      parts.push_back(fmt::format("{} ({:.0f}%)", text_of(line.place), 100 * share(line.tally)));
    }
    if (!parts.empty())
      result_.text += fmt::format(" That load is heaviest at {}.", join(parts, ", "));
  }

  /// The smallest loop that has most of the load; of equals, the inner.
  void name_places() {
    const ProfiledLoop *smallest = nullptr;
    for (const ProfiledLoop &loop : profile_.loops)
      if (share(loop.tally) > most_of_it &&
          (smallest == nullptr || cost(loop.tally) <= cost(smallest->tally)))
        smallest = &loop;
    smallest != nullptr ? name_loop(*smallest) : name_lines();
  }

  const Profile &profile_;
  const std::optional<Measured> &measured_;
  Diagnosis result_;
};

} // namespace

Diagnosis diagnose(const Profile &profile) { return Diagnoser(profile).run(); }

} // namespace spillway
