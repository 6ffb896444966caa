#include "profile/simulator.h"

#include "cpu/group.h"
#include "profile/machine_weights.h"
#include "profile/races.h"
#include "profile/wave_operations.h"
#include "support/clock.h"
#include "support/error.h"
#include "support/interrupt.h"
#include "support/parallel.h"

#include <atomic>
#include <mutex>

namespace spillway {
namespace {

using cpu::LaneMask;
using cpu::Party;

/// What all cores share.
struct Run {
  const std::vector<IrStep> &steps;
  const std::vector<Meeting> &meetings;
  const cpu::CompiledCode &code;
  const Geometry &geometry;
  AddressMap &memory;
  const MemoryRules &rules;
  double most_seconds;
  Stopwatch watch;
};

Dim3 position_in(const Dim3 &size, int64_t number) {
  return {number % size[0], number / size[0] % size[1], number / size[0] / size[1]};
}

/// One core's groups.
class Worker final : public cpu::Host {
public:
  explicit Worker(const Run &run)
      : counts(run.steps.size()), run_(run), wave_size_(run.rules.wave_size),
        group_(run.code, run.geometry.block, wave_size_, *this), shared_(run.memory.shared_bytes),
        stack_stride_(llvm::alignTo(run.memory.stack_bytes, 16)),
        stacks_(group_.threads() * stack_stride_),
        races_(run.steps, shared_, group_.threads(), wave_size_), accesses_(run.steps.size()),
        by_segment_(run.code.segments.size()), clocks_(group_.threads()) {}

  void run_group(int64_t number) {
    at_ = position_in(run_.geometry.grid, number);
    std::ranges::fill(shared_, 0);
    group_.run({static_cast<uint32_t>(at_[0]), static_cast<uint32_t>(at_[1]),
                static_cast<uint32_t>(at_[2])});
    races_.barrier();
    for (const auto &[steps, race] : std::exchange(races_.races, {})) note_race(race);
  }

  void finish() {
    for (size_t i = 0; i < by_segment_.size(); ++i) {
      const std::vector<int> &marks = run_.code.segments[i].marks;
      for (const int step : marks) counts[step] += {by_segment_[i].waves, by_segment_[i].lanes};
      if (!marks.empty() && run_.steps[marks.back()].work == Work::branch)
        counts[marks.back()].divergent += by_segment_[i].divergent;
    }
  }

  char *translate(const cpu::Thread &thread, int step, uint64_t address, uint64_t bytes) {
    Access &access = accesses_[step];
    if (access.area == nullptr || !access.area->holds(address, bytes)) {
      access.area = run_.memory.nearest(address);
      if (access.area == nullptr || !access.area->holds(address, bytes))
        return stray(thread, step, address, bytes);
    }
    Area &area = *access.area;
    const uint64_t offset = address - area.address;
    if (area.space == Space::stack)
      return &stacks_[(thread.number * stack_stride_) + area.place + offset];
    note_address(thread, step, address, area.space);
    if (area.space != Space::shared) return &area.contents[offset];
    races_.touch(thread.number, step, area.place + offset, bytes);
    return &shared_[area.place + offset];
  }

  std::vector<Counts> counts;
  AtomicHeat atomics;
  std::map<std::pair<Fault::Kind, int>, Fault> faults;

private:
  /// What the lanes of the running wave asked of one step.
  struct Access {
    Area *area = nullptr; ///< the last that it reached
    LaneMask shared = 0;
    LaneMask global = 0;
    std::vector<uint64_t> addresses;
  };

  void note_address(const cpu::Thread &thread, int step, uint64_t address, Space space) {
    const IrStep &written = run_.steps[step];
    if (written.work != Work::memory) return;
    Access &access = accesses_[step];
    if ((access.shared | access.global) == 0) {
      access.addresses.resize(wave_size_);
      touched_.push_back(step);
    }
    access.addresses[thread.lane] = address;
    (space == Space::shared ? access.shared : access.global) |= LaneMask{1} << thread.lane;
  }

  void note(Fault fault, int thread) {
    fault.by = {at_, position_in(run_.geometry.block, thread)};
    faults.try_emplace({fault.kind, fault.step}, std::move(fault));
  }

