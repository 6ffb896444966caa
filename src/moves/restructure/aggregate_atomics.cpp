// Atomics whose results are unused wait until the block ends: in a register while their address
// stays the same, or in a table in shared memory. With fewer blocks, each of which takes several
// turns, few reach global memory at all.
//
//   atomicAdd(&counts[bin], 1);      becomes      defer(add_counts, &counts[bin], 1);
//
// The special kernel has `add_counts`, and the general one passes null.
#include "moves/restructure/fewer_blocks.h"
#include "moves/restructure/opencl/opencl_forms.h"
#include "moves/restructure/team.h"
#include "source/other_builds.h"

#include <clang/Basic/SourceManager.h>

#include <bit>
#include <numeric>

namespace spillway {
namespace {

using namespace clang;

constexpr const char *operation_text = R"(struct {0} {{
  template <typename Value> static __device__ Value of(Value a, Value b) {{ return {2}; }}
  template <typename Value> static __device__ Value apply(Value *at, Value by) {{ return {1}; }}
}};
)";

constexpr const char *defer_text =
    R"(// An atomic that waits in `place`, if there is one. It then has no result.
template <typename Place, typename T, typename Value>
__device__ __forceinline__ T defer(Place *place, T *at, Value value) {
  if (!place) return Place::Op::apply(at, (T)value);
  place->take(at, (T)value);
  return T();
}
)";

constexpr const char *pending_text =
    R"(// Atomics that are combined in a register while their address stays the same.
template <typename Operation, typename T> struct Pending {
  typedef Operation Op;
  T *at = nullptr;
  T value = T();
  __device__ void flush() const { if (at) Op::apply(at, value); }
  __device__ void take(T *to, T more) {
    if (to != at) flush();
    value = to == at ? Op::of(value, more) : more;
    at = to;
  }
  // All threads of the block call it.
  __device__ void finish() {
    __shared__ T *places[512];
    __shared__ T values[512];
    const unsigned rank = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    const unsigned threads = blockDim.x * blockDim.y * blockDim.z;
    for (unsigned half = 1u << (31 - __clz(threads * 2 - 1)) >> 1; half > 0; half /= 2) {
      __syncthreads();
      if (rank >= half && rank < 2 * half) places[rank - half] = at, values[rank - half] = value;
      __syncthreads();
      if (rank < half && rank + half < threads && places[rank]) take(places[rank], values[rank]);
    }
    if (rank == 0) flush();
  }
};
)";

constexpr const char *table_text =
    R"(// Atomics on the first `Bins` elements of an array, which a block combines in shared memory. Its
// threads use `Copies` tables, so that they meet less often. All of them make it, and finish it.
template <typename Operation, typename T, unsigned Bins, unsigned Copies> struct Table {
  typedef Operation Op;
  T *bins, *array;
  unsigned rank, threads;
  __device__ Table(T *shared, const void *global)
      : bins(shared), array((T *)global),
        rank(threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)),
        threads(blockDim.x * blockDim.y * blockDim.z) {
    for (unsigned i = rank; i < Bins * Copies; i += threads) bins[i] = T();
    __syncthreads();
  }
  __device__ void take(T *at, T value) {
    const size_t bin = at - array;
    if (bin < Bins) Op::apply(bins + (unsigned)bin * Copies + rank % Copies, value);
    else Op::apply(at, value);
  }
  __device__ void finish() {
    __syncthreads();
    for (unsigned bin = rank; bin < Bins; bin += threads) {
      T all = T();
      for (unsigned i = 0; i < Copies; ++i) all = Op::of(all, bins[bin * Copies + (bin + i) % Copies]);
      if (all != T()) Op::apply(array + bin, all);
    }
  }
};
)";

/// With no bins, all wait in registers.
struct Shape {
  int64_t bins = 0;
  int64_t copies = 1;
  bool meets_block = true; ///< else each thread has addresses of its own
};

