// What many threads of a block read in the same trip of a loop is loaded once, into shared memory,
// for a stretch of trips at a time. The order of the trips stays as it is:
//
//   for (int from = 0, to; from < n; from = to) {
//     to = Tuned && n - from > 256 ? from + 256 : n;
//     ... the block loads x[from] to x[to - 1] ...
//     for (int j = from; j < to; j++) sum += f((Tuned ? x_tile[0][j - from] : x[j]));
//   }
#include "moves/restructure/counted_for.h"
#include "moves/restructure/promote.h"
#include "moves/restructure/restructuring.h"
#include "source/effects.h"

namespace spillway {
namespace {

using namespace clang;

constexpr const char *crew_text =
    R"(// The threads of a block that have not returned, which load a tile together. Each is numbered
// within its row, within its column, and among all.
template <int Width, int Height> struct Crew {
  unsigned x = 0, width = 1, y = 0, height = 1, rank = 0, count = 1;
  __device__ Crew(bool is_needed) {
    if (!is_needed) return;
    x = threadIdx.x, y = threadIdx.y, count = __syncthreads_count(1);
    width = __syncthreads_count(y == 0), height = __syncthreads_count(x == 0), rank = x + width * y;
    if (__syncthreads_and(x < width && y < height) && count == width * height) return;
    __shared__ unsigned seen[Width + Height + 1];
    unsigned *column = seen + x, *row = seen + Width + y, *all = seen + Width + Height;
    atomicExch(column, 0u), atomicExch(row, 0u), atomicExch(all, 0u);
    __syncthreads();
    x = atomicAdd(row, 1u), y = atomicAdd(column, 1u), rank = atomicAdd(all, 1u);
    __syncthreads();
    width = *row, height = *column;
  }
};
)";

/// An element that a loop reads, and the dimension of the block in which it differs; -1 for none.
struct Operand {
  Polynomial address;
  int dimension = -1;
  std::vector<const Expr *> names;
};

class Stager {
public:
  Stager(Restructuring &kernel, const Loop &loop)
      : kernel_(kernel), accesses_(kernel.accesses), loop_(loop), block_(kernel.fix_block()) {
    const auto counter = counter_of(accesses_, loop);
    const auto head = counted_for(loop);
    if (loop.site.frame != 0 || loop.parent >= 0 || !loop.is_regular || !counter || !head ||
        head->test->getOpcode() != BO_LT || *counter->variable->step != 1 ||
        counter->variable->entry != 0 || accesses_.varies_by_thread(counter->bound) ||
        !kernel.means_the_same_before(head->bound(), loop) || block_[2] > 1 ||
        kernel.host.typical(counter->bound).value_or(0) < warp_threads ||
        !is_only_read(*head->counter, head->node->getBody()))
      return;
    head_ = *head;
    bound_ = counter->bound;
    for (const Access &access : accesses_.in(loop.accesses)) read(access);
  }

  bool has_operands() const { return !operands_.empty(); }

