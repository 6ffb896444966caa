// As many blocks as the device has room for take the old ones in turns. Starting a block costs as
// much as a short one's work, and what a block gathers is then written less often.
//
//   for (unsigned turn = blockIdx.x; turn < turns; turn += gridDim.x) k_body(dim3(turn, ...), ...);
#include "moves/restructure/fewer_blocks.h"

#include "moves/launch/block_size.h"

namespace spillway {
namespace {

constexpr int64_t most_blocks_a_multiprocessor = 32;

/// It has one value in each warp, for a block of the recorded shape.
bool keeps_warps_whole(Restructuring &kernel, const Polynomial &condition) {
  if (!kernel.accesses.varies_by_thread(condition)) return true;
  const Dim3 &block = kernel.fix_block();
  std::optional<int64_t> first;
  for (int64_t thread = 0; thread < volume(block); ++thread) {
    const Dim3 index{thread % block[0], thread / block[0] % block[1], thread / block[0] / block[1]};
    const auto holds = kernel.symbols.evaluate(condition, [&](SymbolId, const Symbol &symbol) {
      const auto builtin = static_cast<Coordinate>(symbol.number);
      if (symbol.kind == Symbol::constant && symbol.offset < 0) return std::optional(symbol.number);
      return symbol.kind != Symbol::builtin      ? std::nullopt
             : builtin == Coordinate::thread     ? std::optional(index.at(symbol.offset))
             : builtin == Coordinate::block_size ? std::optional(block.at(symbol.offset))
                                                 : std::nullopt;
    });
    if (thread % warp_threads == 0) first = holds;
    if (!holds || holds != first) return false;
  }
  return true;
}

void write(Restructuring &kernel, const std::vector<int64_t> &parameters) {
  require_can_meet_at_end(kernel);
  kernel.hide_builtins({Coordinate::block, Coordinate::grid_size});
  kernel.request.most_blocks = parameters.at(0) * std::max(1, kernel.evidence.multiprocessors);
  kernel.request.reuses_shared = cooperates(kernel.accesses) && !kernel.request.shares_nothing;
  kernel.request.advantages.emplace_back("blocks that take several turns");
}

Step turns_step(const Evidence &evidence, int64_t blocks) {
  return step_of(moves::fewer_blocks, evidence, {blocks},
                 fmt::format("{} blocks a multiprocessor, in turns", blocks));
}

int64_t resident_blocks(int64_t threads) {
  return std::min(most_blocks_a_multiprocessor, resident_threads / threads);
}

bool has_more_than(const Evidence &evidence, int64_t threads_a_multiprocessor) {
  return evidence.main_launch().geometry.all_threads() >
         static_cast<double>(threads_a_multiprocessor * evidence.multiprocessors);
}

Proposals propose_turns(const Evidence &evidence) {
  constexpr int64_t many_waves = 16;
  Proposals proposals;
  if (evidence.launches.empty() || evidence.routines.empty()) return proposals;
  const int64_t threads = volume(evidence.main_launch().geometry.block);
  const int64_t resident = resident_blocks(threads);
  if (has_more_than(evidence, many_waves * resident * threads))
    for (const int64_t blocks : {4 * resident, resident})
      offer(proposals, Draft(evidence), write, turns_step(evidence, blocks));
  return proposals;
}

} // namespace

void require_can_meet_at_end(Restructuring &kernel) {
  const Accesses &accesses = kernel.accesses;
  require(!kernel.evidence.dependence.orders_memory ||
              llvm::none_of(accesses.all, std::mem_fn(&Access::is_used)),
          "its blocks may wait for one another");
  for (const Access &access : accesses.all) {
    const bool is_barrier = access.kind == Access::barrier ||
                            access.name.starts_with("__syncthreads") ||
                            access.name == "BlockReduce";
    if (!is_barrier && access.kind != Access::collective) continue;
    if (is_barrier ? !accesses.all_threads_reach(access.scope)
                   : !llvm::all_of(accesses.conditions(access.scope), [&](const Polynomial &one) {
                       return keeps_warps_whole(kernel, one);
                     }))
      throw Refusal("line {} may count on threads having returned", accesses.line_of(access.site));
  }
}

std::vector<Schedule> persistent_launches(const Evidence &evidence) {
  const Dim3 &block = evidence.main_launch().geometry.block;
  const int64_t resident = resident_blocks(volume(block));
  Proposals proposals;
  const Draft draft(evidence);
  if (const auto larger =
          rank_of(block) == 1 ? block_step(evidence, {max_block_threads, 1, 1}) : std::nullopt;
      larger && larger->move_class == MoveClass::exact &&
      has_more_than(evidence, 2 * resident * volume(block)))
    offer(proposals, draft, write, turns_step(evidence, resident_blocks(max_block_threads)),
          {*larger});
  for (const int64_t blocks : {resident / 2, resident, resident / 4})
    if (blocks > 0 && has_more_than(evidence, 3 * blocks * volume(block) / 2))
      offer(proposals, draft, write, turns_step(evidence, blocks));
  return proposals.schedules;
}

const Move moves::fewer_blocks{.name = "fewer-blocks",
                               .needs = "grid of many more blocks than the device has room for",
                               .phase = Phase::restructure,
                               .languages = languages(Language::cuda),
                               .decides = grid_size,
                               .propose = propose_turns,
                               .apply = apply_restructuring<write>};

} // namespace spillway