bool can_wait(const Accesses &accesses, const Access &access) {
  return access.kind == Access::atomic && access.storage >= 0 &&
         accesses.storage_of(access)->kind == Storage::memory && atomic_fold(access.name) &&
         access.name.starts_with("atomic") && access.type->isArithmeticType();
}

bool has_one_address(const Accesses &accesses, const Access &access) {
  return !accesses.varies_by_thread(access.address) && !accesses.varies_in(access.address, -1);
}

/// A table starts as zeros, and leaves out those that stay so.
bool suits_a_table(const Accesses &accesses, const Access &access) {
  const Fold::Kind kind = *atomic_fold(access.name);
  const Storage &storage = *accesses.storage_of(access);
  const bool has_name = storage.is_argument
                            ? !accesses.symbols[access.storage].text.empty()
                            : storage.variable->getType()->isArrayType() &&
                                  storage.variable->isFileVarDecl() &&
                                  storage.variable->getDeclContext()->Encloses(
                                      accesses.frames[0].function->getDeclContext());
  return has_name && access.name != "atomicSub" &&
         (kind == Fold::sum || kind == Fold::bit_or || kind == Fold::bit_xor ||
          (kind == Fold::maximum && access.type->isUnsignedIntegerType()));
}

class AtomicAggregator {
public:
  AtomicAggregator(Restructuring &kernel, const Shape &shape)
      : kernel_(kernel), accesses_(kernel.accesses), shape_(shape) {}

  void write() {
    require_nothing_opaque(accesses_);
    require(!kernel_.evidence.has_dynamic_shared,
            "its atomics would take room from its dynamic shared memory");
    kernel_.define("SPILLWAY_DEFER", defer_text);
    for (const Access &access : accesses_.all) {
      require(access.kind != Access::atomic || !access.is_used, "it uses the result of an atomic");
      if (!can_wait(accesses_, access)) continue;
      require_unobserved(access);
      redirect(access);
    }
    require(!places_.empty(), "no atomic is left");
    if (shape_.meets_block) require_can_meet_at_end(kernel_);
    kernel_.test(premises_);
    kernel_.test_types({0, accesses_.all.size()});
    declare_places();
    kernel_.request.advantages.emplace_back("atomics that are combined first");
  }

private:
  struct Place {
    const Access *first = nullptr;
    bool is_table = false;
    std::string name;
    std::string element;
    std::string type;
  };

  /// Nothing that the thread, or its block, does later may look at what it changes.
  void require_unobserved(const Access &atomic) {
    const size_t first = first_that_may_follow(accesses_, atomic);
    for (const Access &other : accesses_.all) {
      const bool is_atomic = other.kind == Access::atomic;
      require(other.kind != Access::assertion || accesses_.position_of(other) < first,
              "an `assert` may look at its atomics");
      if (!other.touches_memory() || accesses_.is_local(other) ||
          (!is_atomic && accesses_.position_of(other) < first) ||
          (is_atomic && atomic_fold(other.name) == atomic_fold(atomic.name) &&
           other.bytes == atomic.bytes))
        continue;
      if (is_atomic && exclude_each_other(atomic, other)) continue;
      const auto distance = (other.address - atomic.address).number();
      if (other.storage != atomic.storage)
        premises_.keep_apart(accesses_, atomic, other);
      else if (!distance || (*distance < atomic.bytes && -*distance < other.bytes))
        require(are_in_other_members(atomic, other),
                "it touches the target of an atomic in another way too");
    }
  }

