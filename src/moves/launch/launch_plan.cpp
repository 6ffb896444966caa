#include "moves/launch/launch_plan.h"

#include <bit>
#include <numeric>

namespace spillway {

bool Fact::holds_for(const KnownLaunch &launch) const {
  const auto known = launch.integers.find(input);
  if (known == launch.integers.end()) return false;
  const int64_t given = known->second;
  return kind == equals        ? given == value
         : kind == multiple_of ? given % value == 0
                               : given >= 0 && given < value;
}

int Coarsening::count() const {
  int product = 1;
  for (const Axis &one : axes) product *= one.count;
  return product;
}

const Coarsening::Axis *Coarsening::axis(int dimension) const {
  const auto found = std::ranges::find(axes, dimension, &Axis::dimension);
  return found == axes.end() ? nullptr : &*found;
}

bool are_apart(const ApartGroup &pointers, const KnownLaunch &launch) {
  std::set<int> seen;
  return std::ranges::all_of(pointers, [&](const PointerInput &pointer) {
    const auto known = launch.allocations.find({pointer.position, pointer.offset});
    return known == launch.allocations.end() || seen.insert(known->second).second;
  });
}

bool Guard::holds_for(const KnownLaunch &launch) const {
  return std::ranges::all_of(tests, [&](const Formula &test) { return test.holds_for(launch); }) &&
         std::ranges::all_of(apart_groups, [&](auto &group) { return are_apart(group, launch); }) &&
         std::ranges::all_of(facts, [&](const Fact &fact) { return fact.holds_for(launch); }) &&
         std::ranges::includes(launch.aligned, aligned) && (!apart || launch.buffers_apart) &&
         volume(launch.geometry.grid) >= least_blocks &&
         volume(launch.geometry.block) <= most_threads.value_or(max_block_threads) &&
         std::ranges::all_of(sizes, [&](const auto &size) {
           return launch.steady_sizes.contains(size.first) &&
                  size.first.in(launch.geometry) == size.second;
         });
}

int64_t Regrouping::grid_multiple(int d) const {
  return has_surplus.at(d) ? 1 : covers.at(d) / std::gcd(covers.at(d), from.at(d));
}

// The proof that a kernel cannot tell the blocks apart holds below 2^31 threads.
std::optional<int64_t> Regrouping::grid_limit(int d) const {
  if (d == 0 && covers[0] != from[0])
    return (int64_t{1} << 31) / std::bit_ceil<uint64_t>(std::max(from[0], covers[0]));
  if (covers.at(d) < from.at(d)) return (largest_grid_y * covers.at(d) / from.at(d)) + 1;
  if (covers.at(d) > from.at(d)) return largest_grid_y + 1; // a launch past it must still fail
  return std::nullopt;
}

bool Regrouping::takes(const Geometry &geometry) const {
  for (int d = 0; d < 3; ++d)
    if (geometry.grid.at(d) % grid_multiple(d) != 0 ||
        geometry.grid.at(d) >= grid_limit(d).value_or(INT64_MAX))
      return false;
  return geometry.block == from;
}

Geometry Regrouping::applied_to(const Geometry &geometry) const {
  Geometry result{.block = block};
  for (int d = 0; d < 3; ++d)
    result.grid.at(d) = (geometry.threads(d) + covers.at(d) - 1) / covers.at(d);
  return result;
}

Geometry Relaunch::geometry_for(const KnownLaunch &launch) const {
  Geometry geometry;
  for (int d = 0; d < 3; ++d) {
    geometry.grid.at(d) = shape.grid.at(d).value_in(launch).value_or(0);
    geometry.block.at(d) = shape.block.at(d).value_in(launch).value_or(0);
  }
  return geometry;
}

std::vector<std::vector<uint32_t>> Relaunch::arguments_for(const KnownLaunch &launch) const {
  std::vector<std::vector<uint32_t>> all;
  for (const KernelParameter &parameter : parameters) {
    std::vector<uint32_t> &words = all.emplace_back();
    for (const Formula &word : parameter.words)
      words.push_back(static_cast<uint32_t>(word.value_in(launch).value_or(0)));
  }
  return all;
}

bool LaunchPlan::takes(const KnownLaunch &launch) const {
  return form == guard_at_launch ? guard.holds_for(launch)
                                 : !regrouping || regrouping->takes(launch.geometry);
}

Geometry LaunchPlan::geometry_for(const KnownLaunch &launch) const {
  return relaunch     ? relaunch->geometry_for(launch)
         : regrouping ? regrouping->applied_to(launch.geometry)
                      : launch.geometry;
}

Version LaunchPlan::version_for(const KnownLaunch &launch) const {
  if (special.empty() || !takes(launch)) return Version::general;
  return !pins || pins->holds_for(launch) ? Version::special : Version::unpinned;
}

} // namespace spillway
