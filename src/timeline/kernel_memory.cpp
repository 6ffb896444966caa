#include "timeline/kernel_memory.h"

#include <numeric>

namespace spillway {
namespace {

/// A loop that moves its pointers on has a setup for each trip.
constexpr size_t most_setups = 4096;
constexpr AddressRange everywhere{0, UINT64_MAX};

const std::vector<LaunchAccess> unknown_accesses{{{.reads = true, .writes = true}, everywhere}};

/// One of a thread's six indices.
struct Axis {
  int64_t step = 0;
  int64_t extent = 1;
};

/// Those with more than one value, the largest step first.
std::vector<Axis> axes_of(const Affine &address, const Geometry &geometry) {
  std::vector<Axis> axes;
  for (size_t i = 0; i < address.steps.size(); ++i)
    if (const int64_t extent = i < 3 ? geometry.block.at(i) : geometry.grid.at(i - 3); extent > 1)
      axes.push_back({std::abs(address.steps.at(i)), extent});
  std::ranges::sort(axes, std::greater(), &Axis::step);
  return axes;
}

AddressRange range_of(const ThreadAccess &access, const PointerArgument &pointer,
                      const Geometry &geometry) {
  if (!access.address || access.address->period != 0) return {pointer.begin, pointer.end};
  int64_t first = access.address->constant;
  int64_t last = first;
  for (size_t i = 0; const int64_t step : access.address->steps) {
    (step < 0 ? first : last) +=
        step * ((i < 3 ? geometry.block.at(i) : geometry.grid.at(i - 3)) - 1);
    ++i;
  }
  return {std::max<uint64_t>(first, pointer.begin),
          std::min<uint64_t>(last + access.bytes, pointer.end)};
}

/// Whether two threads have addresses that are more than `least` and less than `most` apart.
bool reaches(std::span<const Axis> axes, int64_t least, int64_t most, bool are_others = false) {
  if (axes.empty()) return are_others && least < 0 && 0 < most;
  const auto [step, extent] = axes.front();
  const int64_t nearest = llvm::divideFloorSigned(least, step);
  return std::ranges::any_of(std::array{nearest, nearest + 1}, [&](int64_t count) {
    count = std::clamp(count, 1 - extent, extent - 1);
    return reaches(axes.subspan(1), least - (count * step), most - (count * step),
                   are_others || count != 0);
  });
}

// The same address in both is one thread's: two threads that wrote it in one launch would race.
Overlap overlap_of(const LaunchAccess &a, const LaunchAccess &b, const Geometry &geometry) {
  if (!a.address || !b.address || a.address->steps != b.address->steps)
    return Overlap::across_threads;
  const std::vector<Axis> axes = axes_of(*a.address, geometry);
  if (axes.empty()) return Overlap::within_threads;
  if (axes.back().step == 0) return Overlap::across_threads;
  const int64_t span = axes.front().step * axes.front().extent;
  const int64_t period = std::gcd(a.address->period, b.address->period);
  if (period % span != 0) return Overlap::across_threads;
  int64_t distance = b.address->constant - a.address->constant;
  if (period != 0) distance %= span;
  if (std::max<int64_t>(a.bytes, distance + b.bytes) - std::min<int64_t>(0, distance) <=
      axes.back().step)
    return Overlap::within_threads;
  // Two arrays in one allocation overlap only in the threads that the last block has to spare.
  if (period == 0 && std::abs(distance) > std::max(span / 2, span - axes.front().step))
    return Overlap::apart;
  return reaches(axes, distance - a.bytes, distance + b.bytes) ? Overlap::across_threads
                                                               : Overlap::within_threads;
}

std::vector<LaunchAccess> read_accesses(const KernelPtx &ptx, const LoggedKernel &kernel,
                                        const LaunchSetup &setup) {
  const auto word_at = [&](size_t parameter, size_t offset,
                           int bytes) -> std::optional<ArgumentWord> {
    if (parameter >= kernel.parameters.size()) return std::nullopt;
    const size_t at = kernel.parameters[parameter][0] + offset;
    if (at >= setup.arguments.size() || setup.arguments.size() - at < static_cast<size_t>(bytes) ||
        setup.varying.find_first_not_of('\0', at) < at + bytes)
      return std::nullopt;
    ArgumentWord word{.is_pointer = bytes == 8 && std::ranges::count(setup.pointers, at,
                                                                     &PointerArgument::offset) > 0};
    std::memcpy(&word.value, &setup.arguments[at], bytes);
    return word;
  };
  std::vector<LaunchAccess> accesses;
  for (const ThreadAccess &one :
       thread_accesses(*ptx.module, ptx.symbol, setup.geometry, word_at)) {
    LaunchAccess &access = accesses.emplace_back(one, everywhere);
    if (one.is_to_variable()) access.range = {one.pointer, one.pointer + 1};
    const auto pointer = std::ranges::find(setup.pointers, one.pointer, &PointerArgument::value);
    if (pointer == setup.pointers.end()) continue;
    access.range = range_of(one, *pointer, setup.geometry);
    for (const auto &[offset, size] : kernel.parameters)
      access.parameter += offset <= pointer->offset ? 1 : 0;
  }
  return accesses;
}

} // namespace

const std::vector<LaunchAccess> &KernelMemory::accesses_of(const Call &launch) {
  if (launch.kind != Call::launch) return unknown_accesses;
  if (const auto known = by_setup_.find(launch.detail); known != by_setup_.end())
    return known->second;
  const LaunchSetup &setup = run_.setup_of(launch);
  if (by_setup_.size() >= most_setups || setup.arguments.empty()) return unknown_accesses;
  const LoggedKernel &kernel = run_.kernels.at(setup.kernel);
  const auto ptx = finder_(kernel);
  return by_setup_[launch.detail] = ptx ? read_accesses(*ptx, kernel, setup) : unknown_accesses;
}

// The address of a `__device__` variable is not known, so a write to one may be to any range
// that is in none of the launch's allocations.
bool KernelMemory::may_write(const Call &launch, const AddressRange &range) {
  return std::ranges::any_of(accesses_of(launch), [&](const LaunchAccess &access) {
    if (!access.writes || !access.is_to_variable())
      return access.writes && access.range.overlaps(range);
    return std::ranges::none_of(run_.setup_of(launch).pointers, [&](const PointerArgument &one) {
      return range.overlaps({one.begin, one.end});
    });
  });
}

Overlap KernelMemory::overlap(const Call &first, const Call &second) {
  const Geometry &geometry = run_.setup_of(first).geometry;
  const bool has_same_threads = geometry == run_.setup_of(second).geometry;
  Overlap worst = Overlap::apart;
  for (const LaunchAccess &a : accesses_of(first))
    for (const LaunchAccess &b : accesses_of(second))
      if ((a.writes || b.writes) && a.range.overlaps(b.range))
        worst = std::max(worst,
                         has_same_threads ? overlap_of(a, b, geometry) : Overlap::across_threads);
  return worst;
}

} // namespace spillway