  /// A thread makes one of them at most, so no order among them is promised.
  bool exclude_each_other(const Access &a, const Access &b) const {
    const auto [first, last] = std::minmax({accesses_.position_of(a), accesses_.position_of(b)});
    const auto denies = [&](const Polynomial &one, const Polynomial &other) {
      const Symbol *test = kernel_.symbols.only(one);
      return test != nullptr && test->is("!") && test->operands[0] == other;
    };
    const std::vector<Polynomial> others = accesses_.conditions(b.scope);
    return accesses_.scopes[a.scope].loop < 0 && accesses_.scopes[b.scope].loop < 0 &&
           llvm::none_of(
               accesses_.in({first, last}), [](auto &one) { return one.kind > Access::query; }) &&
           llvm::any_of(
               accesses_.conditions(a.scope),
               [&](const Polynomial &one) {
                 return llvm::any_of(
                     others, [&](auto &other) { return denies(one, other) || denies(other, one); });
               });
  }

  /// Of an array of structs.
  static bool are_in_other_members(const Access &a, const Access &b) {
    int64_t size = 0;
    int64_t offset = 0;
    for (const Polynomial difference = a.address - b.address;
         const Polynomial::Term &term : difference.terms())
      (term.factors.empty() ? offset : size) =
          term.factors.empty() ? term.coefficient : std::gcd(size, term.coefficient);
    if (size == 0) return false;
    offset = ((offset % size) + size) % size;
    return offset >= b.bytes && size - offset >= a.bytes;
  }

  /// The kernel's own call of a helper can give that another place than its other calls do.
  bool is_called_by_kernel(const Access &access) const {
    const Occurrence &call = accesses_.frames[access.site.frame].call;
    return access.site.frame > 0 && call.frame == 0 && call.node != nullptr;
  }

  /// Defines a struct for it, and returns its name.
  std::string operation_of(const Access &access) {
    const std::string of =
        combination_text({*atomic_fold(access.name)}, access.helper != nullptr, "a", "b");
    if (access.helper == nullptr) {
      const std::string type = "A" + access.name.substr(1);
      kernel_.define("SPILLWAY_ATOMIC_" + StringRef(access.name).drop_front(6).upper(),
                     fmt::format(operation_text, type, access.name + "(at, by)", of));
      return "spillway::" + type;
    }
    const FunctionDecl &helper = written_definition(*access.helper);
    const SourceManager &sources = kernel_.ast.context.getSourceManager();
    const Span whole = kernel_.span_of(*helper.getBody());
    require(whole.file == kernel_.evidence.source.body.file,
            "its loop of swaps is in another file");
    const std::string name = helper.getNameAsString();
    const FunctionDecl &user = *accesses_.frames[0].function;
    bool comes_first = sources.isBeforeInTranslationUnit(helper.getLocation(), user.getLocation());
    for (int frame = access.site.frame; frame > 0; frame = accesses_.frames[frame].call.frame)
      comes_first &= sources.isBeforeInTranslationUnit(
          helper.getLocation(), accesses_.frames[frame].function->getFirstDecl()->getLocation());
    require(comes_first && !helper.isInExternCContext() &&
                helper.getDeclContext()->getRedeclContext()->Encloses(user.getDeclContext()) &&
                !kernel_.ast.may_be_left_out(helper.getLocation(), user.getLocation()) &&
                accesses_.statement_of(access.site) == access.site.node,
            "its loop of swaps is defined later or in another scope, or gives a result");
    const std::string type = unused_name(kernel_.evidence.texts(), name + "_operation");
    std::string text = fmt::format(operation_text, type, name + "(at, by), Value()", of);
    text.pop_back();
    append_new(kernel_.edits,
               {{whole.after(), "\n\n" + replaced(text, "\n  ", "\n" + kernel_.format.step)}});
    return type;
  }

