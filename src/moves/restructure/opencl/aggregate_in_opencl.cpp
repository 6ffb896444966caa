// A work-group combines its atomics on an array's first elements in local memory, and makes one for
// each of those when it ends. A `return` becomes a jump to that end.
//
//   atomic_inc(&counts[bin]);
// becomes
//   k_add_uint(counts_table, 256, counts, &counts[bin], 1);
#include "moves/restructure/opencl/opencl_forms.h"
#include "moves/restructure/opencl/overlap_tests.h"
#include "source/effects.h"
#include "source/other_builds.h"

namespace spillway {
namespace {

using namespace clang;

constexpr const char *defer_text =
    R"(// An atomic on one of the first `in_table` elements of `array` goes to `table`.
{0} void {1}(__local {2} *table, size_t in_table,
    volatile __global {2} *array, volatile __global {2} *at, {2} value) {{
  if ((size_t)(at - array) < in_table) {3}(table + (at - array), value);
  else {3}(at, value);
}}
)";

bool can_wait(const Accesses &accesses, const Access &access) {
  return access.kind == Access::atomic && access.storage >= 0 &&
         accesses.storage_of(access)->kind == Storage::memory &&
         accesses.storage_of(access)->is_argument && atomic_fold(access.name) && access.bytes == 4;
}

/// What leaves a value as it is.
std::string identity_of(Fold::Kind kind, bool is_signed) {
  if (kind == Fold::maximum && is_signed) return "INT_MIN";
  if (kind == Fold::minimum && is_signed) return "INT_MAX";
  return kind != Fold::minimum && kind != Fold::bit_and ? "0" : is_signed ? "-1" : "UINT_MAX";
}

class TableWriter {
public:
  TableWriter(Restructuring &kernel, int64_t bins)
      : kernel_(kernel), accesses_(kernel.accesses), bins_(bins), bin_(kernel.fresh("bin")),
        rank_(kernel.fresh("rank")), items_(kernel.fresh("items")) {}

  void write() {
    require_nothing_opaque(accesses_);
    require(!cooperates(accesses_), "its work-items already work together");
    std::map<SymbolId, std::vector<const Access *>> arrays;
    for (const Access &access : accesses_.all) {
      require(!access.is_used, "it uses the result of an atomic");
      if (can_wait(accesses_, access)) arrays[access.storage].push_back(&access);
    }
    require(!arrays.empty(), "no atomic is left");
    const Dialect &dialect = kernel_.evidence.dialect();
    require(std::ssize(arrays) * bins_ * 4 <= dialect.static_shared_bytes / 2,
            "its tables would not fit in local memory");
    opening_ = {"// The work-group combines its atomics here.",
                fmt::format("const uint {} = {};", rank_, dialect.thread_in_block),
                fmt::format("const uint {} = {};", items_, dialect.threads_in_block)};
    for (const auto &[storage, atomics] : arrays) add_table(atomics);
    const std::string barrier = "barrier(CLK_LOCAL_MEM_FENCE);";
    opening_.push_back(barrier);
    kernel_.open_body_with(replaced(join(opening_, "\n"), "\n", "\n" + kernel_.format.body));
    closing_.insert(closing_.begin(), barrier);
    if (const std::string label = kernel_.fresh("flush"); jump_to(label))
      closing_[0].insert(0, label + ": ");
    kernel_.close_body_with(closing_);
    kernel_.request.declares_locals = true;
  }

private:
  void add_table(const std::vector<const Access *> &atomics) {
    const Access &first = *atomics[0];
    const VarDecl &array = *accesses_.storage_of(first)->variable;
    const std::string name = array.getNameAsString();
    const Fold::Kind kind = *atomic_fold(first.name);
    const bool is_signed = first.type->isSignedIntegerType();
    require(never_changes(array) && array.getType()->isPointerType() &&
                !declares(*accesses_.frames[0].function->getBody(), name) &&
                kernel_.ast.other_builds().type_of(array) == Firmness::fixed &&
                llvm::all_of(
                    atomics,
                    [&](const Access *one) {
                      return atomic_fold(one->name) == kind && one->site.frame == 0 &&
                             one->type.getCanonicalType().getTypePtr() ==
                                 array.getType()->getPointeeType().getCanonicalType().getTypePtr();
                    }),
            "an array's atomics are of several kinds or types, or in a helper");
    const std::string type = is_signed ? "int" : "uint";
    const std::string operation =
        kind == Fold::sum ? "add" : first.name.substr(first.name.find('_') + 1);
    const std::string atomic = "atomic_" + operation;
    const std::string helper =
        unused_name(kernel_.evidence.texts(),
                    fmt::format("{}_{}_{}", kernel_.evidence.source.identifier, operation, type));
    kernel_.define(helper, fmt::format(defer_text, kernel_.evidence.dialect().inline_function,
                                       helper, type, atomic));
    const std::string table = kernel_.fresh(name + "_table");
    const std::string identity = identity_of(kind, is_signed);
    const std::string each =
        fmt::format("for (uint {0} = {1}; {0} < {2}; {0} += {3})", bin_, rank_, bins_, items_);
    append(opening_,
           {fmt::format("__local {} {}[{}];", type, table, bins_),
            kernel_.controlled(each, {fmt::format("{}[{}] = {};", table, bin_, identity)})});
    closing_.push_back(
        kernel_.controlled(each, {fmt::format("if ({0}[{1}] != {2}) {3}({4} + {1}, {0}[{1}]);",
                                              table, bin_, identity, atomic, name)}));
    for (const Access *access : atomics)
      redirect(*access,
               fmt::format("{}({}, {}, {}, ", helper, table, bins_for(*access, name), name));
  }

