// The same threads, with a warp laid along the index that runs through memory. Threads that do not
// work together may run in any order, so this needs no proof about what they touch.
//
//   k<<<grid, dim3(32, 8)>>>(v)  becomes  k_tuned<<<dim3(all_y / 64, all_x / 4), dim3(64, 4)>>>(v)
//
// That index is another dimension, or else the quotient by which the kernel takes its index apart.
#include "moves/restructure/opencl/opencl_forms.h"

namespace spillway {
namespace {

const SymbolId thread_x = Symbols::id_of(Coordinate::thread, 0);

/// The accesses that a step along this symbol spreads over memory, less those that it keeps close.
/// Those in a loop count more.
int scatter_along(const Restructuring &kernel, SymbolId symbol, int64_t by = 1) {
  int scatter = 0;
  for (const Access &access : kernel.accesses.all) {
    if (!access.touches_memory() || kernel.accesses.is_local(access)) continue;
    const bool is_close = kernel.host.runs_along(access, symbol, by) ||
                          kernel.host.stride(access.address, symbol, by) == 0;
    scatter += is_close ? 0
                        : (kernel.accesses.scopes[access.scope].loop >= 0 ? 8 : 1) *
                              (access.changes_memory() ? 2 : 1);
  }
  return scatter;
}

/// What the kernel divides its index by: `a` and `a * b` for `i / a / b`.
std::vector<Polynomial> row_lengths(const Restructuring &kernel) {
  const Symbols &symbols = kernel.symbols;
  std::vector<Polynomial> lengths;
  const std::function<std::optional<Polynomial>(const Polynomial &)> below =
      [&](const Polynomial &value) -> std::optional<Polynomial> {
    if (value.coefficient_of(thread_x) == 1 && value.has(Symbols::id_of(Coordinate::block, 0)))
      return 1;
    const Symbol *part = symbols.only(value);
    if (part == nullptr || !(part->is("/") || part->is("%"))) return std::nullopt;
    const auto inner = below(part->operands[0]);
    return inner && part->is("/") ? *inner * part->operands[1] : inner;
  };
  for (const Access &access : kernel.accesses.all)
    symbols.any(access.address, [&](SymbolId, const Symbol &symbol) {
      if (const auto inner =
              symbol.is("/") || symbol.is("%") ? below(symbol.operands[0]) : std::nullopt)
        if (const Polynomial length = *inner * symbol.operands[1];
            kernel.host.has(length) && !contains(lengths, length))
          lengths.push_back(length);
      return false;
    });
  return lengths;
}

void prepare(Restructuring &kernel) {
  require(!cooperates(kernel.accesses), "its threads work together");
  require(llvm::none_of(kernel.accesses.all, std::mem_fn(&Access::is_used)),
          "the results of its atomics follow the order of its threads");
  for (const Access &access : kernel.accesses.all)
    if (access.depends_on_order) kernel.reorders();
  if (kernel.evidence.language == Language::opencl) return;
  kernel.hide_builtins(
      {Coordinate::thread, Coordinate::block, Coordinate::block_size, Coordinate::grid_size});
  kernel.fix_block();
  kernel.request.advantages.emplace_back("neighbouring lanes on neighbouring addresses");
}

/// The new x is the old `along`, and the new y the old x.
ThreadMap swapped(int along, int64_t width, int64_t height) {
  const std::array source{along, 0, 3 - along};
  const std::array<int64_t, 3> block{width, height, 1};
  const auto launch = [=](const LaunchShape &old, std::vector<Formula> &tests) {
    LaunchShape own;
    for (int d = 0; d < 3; ++d) {
      own.block.at(d) = block.at(d);
      own.grid.at(d) = threads_in(old, source.at(d)).rounded_up_over(block.at(d));
      tests.push_back(has_fewer_threads(old, source.at(d),
                                        d == 1 ? largest_grid_y * height
                                               : largest_grid_y *
                                                     (d == 0 ? *old.block.at(along).number() : 1)));
    }
    return own;
  };
  const auto view = [=](const ThreadView &own, const LaunchShape &old, Prologue &prologue) {
    ThreadView seen;
    for (int d = 0; d < 3; ++d) {
      const int from = source.at(d);
      const std::string index = block.at(d) == 1
                                    ? own.block.at(d)
                                    : prologue.declare(fmt::format("old_{}", "xyz"[from]),
                                                       fmt::format("{} * {} + {}", own.block.at(d),
                                                                   block.at(d), own.thread.at(d)));
      if (*old.block.at(from).number() % block.at(d) != 0)
        prologue.leave_if(fmt::format(
            "{} >= {}", index,
            prologue.value_of(threads_in(old, from), fmt::format("threads_{}", "xyz"[from]))));
      prologue.split(index, old, from, seen);
    }
    return seen;
  };
  return {launch, view};
}

/// The old threads in rows of `length`, with a warp down each column.
ThreadMap transposed(const Formula &length, int64_t width, int64_t height) {
  const auto launch = [=](const LaunchShape &old, std::vector<Formula> &tests) {
    append(tests, {has_fewer_threads(old, 0, roomy_int),
                   is_equal(threads_in(old, 1) * threads_in(old, 2), 1),
                   is_at_least(threads_in(old, 0), length * (warp_threads / 2))});
    return LaunchShape{
        {threads_in(old, 0).rounded_up_over(length * width), length.rounded_up_over(height), 1},
        {width, height, 1}};
  };
  const auto view = [=](const ThreadView &own, const LaunchShape &old, Prologue &prologue) {
    const std::string row = prologue.value_of(length, "row_length");
    const std::string column = prologue.declare(
        "column", fmt::format("{} * {} + {}", own.block[1], height, own.thread[1]));
    const std::string index =
        prologue.declare("thread", fmt::format("({} * {} + {}) * {} + {}", own.block[0], width,
                                               own.thread[0], row, column));
    prologue.leave_if(fmt::format("{} >= {} || {} >= {}", column, row, index,
                                  prologue.value_of(threads_in(old, 0), "threads")));
    ThreadView seen{{"", "0", "0"}, {"", "0", "0"}};
    prologue.split(index, old, 0, seen);
    return seen;
  };
  return {launch, view};
}

/// The parameters are a dimension, or 0 and the number of a row length; then the new block.
void write(Restructuring &kernel, const std::vector<int64_t> &parameters) {
  prepare(kernel);
  if (kernel.evidence.language == Language::opencl)
    return remap_in_opencl(kernel, static_cast<int>(parameters.at(0)));
  const int64_t width = parameters.at(2);
  const int64_t height = parameters.at(3);
  if (parameters.at(0) > 0) {
    kernel.request.map = swapped(static_cast<int>(parameters.at(0)), width, height);
    return;
  }
  const std::vector<Polynomial> lengths = row_lengths(kernel);
  require(parameters.at(1) < std::ssize(lengths), "it no longer divides its index");
  const Polynomial &length = lengths[parameters.at(1)];
  kernel.test_between(length, 2, largest_grid_y * height);
  kernel.request.map = transposed(*kernel.host.formula(length), width, height);
  kernel.request.keeps_one_element = true;
}

Proposals propose_remapping(const Evidence &evidence) {
  Proposals proposals;
  const Draft draft(evidence);
  std::vector<std::array<int64_t, 3>> ways; // with their scatter first
  survey(draft, [&](Restructuring &kernel) {
    const Geometry &geometry = evidence.main_launch().geometry;
    const int now = scatter_along(kernel, thread_x);
    for (const int d : {1, 2})
      if (geometry.threads(d) >= warp_threads / 4)
        ways.push_back(
            {scatter_along(kernel, Symbols::id_of(geometry.block.at(d) > 1 ? Coordinate::thread
                                                                           : Coordinate::block,
                                                  d)),
             d, 0});
    for (const auto &[number, length] : llvm::enumerate(row_lengths(kernel)))
      if (const auto by = kernel.host.typical(length); by > 1)
        ways.push_back({scatter_along(kernel, thread_x, *by), 0, static_cast<int64_t>(number)});
    std::erase_if(ways, [&](const auto &way) { return way[0] >= now; });
  });
  if (ways.empty()) return proposals;
  const auto [scatter, dimension, number] = std::ranges::min(ways);
  if (evidence.language == Language::opencl) {
    if (dimension > 0)
      offer(proposals, draft, write,
            step_of(moves::remap, evidence, {dimension},
                    fmt::format("lay neighbouring work-items along dimension {}", dimension)));
    return proposals;
  }
  for (const auto &[width, height] : {std::pair{64, 4}, {32, 8}, {128, 1}, {128, 4}, {8, 32}})
    offer(proposals, draft, write,
          step_of(moves::remap, evidence, {dimension, number, width, height},
                  fmt::format("lay warps along {}, in blocks of {} x {}",
                              dimension == 0 ? "the quotient of the index"
                                             : std::string(1, "xyz"[dimension]),
                              width, height)));
  return proposals;
}

} // namespace

const Move moves::remap{.name = "remap",
                        .needs = "other index along which its threads touch neighbouring addresses",
                        .phase = Phase::restructure,
                        .languages = languages(Language::cuda, Language::opencl),
                        .decides = which_thread,
                        .propose = propose_remapping,
                        .apply = apply_restructuring<write>};

} // namespace spillway
