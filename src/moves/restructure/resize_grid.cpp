// A kernel that strides over its work by the size of its grid suits any grid, and gets one that
// fills the device. Only its launch changes.
//
//   k<<<16, 256>>>(v, n)      becomes      k<<<min((n + 4095) / 4096 * 16, 2112), 256>>>(v, n)
#include "moves/restructure/restructuring.h"
#include "source/accesses/strided_work.h"

namespace spillway {
namespace {

/// So that larger blocks still divide the grid.
constexpr int64_t grid_multiple = 16;
constexpr int64_t most_threads = int64_t{1} << 28;

StridedWork work_of(Restructuring &kernel) {
  const Dim3 &block = kernel.fix_block();
  static const Trees none;
  const bool has_trees = cooperates(kernel.accesses);
  require(!has_trees || rank_of(block) == 1, "its block has several dimensions");
  const Trees &trees = has_trees ? trees_of(kernel.accesses, static_cast<int>(block[0])) : none;
  StridedWork work = strided_work(kernel.accesses, Among::grid, static_cast<int>(block[0]), trees);
  work.block_sizes.insert(trees.constants.begin(), trees.constants.end());
  for (const Tree &tree : trees.all)
    for (const Tree::Value &value : tree.values)
      work.depends_on_order |=
          value.type->isRealFloatingType() && (!value.fold.is_idempotent() || value.fold.compared);
  return work;
}

/// The parameter is how many times over the device is filled; 0 for a trip a thread.
void write(Restructuring &kernel, const std::vector<int64_t> &parameters) {
  const StridedWork work = work_of(kernel);
  const Dim3 &block = kernel.fix_block();
  const Geometry &recorded = kernel.evidence.main_launch().geometry;
  const int64_t threads =
      parameters.at(0) > 0 ? parameters.at(0) * kernel.capacity() : most_threads;
  const int64_t in_row = volume(block) * recorded.grid[1] * recorded.grid[2];
  Formula grid =
      ((threads / in_row / grid_multiple) + (threads / in_row % grid_multiple > 0 ? 1 : 0)) *
      grid_multiple;
  require(grid.number() > 0, "its other dimensions fill the device");
  bool is_sized = false;
  for (const auto &[loop, trips] : work.loops) {
    const Counter &counter = trips.counter;
    const Polynomial start = counter.variable->entry.without(Symbols::id_of(Coordinate::thread, 0))
                                 .without(Symbols::id_of(Coordinate::block, 0));
    const bool is_known = kernel.host.has(counter.bound) && kernel.host.has(start);
    if (!counter.bound.number() &&
        (is_known || number_type(kernel.ast.context, counter.variable->type).bytes < 8))
      kernel.test_between(counter.bound, 1,
                          number_type(kernel.ast.context, counter.variable->type).bytes < 8
                              ? roomy_int
                              : int64_t{1} << 60);
    if (!start.number() && number_type(kernel.ast.context, counter.variable->type).bytes < 8)
      kernel.test_between(start + 1, 1, roomy_int);
    require(number_type(kernel.ast.context, counter.variable->type).bytes >= 4 &&
                (counter.compared.kind == NumberType::is_signed || start.number() >= 0 ||
                 !counter.variable->type->isSignedIntegerType()),
            "its loop's counter might wrap in a larger grid");
    if (is_known && work.loops.size() == 1) {
      grid = Formula::operation(
          "min",
          kernel.host.formula(counter.bound)->rounded_up_over(block[0] * grid_multiple) *
              grid_multiple,
          grid);
      is_sized = true;
    }
  }
  require(is_sized || parameters.at(0) > 0, "the launch does not know how much work there is");
  for (const Polynomial &premise : work.premises.not_negative)
    require(!kernel.symbols.depends_on(premise, Symbols::id_of(Coordinate::grid_size, 0)),
            "whether its trips touch different elements depends on its grid");
  kernel.test(work.premises);
  for (const SymbolId id : work.block_sizes) {
    require(kernel.host.has(Polynomial::of(id)),
            "the launch cannot name the constant for its block's size");
    kernel.test(is_equal(*kernel.host.formula(id), kernel.symbols[id].number));
  }
  if (work.depends_on_order) kernel.reorders();
  if (llvm::any_of(kernel.accesses.all,
                   [](const Access &one) { return one.kind == Access::atomic; }))
    kernel.test_types({0, kernel.accesses.all.size()});
  kernel.test(Formula::operation(">", Formula::grid(0), 0));
  const double change =
      static_cast<double>(grid.value_in(kernel.evidence.main_launch()).value_or(0)) /
      recorded.grid[0];
  require(change > 1.4 || change < 0.7, "its grid suits the device already");
  kernel.request.grid = grid;
  kernel.request.adds_threads = true;
  kernel.request.advantages.emplace_back("a grid that suits the device");
}

Proposals propose_grids(const Evidence &evidence) {
  Proposals proposals;
  const Draft draft(evidence);
  bool reads_grid = false;
  survey(draft, [&](Restructuring &kernel) {
    reads_grid = llvm::any_of(kernel.accesses.loops, [&](const Loop &loop) {
      return kernel.symbols.depends_on(loop.condition, Symbols::id_of(Coordinate::grid_size, 0));
    });
  });
  for (const int64_t waves : {2, 0, 1, 8})
    if (reads_grid)
      offer(proposals, draft, write,
            step_of(moves::resize_grid, evidence, {waves},
                    waves == 0 ? "a grid with a thread for each trip"
                               : fmt::format("a grid that fills the device {} times", waves)));
  return proposals;
}

} // namespace

const Move moves::resize_grid{.name = "resize-grid",
                              .needs = "loop that steps by the size of its grid",
                              .phase = Phase::restructure,
                              .languages = languages(Language::cuda),
                              .decides = grid_size,
                              .propose = propose_grids,
                              .apply = apply_restructuring<write>};

} // namespace spillway