  static void blame(Fault &fault, const Area &area, uint64_t address) {
    fault.area = area.name;
    fault.offset = static_cast<int64_t>(address - area.address);
    fault.area_bytes = area.size;
  }

  void note_race(const RaceDetector::Race &race) {
    Fault fault{.kind = Fault::race,
                .step = race.later.step,
                .other_step = race.earlier.step,
                .other_thread = position_in(run_.geometry.block, race.earlier.thread)};
    for (const Area &area : run_.memory.areas)
      if (area.space == Space::shared && race.place - area.place < area.size)
        blame(fault, area, area.address + race.place - area.place);
    note(fault, race.later.thread);
  }

  /// It reads zeros, and its writes are lost.
  char *stray(const cpu::Thread &thread, int step, uint64_t address, uint64_t bytes) {
    Fault fault{.kind = Fault::out_of_bounds, .step = step};
    if (const Area *near = accesses_[step].area) blame(fault, *near, address);
    note(fault, thread.number);
    std::vector<char> &spare = spare_[run_.steps[step].writes ? 1 : 0];
    spare.assign(bytes, 0);
    return spare.data();
  }

  void count_beyond_block(int number, const uint64_t *addresses, LaneMask lanes) {
    const IrStep &step = run_.steps[number];
    if (step.space == Space::constant)
      return run_.rules.count_constant(addresses, lanes, counts[number]);
    run_.rules.count_global(step, addresses, lanes, counts[number]);
    if (step.atomic) atomics.add(addresses, lanes);
  }

  void ran(const Party &party, LaneMask taken) override {
    Counts &own = by_segment_[party.segment];
    ++own.waves;
    own.lanes += std::popcount(party.lanes);
    own.divergent += taken != 0 && taken != party.lanes ? 1 : 0;
    clocks_[party.wave] += run_.code.segments[party.segment].marks.size();
    for (const int step : touched_) {
      Access &access = accesses_[step];
      if (const LaneMask lanes = std::exchange(access.shared, 0))
        run_.rules.count_shared(run_.steps[step], access.addresses.data(), lanes, counts[step]);
      if (const LaneMask lanes = std::exchange(access.global, 0))
        count_beyond_block(step, access.addresses.data(), lanes);
    }
    touched_.clear();
    if (++segments_run_ % 4096 != 0) return;
    check_interrupt();
    if (run_.watch.seconds() > run_.most_seconds)
      throw Refusal("it had not ended after {:g} s on the CPU; it may hang, or need a smaller "
                    "launch or a longer --time-limit",
                    run_.most_seconds);
  }

  template <typename Visit> void each_thread(const Party &party, Visit visit) {
    each_lane(party.lanes,
              [&](int lane) { visit(group_.thread((party.wave * wave_size_) + lane)); });
  }

  bool meet(int number, const Party &party) override {
    const Meeting &meeting = run_.meetings[number];
    switch (meeting.kind) {
    case Meeting::barrier: return true;
    case Meeting::order: break;
    case Meeting::wave_barrier: races_.wave_barrier(party.wave); break;
    case Meeting::unsupported: throw NotSimulated{meeting.how, run_.steps[meeting.step].locations};
    case Meeting::trap:
      each_thread(party, [&](cpu::Thread &one) { note({Fault::trap, meeting.step}, one.number); });
      break;
    case Meeting::clock:
      each_thread(party, [&](cpu::Thread &one) { one.results[0] = clocks_[party.wave]; });
      break;
    default:
      std::array<std::array<cpu::Thread *, 32>, 2> halves{};
      each_thread(party, [&](cpu::Thread &one) { halves[one.lane / 32][one.lane % 32] = &one; });
      for (const auto &half : halves) cooperate(meeting, half);
      // Code counts on these to order a warp's accesses, as they do.
      if (meeting.kind != Meeting::active_mask) races_.wave_barrier(party.wave);
    }
    return false;
  }

  const Meeting &meeting_of(const Party &party) const {
    return run_.meetings[run_.code.segments[party.segment].meeting];
  }

