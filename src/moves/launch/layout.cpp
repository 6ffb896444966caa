#include "moves/launch/layout.h"

#include <numeric>

namespace spillway {
namespace {

LaunchShape regrouped(LaunchShape shape, const Regrouping &regrouping,
                      std::vector<Formula> &tests) {
  for (int d = 0; d < 3; ++d) {
    Formula &grid = shape.grid.at(d);
    if (const int64_t multiple = regrouping.grid_multiple(d); multiple > 1)
      tests.push_back(is_equal(Formula::operation("%", grid, multiple), 0));
    if (const auto limit = regrouping.grid_limit(d)) tests.push_back(is_below(grid, *limit));
    const int64_t common = std::gcd(regrouping.from.at(d), regrouping.covers.at(d));
    const int64_t over = regrouping.covers.at(d) / common;
    grid = grid * (regrouping.from.at(d) / common);
    grid = regrouping.has_surplus.at(d) ? grid.rounded_up_over(over) : grid / over;
    shape.block.at(d) = regrouping.block.at(d);
  }
  return shape;
}

} // namespace

Layout::Layout(const LaunchRequest &request, const std::optional<Regrouping> &regrouping,
               const Geometry &recorded, const std::optional<Dim3> &fixed_block) {
  for (int d = 0; d < 3; ++d) {
    given.grid.at(d) = Formula::grid(d);
    given.block.at(d) = fixed_block ? Formula(fixed_block->at(d)) : Formula::block(d);
  }
  resized = given;
  if (request.grid) resized.grid[0] = *request.grid;
  seen = regrouping ? regrouped(resized, *regrouping, tests) : resized;
  launched = mapped = request.map ? request.map->launch(seen, tests) : seen;
  if (request.most_blocks == 0) return;
  Formula most = request.most_blocks;
  if (rank_of(recorded.grid) > 1) most = (most / ((mapped.grid[1] * mapped.grid[2]) + 1)) + 1;
  launched.grid[0] = Formula::operation("min", mapped.grid[0], most);
}

} // namespace spillway
