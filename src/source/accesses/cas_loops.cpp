#include "source/accesses/cas_loops.h"

namespace spillway {
namespace {

using namespace clang;

class CasReader {
public:
  CasReader(const Accesses &accesses, const CallFrame &call, const Access &swap)
      : accesses_(accesses), symbols_(accesses.symbols), value_(call.arguments[1]), swap_(swap),
        loop_(accesses.loops[accesses.scopes[swap.scope].loop]),
        entry_(accesses.all[call.accesses.first].scope),
        expected_(symbols_.only(swap.value)->operands[0]) {}

  std::optional<Fold> read() {
    const Polynomial *desired =
        argument_of(symbols_.only(swap_.value)->operands[1], "as_(u?int|longlong)");
    if (desired == nullptr || !read_operation(*desired) || !holds_what_it_saw())
      return std::nullopt;
    int outer = loop_.scope;
    while (accesses_.scopes[outer].loop == accesses_.number_of(loop_))
      outer = accesses_.scopes[outer].parent;
    for (int bits = 0; bits < 16; ++bits) {
      case_ = {(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0, (bits & 8) != 0};
      const bool enters = all_hold(accesses_.conditions(outer, entry_));
      const bool tries = all_hold(accesses_.conditions(swap_.scope, outer));
      const bool is_done = tries && case_.succeeds;
      const bool is_needless =
          !is_sum() && (!case_.beats_expected || (tries && !case_.beats_found));
      const bool goes_on = goes_on_after_trip();
      if ((!enters && (is_sum() || case_.beats_first)) || (!goes_on && !is_done && !is_needless) ||
          (is_done && goes_on && is_sum()) ||
          (*desired == value_ && tries && !case_.beats_expected))
        return std::nullopt;
    }
    return is_understood_ ? fold_ : std::nullopt;
  }

private:
  /// What the tests of one trip come to.
  struct Case {
    bool succeeds = false;
    // The value would change what the target held: before the loop, before the swap, and at the
    // swap.
    bool beats_first = false;
    bool beats_expected = false;
    bool beats_found = false;
  };

  bool is_sum() const { return fold_ && fold_->kind == Fold::sum; }

  /// Of a function such as `__float_as_int`.
  const Polynomial *argument_of(const Polynomial &value, const std::string &ending) const {
    const Symbol *call = symbols_.only(value);
    return call != nullptr && call->kind == Symbol::operation &&
                   !match(("^__[a-z]+_" + ending + "\\(0\\)$").c_str(), call->text).empty()
               ? call->operands.data()
               : nullptr;
  }
  const Polynomial *bits_of(const Polynomial &number) const {
    return argument_of(number, "as_(float|double)");
  }
  bool is_expected(const Polynomial &number) const {
    return bits_of(number) != nullptr && *bits_of(number) == expected_;
  }
  bool is_loaded(const Polynomial &value) const {
    const Symbol *load = symbols_.only(value);
    return load != nullptr && load->kind == Symbol::load && load->operands[1] == swap_.address;
  }

  bool read_operation(const Polynomial &desired) {
    if (desired == value_) return true; // its tests tell
    const Symbol *own = symbols_.only(desired);
    if (is_expected(desired - value_)) fold_ = Fold{Fold::sum};
    if (own == nullptr || own->operands.size() < 2) return is_sum();
    const auto arms = ArrayRef(own->operands).take_back(2);
    const bool is_first = arms[0] == value_;
    if (arms[is_first ? 0 : 1] != value_ || !is_expected(arms[is_first ? 1 : 0])) return false;
    if (own->kind == Symbol::choice)
      fold_ = comparison_fold(symbols_, own->operands[0], arms[is_first ? 1 : 0], value_, is_first);
    else if (own->is("min") || own->is("max"))
      fold_ = Fold{own->is("min") ? Fold::minimum : Fold::maximum};
    return fold_.has_value();
  }

  /// Each trip expects what the target has held at some time.
  bool holds_what_it_saw() const {
    const Symbol *own = symbols_.only(expected_);
    const std::function<bool(const Polynomial &)> is_seen = [&](const Polynomial &value) {
      const Symbol *choice = symbols_.only(value);
      return value == swap_.result || value == expected_ ||
             (choice != nullptr && choice->kind == Symbol::choice && is_seen(choice->operands[1]) &&
              is_seen(choice->operands[2]));
    };
    if (own == nullptr || own->kind != Symbol::carried) return false;
    const Carried &one = accesses_.carried_by(*own);
    const Polynomial *number = argument_of(one.entry, "as_(u?int|longlong)");
    return is_loaded(number != nullptr ? *number : one.entry) && is_seen(one.end);
  }

  bool all_hold(const std::vector<Polynomial> &conditions) {
    bool result = true;
    for (const Polynomial &one : conditions) result &= holds(one);
    return result;
  }

  bool goes_on_after_trip() {
    const Symbol *exits = symbols_.only(loop_.condition);
    if (exits == nullptr || !exits->is("until")) return holds(loop_.condition);
    bool result = true;
    for (const auto &[index, test] : llvm::enumerate(exits->operands))
      result &= holds(test) == (index <= (isa<DoStmt>(loop_.site.node) ? 1U : 0U));
    return result;
  }

  bool holds(const Polynomial &condition) {
    if (const auto known = condition.number()) return *known != 0;
    const Symbol *test = symbols_.only(condition);
    const std::vector<Polynomial> parts =
        test != nullptr ? test->operands : std::vector<Polynomial>{};
    if (test != nullptr && test->is("!")) return !holds(parts[0]);
    if (test != nullptr && (test->is("&&") || test->is("||"))) {
      const bool first = holds(parts[0]);
      return holds(parts[1]) ? first || test->is("||") : first && test->is("||");
    }
    if (test != nullptr && test->is("==") &&
        std::ranges::is_permutation(parts, std::array{expected_, swap_.result}))
      return case_.succeeds;
    if (parts.size() == 2) return compares(condition, parts[parts[0] == value_ ? 1 : 0]);
    return is_understood_ = false;
  }

  bool compares(const Polynomial &condition, const Polynomial &held) {
    const Polynomial &bits = bits_of(held) != nullptr ? *bits_of(held) : held;
    const auto found = comparison_fold(symbols_, condition, held, value_, true);
    if (!found || found->compared->kind != NumberType::floating ||
        (bits != expected_ && bits != swap_.result && !is_loaded(bits)))
      return is_understood_ = false;
    // Where the value itself is stored, the test that lets it be so tells which way it goes.
    if (!fold_) {
      fold_ = found;
      for (const Polynomial &one : accesses_.conditions(swap_.scope, entry_))
        for (const Polynomial &part : conjuncts(symbols_, one))
          if (const auto own = comparison_fold(symbols_, part, held, value_, true)) fold_ = own;
    }
    const bool agrees = found->kind == fold_->kind;
    fold_->skips_nan &= agrees;
    return agrees == (bits == expected_      ? case_.beats_expected
                      : bits == swap_.result ? case_.beats_found
                                             : case_.beats_first);
  }

  const Accesses &accesses_;
  const Symbols &symbols_;
  const Polynomial &value_;
  const Access &swap_;
  const Loop &loop_;
  int entry_;
  Polynomial expected_;
  std::optional<Fold> fold_;
  Case case_;
  bool is_understood_ = true;
};

} // namespace

std::optional<Fold> cas_loop_fold(const Accesses &accesses, const CallFrame &call) {
  const ArrayRef<ParmVarDecl *> parameters = call.function->parameters();
  if (parameters.size() != 2 || isa<CXXMethodDecl>(call.function) ||
      !parameters[0]->getType()->isPointerType() ||
      !parameters[1]->getType()->isRealFloatingType() ||
      !accesses.ast.context.hasSameUnqualifiedType(parameters[0]->getType()->getPointeeType(),
                                                   parameters[1]->getType()))
    return std::nullopt;
  const int bytes = number_type(accesses.ast.context, parameters[1]->getType()).bytes;
  const Access *swap = nullptr;
  for (const Access &access : accesses.in(call.accesses)) {
    if (accesses.is_local(access)) continue;
    const bool swaps = access.name == "atomicCAS" && swap == nullptr;
    if ((!swaps && access.kind != Access::read) || access.address != call.arguments[0] ||
        access.bytes != bytes)
      return std::nullopt;
    if (swaps) swap = &access;
  }
  const auto is_own = [&](const Loop &loop) { return call.accesses.holds(loop.accesses.first); };
  if (swap == nullptr || llvm::count_if(accesses.loops, is_own) != 1 ||
      !accesses.loops.back().accesses.holds(accesses.position_of(*swap)))
    return std::nullopt;
  return CasReader(accesses, call, *swap).read();
}

} // namespace spillway