  void write(int64_t stretch) {
    check();
    const std::string &flag = kernel_.flag();
    const auto &test = *head_.test;
    const std::string counter = head_.counter->getNameAsString();
    const std::string type = kernel_.type_text(*test.getLHS(), head_.counter->getType());
    const std::string from = kernel_.fresh("from");
    const std::string to = kernel_.fresh("to");
    const std::string crew = kernel_.fresh("crew");
    const std::string bound = kernel_.operand_text(*test.getRHS());
    Strings before;
    std::map<int, Strings> loads;
    int64_t bytes = (block_[0] + block_[1] + 1) * 4; // the crew's
    for (const Operand &operand : operands_) {
      const Expr &first = *operand.names[0];
      const std::string tile = kernel_.fresh_for(operand.address, "", "_tile");
      const int64_t rows = operand.dimension < 0 ? 1 : block_.at(operand.dimension);
      const int64_t length =
          stretch + (operand.dimension == 0 ? 1 : 0); // which spreads rows over the banks
      bytes +=
          rows * length * kernel_.ast.context.getTypeSizeInChars(first.getType()).getQuantity();
      before.push_back(fmt::format("alignas(16) __shared__ {} {}[{}][{} ? {} : 1];",
                                   kernel_.type_text(first, first.getType()), tile,
                                   rows == 1 ? "1" : fmt::format("{} ? {} : 1", flag, rows), flag,
                                   length));
      const std::string element = fmt::format(
          "{}[{}][{} - {}]", tile,
          operand.dimension < 0 ? "0" : fmt::format("threadIdx.{}", "xy"[operand.dimension]),
          counter, from);
      loads[operand.dimension].push_back(fmt::format("{} = {};", element, kernel_.text_of(first)));
      for (const Expr *name : operand.names) kernel_.replace_if_tuned(*name, element);
    }
    require(bytes <= kernel_.evidence.dialect().static_shared_bytes,
            "its tiles would not fit in shared memory");
    Strings staging{"__syncthreads();"};
    for (const auto &[dimension, statements] : loads) {
      const auto [rank, count] = dimension == 0   ? std::pair("{0}.y", "{0}.height")
                                 : dimension == 1 ? std::pair("{0}.x", "{0}.width")
                                                  : std::pair("{0}.rank", "{0}.count");
      staging.push_back(
          kernel_.controlled(fmt::format("for ({0} {1} = {2} + {3}; {1} < {4}; {1} += {5})", type,
                                         counter, from, fmt::format(fmt::runtime(rank), crew), to,
                                         fmt::format(fmt::runtime(count), crew)),
                             statements));
    }
    staging.emplace_back("__syncthreads();");
    before.push_back(
        fmt::format("const spillway::Crew<{}, {}> {}({});", block_[0], block_[1], crew, flag));
    kernel_.replace(*head_.start, from);
    kernel_.replace(*test.getRHS(), to);
    kernel_.nest(loop_.site, before,
                 fmt::format("for ({0} {1} = 0, {2}; {1} < {3}; {1} = {2})", type, from, to, bound),
                 {fmt::format("{0} = {1} && {2} - {3} > {4} ? {3} + {4} : {2};", to, flag, bound,
                              from, stretch),
                  kernel_.controlled("if (" + flag + ")", staging)});
    kernel_.define("SPILLWAY_CREW", crew_text);
    kernel_.request.waits_for_exits = true;
    kernel_.request.keeps_one_element = true;
    kernel_.request.advantages.emplace_back("shared operands in shared memory");
  }

private:
  bool varies_along(const Polynomial &address, int dimension) const {
    return block_.at(dimension) > 1 &&
           accesses_.flows_from(address, [&](SymbolId id, const Symbol &) {
             return id == Symbols::id_of(Coordinate::thread, dimension);
           });
  }

  void read(const Access &access) {
    const auto *name = dyn_cast<Expr>(access.site.node);
    if (access.kind != Access::read || access.site.frame != 0 || access.storage < 0 ||
        name == nullptr || accesses_.storage_of(access)->kind != Storage::memory ||
        !name->getType().isTrivialType(kernel_.ast.context) ||
        !kernel_.ast.span(name->getSourceRange()) ||
        !isa<ImplicitCastExpr>(accesses_.parent_of(access.site)) ||
        !access.address.has(loop_.trip) ||
        accesses_.varies_in(access.address.without(loop_.trip), accesses_.number_of(loop_)) ||
        (varies_along(access.address, 0) && varies_along(access.address, 1)) ||
        (varies_along(access.address, 0) && block_[1] == 1) ||
        (varies_along(access.address, 1) && block_[0] == 1) ||
        llvm::any_of(operands_, [&](const Operand &one) { return contains(one.names, name); }))
      return;
    const auto known = std::ranges::find(operands_, access.address, &Operand::address);
    if (known != operands_.end() &&
        kernel_.ast.context.hasSameUnqualifiedType(known->names[0]->getType(), name->getType()))
      return known->names.push_back(name);
    const bool is_written = llvm::any_of(accesses_.all, [&](const Access &one) {
      return one.changes_memory() && one.storage == access.storage;
    });
    if (kernel_.means_the_same_before(*name, loop_, head_.counter) && !is_written &&
        accesses_.conditions(access.scope, loop_.scope).empty()) {
      operands_.push_back({access.address,
                           varies_along(access.address, 0)   ? 0
                           : varies_along(access.address, 1) ? 1
                                                             : -1,
                           {name}});
      firsts_.push_back(&access);
    }
  }