  Place &place_for(const Access &access) {
    const bool is_table =
        shape_.bins > 0 && !has_one_address(accesses_, access) && suits_a_table(accesses_, access);
    for (Place &place : places_)
      if (place.is_table == is_table && place.first->name == access.name &&
          place.first->helper == access.helper &&
          kernel_.ast.context.hasSameType(place.first->type, access.type) &&
          (is_table
               ? place.first->storage == access.storage
               : place.first->address == access.address ||
                     (place.first->site.node == access.site.node && !is_called_by_kernel(access))))
        return place;
    Place &place = places_.emplace_back(Place{&access, is_table});
    place.name = kernel_.fresh_for(access.address, lower_case(access.name.substr(6)) + "_", "");
    place.element = kernel_.type_text(*cast<CallExpr>(access.site.node)->getArg(0), access.type);
    const std::string operation = operation_of(access);
    kernel_.define(is_table ? "SPILLWAY_TABLE" : "SPILLWAY_PENDING",
                   is_table ? table_text : pending_text);
    place.type = is_table ? fmt::format("spillway::Table<{}, {}, {}, {}>", operation, place.element,
                                        shape_.bins, shape_.copies)
                          : fmt::format("spillway::Pending<{}, {}>", operation, place.element);
    return place;
  }

  void redirect(const Access &access) {
    if (access.depends_on_order) kernel_.reorders();
    const auto &call = *cast<CallExpr>(access.site.node);
    const Place &place = place_for(access);
    // A helper's parameter has the name of the first place that it is given.
    const Place &named = *by_call_.emplace(&call, &place).first->second;
    require(&named == &place || (is_called_by_kernel(access) && named.type == place.type),
            "one atomic serves several arrays");
    const Span name = written_out(kernel_.ast.spelling(call.getCallee()->getEndLoc()));
    const Span first = kernel_.span_of(*call.getArg(0));
    require(call.getCallee()->getBeginLoc() == call.getCallee()->getEndLoc() &&
                name.file == first.file &&
                trim(kernel_.ast.text({name.file, name.end, first.begin})) == "(",
            "a macro makes its atomic");
    append_new(kernel_.edits, {{{name.file, name.begin, first.begin, name.line},
                                fmt::format("spillway::defer({}, ", named.name)}});
    if (kernel_.ast.text(name) == "atomicInc") kernel_.replace(*call.getArg(1), "1");
    if (access.site.frame == 0) return;
    require(kernel_.accesses.frames[0].function->getPrimaryTemplate() == nullptr ||
                kernel_.ast.other_builds().type_of(*call.getArg(0)) != Firmness::configurable,
            "a helper has an atomic of a type that a template gives");
    if (passed_.emplace(access.site.frame, &named).second)
      kernel_.pass_down(access.site.frame, fmt::format("{} *{} = nullptr", place.type, named.name),
                        place.name);
  }

  void declare_places() {
    constexpr int64_t pending_slots = 512;
    LaunchRequest &request = kernel_.request;
    int64_t bytes = kernel_.evidence.baseline.resources.shared_bytes;
    for (const Place &place : places_) {
      request.body_parameters.push_back(
          {fmt::format("{} *{}", place.type, place.name), "nullptr", "&" + place.name});
      kernel_.scaffolding.push_back(
          fmt::format("constexpr {} *{} = nullptr;",
                      replaced(place.type, ", " + place.element,
                               ", " + place.first->type.getCanonicalType().getAsString()),
                      place.name));
      if (place.is_table) {
        const std::string bins = kernel_.fresh(place.name + "_bins");
        append(request.before, {fmt::format("__shared__ {} {}[{}];", place.element, bins,
                                            shape_.bins * shape_.copies),
                                fmt::format("{} {}({}, {});", place.type, place.name, bins,
                                            name_of(accesses_, place.first->address))});
        bytes += shape_.bins * shape_.copies * place.first->bytes;
      } else {
        request.before.push_back(fmt::format("{} {};", place.type, place.name));
        if (shape_.meets_block && types_.insert(place.type).second)
          bytes += pending_slots * (place.first->bytes + static_cast<int64_t>(sizeof(void *)));
      }
      request.after.push_back(
          fmt::format("{}.{}();", place.name, shape_.meets_block ? "finish" : "flush"));
    }
    require(bytes <= kernel_.evidence.dialect().static_shared_bytes,
            "its tables would not fit in shared memory");
  }

