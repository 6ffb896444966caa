#include "moves/restructure/team_shapes.h"

#include <fmt/ranges.h>

#include <bit>

namespace spillway {
namespace {

constexpr int64_t shortest_loop = 12;
const SymbolId thread_x = Symbols::id_of(Coordinate::thread, 0);

} // namespace

std::optional<int64_t> typical_trips(const Restructuring &kernel, const Counter &counter) {
  const auto distance = kernel.host.typical(counter.distance);
  const auto stride = kernel.host.typical(counter.stride());
  return distance && stride > 0 ? std::optional(*distance / *stride) : std::nullopt;
}

std::deque<SharedLoop> shared_loops(Restructuring &kernel, bool takes_inner, Proposals *notes) {
  std::vector<const Loop *> able;
  for (const Loop &loop : kernel.accesses.loops) try {
      const auto counter = counter_of(kernel.accesses, loop, true);
      if (counter && typical_trips(kernel, *counter).value_or(INT64_MAX) < shortest_loop) continue;
      Premises premises = SharedLoop(kernel, loop).trips.premises;
      const LaunchRequest request = kernel.request;
      kernel.test(premises);
      kernel.request = request;
      able.push_back(&loop);
    } catch (const Refusal &refusal) {
      if (notes != nullptr) notes->refuse(refusal.what());
    }
  const Accesses &accesses = kernel.accesses;
  std::deque<SharedLoop> chosen;
  for (const Loop *loop : able)
    if (llvm::none_of(able, [&](const Loop *other) {
          return other != loop &&
                 accesses.is_within(accesses.number_of(takes_inner ? *other : *loop),
                                    accesses.number_of(takes_inner ? *loop : *other));
        }))
      chosen.emplace_back(kernel, *loop);
  return chosen;
}

Outlook outlook_of(Restructuring &kernel, bool takes_inner, Proposals &notes) {
  const Geometry &geometry = kernel.evidence.main_launch().geometry;
  Outlook outlook{.cooperates = cooperates(kernel.accesses),
                  .wanted = static_cast<int64_t>(
                      std::bit_floor<uint64_t>(kernel.capacity() / geometry.all_threads()))};
  for (const SharedLoop &shared : shared_loops(kernel, takes_inner, &notes)) {
    outlook.loops.push_back(kernel.accesses.number_of(shared.loop));
    outlook.trips = std::max(outlook.trips,
                             typical_trips(kernel, shared.trips.counter).value_or(guessed_trips));
    for (const Access &access : kernel.accesses.in(shared.loop.accesses)) {
      if (!access.touches_memory() || kernel.accesses.is_local(access)) continue;
      const bool along_threads = kernel.host.runs_along(access, thread_x);
      const bool along_trips = kernel.host.runs_along(access, shared.loop.trip);
      outlook.walks_rows |=
          along_trips && !along_threads && kernel.host.stride(access.address, thread_x) != 0;
      outlook.is_coalesced |=
          along_threads && kernel.host.stride(access.address, shared.loop.trip) != 0;
    }
  }
  return outlook;
}

std::vector<TeamShape> shapes_for(const Outlook &outlook, const Geometry &geometry,
                                  bool takes_inner) {
  constexpr int64_t block = 256;
  constexpr int64_t most_blocks = 256;
  const auto limit = static_cast<int64_t>(std::bit_floor<uint64_t>(outlook.trips / 2));
  const int64_t wanted = std::min(outlook.wanted, limit);
  std::vector<TeamShape> shapes;
  const auto add = [&](int64_t size, int64_t apart, int64_t blocks = 1) {
    if (size * blocks > 1 && blocks >= 1 && size * blocks <= limit)
      shapes.push_back({takes_inner, size, apart, blocks});
  };
  const bool along = outlook.walks_rows ||
                     (wanted > 1 && (!outlook.is_coalesced || geometry.threads(0) < warp_threads));
  const bool across = wanted > 1 && geometry.threads(0) >= warp_threads / 2 &&
                      (outlook.is_coalesced || !outlook.walks_rows);
  if (outlook.cooperates) {
    for (const int64_t blocks : {std::min(wanted, most_blocks), std::min(wanted, most_blocks) / 4})
      add(1, 0, blocks);
    return shapes;
  }
  if (along && wanted >= 8 * block) add(block, 1, std::min(wanted / block, most_blocks));
  if (along)
    add(std::clamp<int64_t>(wanted, std::min<int64_t>(warp_threads, limit), max_block_threads), 1);
  if (across && wanted >= 4 * warp_threads) add(8, warp_threads, std::min<int64_t>(wanted / 8, 64));
  if (across) add(std::min<int64_t>(wanted, warp_threads), warp_threads);
  if (along && wanted >= 32 * block) add(block, 1, std::min(wanted / block, most_blocks) / 4);
  for (const int64_t size : {32, 8, 128, 4, 16})
    if (along && (outlook.walks_rows || size <= 4 * wanted)) add(size, 1);
  for (const int64_t size : {16, 8, 4})
    if (across && size <= 4 * wanted) add(size, warp_threads);
  return shapes;
}

std::string description_of(const TeamShape &shape, const Outlook &outlook) {
  return fmt::format(
      "share the loop{} at line {} among {} {}{}", outlook.lines.size() > 1 ? "s" : "",
      fmt::join(outlook.lines, ", "), shape.apart == 0 ? shape.blocks : shape.lanes(),
      shape.apart == 0   ? "blocks"
      : shape.apart == 1 ? "lanes"
                         : "warps",
      shape.apart > 0 && shape.blocks > 1 ? fmt::format(" in {} blocks", shape.blocks) : "");
}

} // namespace spillway
