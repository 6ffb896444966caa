// The same threads in blocks of another shape, for any grid. The kernel must see only the global
// index, and the total number of threads.
//
//   k<<<grid, 256>>>(v)      becomes      k<<<grid.x * 2, 128>>>(v)
//                            or           k_tuned<<<(grid.x + 1) / 2, 512>>>(grid.x * 256, v)
#include "moves/launch/block_size.h"

#include "moves/launch/guard.h"

namespace spillway {
namespace {

constexpr double price_of_a_grid_test = 0.02;

constexpr std::array lines{128, 256, 512, 1024, 64, 32};
/// The narrow ones lay a warp along y, for kernels in which y is the index that runs through
/// memory.
constexpr std::array planes{std::pair{32, 4},  std::pair{32, 8},  std::pair{4, 32},
                            std::pair{32, 16}, std::pair{64, 4},  std::pair{128, 1},
                            std::pair{128, 2}, std::pair{256, 1}, std::pair{16, 16},
                            std::pair{8, 16},  std::pair{1, 128}, std::pair{32, 1}};

std::vector<Dim3> shapes_for(const Evidence &evidence) {
  const Geometry &old = evidence.main_launch().geometry;
  std::vector<Dim3> shapes;
  if (rank_of(old.block) == 1)
    for (int64_t x : lines) shapes.push_back({x, 1, 1});
  else
    for (const auto &[x, y] : planes) shapes.push_back({x, y, old.block[2]});
  // Small blocks spread a small grid over more of the device.
  if (volume(old.grid) < evidence.multiprocessors) std::ranges::stable_sort(shapes, {}, volume);
  return shapes;
}

/// A larger block needs bounds that make room for it in every build.
bool may_grow_to(const Evidence &evidence, int64_t threads) {
  if (!evidence.owns_launches || threads <= volume(evidence.main_launch().geometry.block))
    return true;
  const std::optional<OwnBound> &own = evidence.source.bound;
  if (evidence.has_hidden_bounds()) return false;
  if (own && own->threads()) return is_literal(*own->threads());
  return !own || threads <= always_launchable;
}

bool is_proven(const Evidence &evidence, const Dim3 &block) {
  for (int d = 0; d < 3; ++d)
    if (block.at(d) != evidence.main_launch().geometry.block.at(d) &&
        !(evidence.dependence.regroupable.at(d) && evidence.reach.regroupable.at(d)))
      return false;
  return true;
}

/// Threads past the old end return at once, but a kernel that reads its grid would count them.
Regrouping regrouping_to(const Evidence &evidence, const Dim3 &block) {
  Regrouping regrouping{evidence.main_launch().geometry.block, block, block};
  for (int d = 0; d < 3; ++d)
    regrouping.has_surplus.at(d) =
        regrouping.from.at(d) % block.at(d) != 0 && evidence.owns_launches &&
        is_proven(evidence, block) && !evidence.reach.reads_grid.at(d) &&
        !contains(evidence.dependence.sizes_read, LaunchSize{LaunchSize::grid, d});
  return regrouping;
}

std::string obstacle(const Evidence &evidence) {
  if (evidence.dependence.cooperates)
    return "its threads may work together: it has shared memory, barriers, warp operations or an "
           "outside call";
  if (evidence.baseline.required_block) return "it requires its block";
  return evidence.main_launch().block_is_steady() ? "" : "its block varies between launches";
}

Proposals propose_block_sizes(const Evidence &evidence) {
  Proposals proposals;
  if (evidence.launches.empty()) return proposals;
  if (const std::string reason = obstacle(evidence); !reason.empty()) throw Refusal("{}", reason);
  for (const Dim3 &block : shapes_for(evidence))
    if (const auto step = block_step(evidence, block)) proposals.add({*step});
  return proposals;
}

void apply(Draft &draft, Steps steps) {
  const std::vector<int64_t> &sizes = steps.back().parameters;
  LaunchRequest &request = draft.request;
  request.block = {sizes.at(0), sizes.at(1), sizes.at(2)};
  request.host_sets_block = !draft.evidence.owns_launches;
  request.has_surplus = regrouping_to(draft.evidence, *request.block).has_surplus;
}

} // namespace

std::optional<Step> block_step(const Evidence &evidence, const Dim3 &block, int elements) {
  const KnownLaunch &launch = evidence.main_launch();
  const Regrouping regrouping = regrouping_to(evidence, block);
  const bool tests_grid =
      regrouping.grid_multiple(0) * regrouping.grid_multiple(1) * regrouping.grid_multiple(2) > 1;
  if (!obstacle(evidence).empty() || block == launch.geometry.block ||
      volume(block) / elements > evidence.baseline.max_threads.value_or(max_block_threads) ||
      !may_grow_to(evidence, volume(block) / elements) || !regrouping.takes(launch.geometry) ||
      (tests_grid && !launch.geometry_is_steady()))
    return std::nullopt;
  Step step{.move = &moves::block_size,
            .anchor = *evidence.source.name,
            .parameters = {block.begin(), block.end()},
            .description = "blocks of " + describe(block),
            .pins = evidence.owns_launches && !evidence.block_is_fixed(),
            .price = tests_grid ? price_of_a_grid_test : Step::usual_price};
  const std::string doubt = "the kernel is not shown to give the same results for every input then";
  if (!evidence.owns_launches) {
    step.move_class = MoveClass::advice;
    step.condition = fmt::format("launch the same threads in blocks of {}{}", describe(block),
                                 is_proven(evidence, block) ? "" : "; " + doubt);
  } else if (!is_proven(evidence, block)) {
    step.move_class = MoveClass::assumed;
    step.condition = fmt::format("its blocks become {}, and {}", describe(block), doubt);
  }
  return step;
}

const Move moves::block_size{.name = "block-size",
                             .needs = "other block that its bounds and its grid allow",
                             .phase = Phase::launch,
                             .decides = block_shape,
                             .propose = propose_block_sizes,
                             .apply = apply};

} // namespace spillway