  /// Each thread must get to the loop, or else have nothing left to do.
  void check() {
    require_nothing_opaque(accesses_);
    kernel_.require_one_text();
    require(!cooperates(accesses_) && !kernel_.evidence.has_dynamic_shared,
            "its threads already work together");
    const int outer = accesses_.scopes[accesses_.scopes[loop_.scope].parent].parent;
    Premises premises;
    for (const Access &access : accesses_.all) {
      if (!access.changes_memory() || accesses_.is_local(access)) continue;
      require(accesses_.encloses(outer, access.scope) || accesses_.all_threads_reach(outer),
              "threads that skip its loop have other work");
      if (accesses_.position_of(access) < loop_.accesses.end)
        for (const Access *read : firsts_) premises.keep_apart(accesses_, access, *read);
    }
    require(!leaves_counter(accesses_, loop_, head_), "its loop leaves its counter for later use");
    kernel_.test(premises);
    kernel_.test_types(loop_.accesses);
    kernel_.test_between(bound_, warp_threads / 2, roomy_int);
  }

  Restructuring &kernel_;
  const Accesses &accesses_;
  const Loop &loop_;
  Dim3 block_;
  CountedFor head_;
  Polynomial bound_;
  std::vector<Operand> operands_;
  std::vector<const Access *> firsts_;
};

void write(Restructuring &kernel, const std::vector<int64_t> &parameters) {
  require(parameters.at(0) < std::ssize(kernel.accesses.loops), "its loop is gone");
  Stager stager(kernel, kernel.accesses.loops[parameters.at(0)]);
  require(stager.has_operands(), "no shared operand is left");
  stager.write(parameters.at(1));
}

Proposals propose_staging(const Evidence &evidence) {
  Proposals proposals;
  const std::vector<Schedule> all = promotions(evidence);
  const Schedule promotion = all.empty() || reorders(all[0]) ? Schedule{} : all[0];
  std::map<int, int> lines; // by loop
  survey(Draft(evidence), [&](Restructuring &kernel) {
    for (const Loop &loop : kernel.accesses.loops)
      if (evidence.main_launch().block_is_steady() && Stager(kernel, loop).has_operands())
        lines[kernel.accesses.number_of(loop)] = kernel.accesses.line_of(loop.site);
  });
  if (lines.empty()) return proposals;
  const Draft draft = promotion.empty() ? Draft(evidence) : promoted(evidence, promotion);
  const bool is_flat = rank_of(evidence.main_launch().geometry.block) == 1;
  for (const auto &[loop, line] : lines)
    for (const int64_t stretch : is_flat ? std::array{512, 128} : std::array{32, 64})
      offer(proposals, draft, write,
            step_of(moves::stage, evidence, {loop, stretch},
                    fmt::format("stage {} trips of the loop at line {} in shared memory", stretch,
                                line)),
            promotion);
  return proposals;
}

} // namespace

const Move moves::stage{.name = "stage",
                        .needs = "loop in which many threads of a block read the same elements",
                        .phase = Phase::restructure,
                        .languages = languages(Language::cuda),
                        .decides = which_thread | block_shape | elements_a_thread,
                        .propose = propose_staging,
                        .apply = apply_restructuring<write>};

} // namespace spillway
