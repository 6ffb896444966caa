// The same threads in blocks of another shape.
#include "moves/guard.h"

#include <fmt/format.h>

namespace spillway {
namespace {

constexpr int64_t largest_grid_y = 65535;

constexpr std::array lines{128, 256, 512, 1024, 64, 32};
/// The narrow ones lay a warp along y, for kernels in which y is the index that runs through
/// memory.
constexpr std::array planes{std::pair{32, 4},  std::pair{32, 8},  std::pair{4, 32},
                            std::pair{32, 16}, std::pair{64, 4},  std::pair{128, 1},
                            std::pair{128, 2}, std::pair{256, 1}, std::pair{16, 16},
                            std::pair{8, 16},  std::pair{1, 128}, std::pair{32, 1}};

std::vector<Dim3> shapes_for(const Subject &subject) {
  const Geometry &old = subject.main_launch().geometry;
  std::vector<Dim3> shapes;
  if (rank_of(old.block) == 1)
    for (int64_t x : lines) shapes.push_back({x, 1, 1});
  else
    for (const auto &[x, y] : planes) shapes.push_back({x, y, old.block[2]});
  // Small blocks spread a small grid over more of the device.
  if (volume(old.grid) < subject.multiprocessors) std::ranges::stable_sort(shapes, {}, volume);
  return shapes;
}

struct Fit {
  bool proven = true;
  bool divides = true;
  bool launchable = true;
};

/// A larger block needs bounds that make room for it in every build.
bool may_grow_to(const Subject &subject, int64_t threads) {
  if (!subject.owns_launches || threads <= volume(subject.main_launch().geometry.block))
    return true;
  const std::optional<OwnBound> &own = subject.source.bound;
  if (subject.has_hidden_bounds()) return false;
  if (own && own->threads()) return is_literal(*own->threads());
  return !own || threads <= always_launchable;
}

Fit fit_of(const Subject &subject, const Dim3 &block) {
  const Geometry &old = subject.main_launch().geometry;
  const Geometry next = regrouped(old, block);
  Fit fit{.launchable = volume(block) <= subject.baseline.max_threads.value_or(max_block_threads) &&
                        may_grow_to(subject, volume(block)) && next.grid[0] <= INT32_MAX &&
                        next.grid[1] <= largest_grid_y};
  for (int d = 0; d < 3; ++d) {
    if (block[d] == old.block[d]) continue;
    const bool divides = next.threads(d) == old.threads(d);
    // Threads past the old end return at once, but a kernel that reads its grid would count them.
    const bool reads_grid =
        contains(subject.dependence.sizes_read, LaunchSize{LaunchSize::grid, d}) ||
        subject.reach.reads_grid[d];
    fit.proven &= subject.dependence.regroupable[d] && subject.reach.regroupable[d] &&
                  next.threads(d) <= INT32_MAX && (divides || !reads_grid);
    fit.divides &= divides;
  }
  return fit;
}

} // namespace

std::optional<Move> block_move(const Subject &subject, const Dim3 &block) {
  if (!subject.main_launch().geometry_is_steady() || subject.dependence.cooperates ||
      subject.baseline.required_block || block == subject.main_launch().geometry.block)
    return std::nullopt;
  const Fit fit = fit_of(subject, block);
  const bool by_host = !subject.owns_launches;
  if (!fit.launchable || (!fit.divides && (by_host || !fit.proven))) return std::nullopt;
  Move move{.kind = "block-size",
            .slot = "block",
            .description = "blocks of " + describe(block),
            .place = subject.source.name,
            .apply = [block, by_host](Rewrite &rewrite) {
              rewrite.block = block;
              rewrite.host_sets_block = by_host;
            }};
  const std::string doubt = "the kernel is not shown to give the same results for every input then";
  if (by_host) {
    move.move_class = MoveClass::advice;
    move.condition = fmt::format("launch the same threads in blocks of {}{}", describe(block),
                                 fit.proven ? "" : "; " + doubt);
  } else if (!fit.proven) {
    move.move_class = MoveClass::assumed;
    move.condition = fmt::format("its blocks become {}, and {}", describe(block), doubt);
  }
  return move;
}

Geometry regrouped(const Geometry &geometry, const Dim3 &block) {
  Geometry result{.block = block};
  for (int d = 0; d < 3; ++d) result.grid[d] = (geometry.threads(d) + block[d] - 1) / block[d];
  return result;
}

std::vector<Plan> propose_block_sizes(const Subject &subject) {
  if (subject.launches.empty()) return {};
  std::vector<Plan> plans;
  for (const Dim3 &block : shapes_for(subject))
    if (const auto move = block_move(subject, block)) plans.push_back({*move});
  return plans;
}

} // namespace spillway