  /// The number of bins, or 0 if the loop that has the atomic may read one.
  std::string bins_for(const Access &atomic, const std::string &array) {
    const int outermost = outermost_loop(accesses_, atomic);
    const size_t first = first_that_may_follow(accesses_, atomic);
    std::optional<OverlapTests> tests;
    for (const Access &other : accesses_.all) {
      const bool is_atomic = other.kind == Access::atomic;
      if (!may_overlap(accesses_, atomic, other) ||
          (is_atomic
               ? atomic_fold(other.name) == atomic_fold(atomic.name) && other.type == atomic.type
               : accesses_.position_of(other) < first))
        continue;
      // Other work-items come between two atomics at an address that all of them share.
      if (is_atomic && other.storage != atomic.storage &&
          !(accesses_.varies_by_thread(atomic.address) &&
            accesses_.varies_by_thread(other.address)))
        continue;
      require(outermost >= 0, "it may touch the target of an atomic in another way too");
      if (!tests) tests.emplace(kernel_, accesses_.loops[outermost]);
      tests->add(other, array + "[0]", bins_);
    }
    if (!tests) return std::to_string(bins_);
    const std::string name = kernel_.fresh(array + "_bins");
    kernel_.surround(accesses_.loops[outermost].site,
                     {fmt::format("const size_t {} ={} ? {} : 0;", name, tests->text(), bins_)},
                     {});
    return name;
  }

  void redirect(const Access &access, const std::string &opening) {
    const auto &call = *cast<CallExpr>(access.site.node);
    const Span name = written_out(kernel_.ast.token(call.getBeginLoc()));
    kernel_.edits.push_back(
        {{name.file, name.begin, kernel_.span_of(*call.getArg(0)).begin, name.line}, opening});
    if (access.name.ends_with("_sub"))
      kernel_.wrap(*call.getArg(1), "-(uint)(", ")");
    else if (call.getNumArgs() == 1)
      kernel_.wrap(*call.getArg(0), "", access.name.ends_with("_inc") ? ", 1" : ", -1");
  }

  /// Returns whether there is any `return`.
  bool jump_to(const std::string &label) {
    bool has_any = false;
    each_node(accesses_.frames[0].function->getBody(), [&](const Stmt &node) {
      if (!isa<ReturnStmt>(node)) return;
      require(cast<ReturnStmt>(node).getRetValue() == nullptr, "it returns a call");
      kernel_.edits.push_back(
          {written_out(kernel_.ast.token(node.getBeginLoc())), "goto " + label});
      has_any = true;
    });
    return has_any;
  }

  Restructuring &kernel_;
  const Accesses &accesses_;
  int64_t bins_;
  std::string bin_;
  std::string rank_;
  std::string items_;
  Strings opening_;
  Strings closing_;
};

} // namespace

std::optional<bool> has_scattered_atomics(const Restructuring &kernel) {
  std::optional<bool> found;
  for (const Access &access : kernel.accesses.all)
    if (can_wait(kernel.accesses, access))
      found = found.value_or(false) || !access.address.without(access.storage).number();
  return found;
}

void aggregate_in_opencl(Restructuring &kernel, int64_t bins) { TableWriter(kernel, bins).write(); }

} // namespace spillway