  Restructuring &kernel_;
  const Accesses &accesses_;
  Shape shape_;
  Premises premises_;
  std::deque<Place> places_;
  std::map<const Stmt *, const Place *> by_call_;
  std::set<std::pair<int, const Place *>> passed_; ///< to a frame, for a parameter
  std::set<std::string> types_;
};

void write(Restructuring &kernel, const std::vector<int64_t> &parameters) {
  if (kernel.evidence.language == Language::opencl)
    return aggregate_in_opencl(kernel, parameters.at(0));
  AtomicAggregator(kernel, {parameters.at(0), parameters.at(1), parameters.at(2) == 1}).write();
}

Proposals propose_local_tables(const Evidence &evidence) {
  Proposals proposals;
  const Draft draft(evidence);
  std::optional<bool> is_scattered;
  survey(draft, [&](Restructuring &kernel) { is_scattered = has_scattered_atomics(kernel); });
  for (const int64_t bins : !is_scattered   ? std::vector<int64_t>{}
                            : *is_scattered ? std::vector<int64_t>{256, 32, 2048}
                                            : std::vector<int64_t>{8})
    offer(proposals, draft, write,
          step_of(moves::aggregate_atomics, evidence, {bins},
                  fmt::format("combine atomics in local memory, {} bins", bins)));
  return proposals;
}

Proposals propose_aggregation(const Evidence &evidence) {
  if (evidence.language == Language::opencl) return propose_local_tables(evidence);
  Proposals proposals;
  const Draft draft(evidence);
  int count = 0;
  int64_t table_bytes = 0; // for each bin
  bool repeats = false;
  survey(draft, [&](Restructuring &kernel) {
    const Accesses &accesses = kernel.accesses;
    std::set<SymbolId> tables;
    for (const Access &access : accesses.all) {
      if (!can_wait(accesses, access)) continue;
      ++count;
      const int loop = accesses.scopes[access.scope].loop;
      repeats |= loop >= 0 && !accesses.varies_in(access.address, loop);
      if (!has_one_address(accesses, access) && suits_a_table(accesses, access) &&
          tables.insert(access.storage).second)
        table_bytes += access.bytes;
    }
  });
  if (count == 0) return proposals;
  const int64_t room = static_cast<int64_t>(
      std::bit_floor<uint64_t>((40 << 10) / std::max<int64_t>(1, table_bytes)));
  std::vector<Shape> shapes{{}};
  if (table_bytes > 0)
    shapes = {{256, std::min<int64_t>(8, room / 256)},
              {1024, std::min<int64_t>(2, room / 1024)},
              {room, 1},
              {64, std::min<int64_t>(32, room / 64)},
              {}};
  const auto step_for = [&](const Shape &shape) {
    return step_of(
        moves::aggregate_atomics, evidence, {shape.bins, shape.copies, shape.meets_block ? 1 : 0},
        shape.bins > 0      ? fmt::format("combine atomics in shared memory, {} bins {} times",
                                          shape.bins, shape.copies)
        : shape.meets_block ? "combine atomics in registers, then in the block"
                            : "combine atomics in registers");
  };
  std::vector<Schedule> launches = persistent_launches(evidence);
  launches.emplace_back();
  // Each table with the likeliest launch, and then each with the next.
  for (const Schedule &launch : launches)
    for (const Shape &shape : shapes)
      if (shape.copies > 0) offer(proposals, draft, write, step_for(shape), launch);
  if (repeats) offer(proposals, draft, write, step_for({.meets_block = false}));
  return proposals;
}

} // namespace

const Move moves::aggregate_atomics{.name = "aggregate-atomics",
                                    .needs = "atomic on global memory",
                                    .phase = Phase::restructure,
                                    .languages = languages(Language::cuda, Language::opencl),
                                    .depends_on_data = true,
                                    .propose = propose_aggregation,
                                    .apply = apply_restructuring<write>};

} // namespace spillway