  /// The compiler may have made several copies of one barrier of the source.
  void check_barrier(std::span<const Party> waiting) {
    const int step = meeting_of(waiting[0]).step;
    std::vector<int> steps(group_.threads(), -1);
    for (const Party &party : waiting)
      each_thread(party, [&](cpu::Thread &one) { steps[one.number] = meeting_of(party).step; });
    for (int i = 0; i < group_.threads(); ++i)
      if (steps[i] != step &&
          (steps[i] < 0 || run_.steps[steps[i]].locations != run_.steps[step].locations))
        return note({.kind = Fault::missed_barrier, .step = step, .other_step = steps[i]}, i);
  }

  void release(std::span<const Party> waiting) override {
    races_.barrier();
    check_barrier(waiting);
    const std::string &how = meeting_of(waiting[0]).how;
    if (how.empty()) return;
    uint64_t all = 0;
    uint64_t ayes = 0;
    for (const Party &party : waiting)
      each_thread(party, [&](cpu::Thread &one) { ++all, ayes += one.operands[0]; });
    const bool holds = how == "all" ? ayes == all : ayes > 0;
    for (const Party &party : waiting)
      each_thread(party, [&](cpu::Thread &one) { one.results[0] = how == "popc" ? ayes : holds; });
  }

  const Run &run_;
  int wave_size_;
  cpu::Group group_;
  Dim3 at_{};
  std::vector<char> shared_;
  size_t stack_stride_;
  std::vector<char> stacks_;
  std::array<std::vector<char>, 2> spare_;
  RaceDetector races_;
  std::vector<Access> accesses_;
  std::vector<int> touched_;
  std::vector<Counts> by_segment_;
  std::vector<uint64_t> clocks_; ///< of each wave: the steps that it has run
  uint64_t segments_run_ = 0;
};

Simulation run_groups(const Run &run, int64_t most_groups) {
  const int64_t all = volume(run.geometry.grid);
  Simulation result{
      run.steps, std::vector<Counts>(run.steps.size()), {}, std::min(all, most_groups)};
  std::atomic<int64_t> next = 0;
  std::mutex merging;
  std::map<std::pair<Fault::Kind, int>, Fault> faults;
  parallel_for(std::min<int64_t>(core_count(), result.groups), [&](size_t) {
    Worker worker(run);
    try {
      for (int64_t i = next++; i < result.groups; i = next++)
        worker.run_group(i * (all / result.groups));
    } catch (...) {
      next = result.groups;
      throw;
    }
    worker.finish();
    const std::scoped_lock lock(merging);
    for (size_t i = 0; i < run.steps.size(); ++i) result.counts[i] += worker.counts[i];
    for (auto [all_turns, own] : llvm::zip(result.atomics.turns, worker.atomics.turns))
      all_turns += own;
    const auto order = [](const Fault &one) {
      return std::tuple(one.by.group[2], one.by.group[1], one.by);
    };
    for (const auto &[key, fault] : worker.faults)
      if (!faults.contains(key) || order(fault) < order(faults[key])) faults[key] = fault;
  });
  for (const auto &[key, fault] : faults) result.faults.push_back(fault);
  return result;
}

} // namespace

char *translate_access(void *thread, int step, uint64_t address, uint64_t bytes) {
  const auto &own = *static_cast<const cpu::Thread *>(thread);
  return static_cast<Worker *>(static_cast<cpu::Host *>(own.host))
      ->translate(own, step, address, bytes);
}

Simulation simulate(const std::string &ir, Vendor compiled_for, const std::string &symbol,
                    const Launch &launch, AddressMap &memory, const MemoryRules &rules,
                    const SimulationLimits &limits, const Code &assembled) {
  PortableKernel kernel =
      compiled_for == Vendor::nvidia
          ? portable_from_ptx(with_accesses_as_assembled({ir, symbol}, assembled), launch, memory)
          : portable_from_amd_ir(ir, symbol, launch, memory);
  const cpu::CompiledCode code(std::move(kernel.context), std::move(kernel.module), *kernel.code);
  return run_groups(
      {kernel.steps, kernel.meetings, code, launch.geometry, memory, rules, limits.seconds},
      limits.groups);
}

} // namespace spillway
