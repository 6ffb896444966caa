// Divisions by what a launch's arguments decide. The host works out a multiplier for each divisor,
// after Granlund and Montgomery (PLDI 1994, figure 4.1), and a division becomes a multiplication
// and a shift.
//
//   int x = i % width;      becomes      int x = i % divisor(width, magics, 0);
//
// The general kernel has no `magics`, and divides as before.
#include "moves/restructure/restructuring.h"
#include "source/effects.h"

#include <llvm/Support/SaveAndRestore.h>

#include <bit>

namespace spillway {
namespace {

using namespace clang;

constexpr const char *division_text =
    R"(// Multiplying by this, and shifting, divides (Granlund and Montgomery). 32 bits need only `high`.
struct Magic { unsigned low, high, shift; };
template <int Count> struct Magics { Magic of[Count]; };
inline Magic magic_for(long long d) {
  if (d < 1) return {0, 0, 64};
  unsigned shift = 0;
  while ((1ull << shift) < (unsigned long long)d) ++shift;
  unsigned long long rest = (1ull << shift) - d, bits = 0;
  for (int i = 0; i < 64; ++i) {
    rest *= 2, bits *= 2;
    if (rest >= (unsigned long long)d) rest -= d, ++bits;
  }
  return {(unsigned)bits, (unsigned)(bits >> 32), shift};
}
// `value` must be what the launch has made `all[which]` for.
template <typename D> struct Divisor { D value; const Magic *all; int which; bool may_lack_magic; };
template <typename D>
__host__ __device__ Divisor<D> divisor(D value, const Magic *all, int which, bool may_lack_magic = false) {
  return {value, all, which, may_lack_magic};
}
template <typename X, typename D>
__host__ __device__ auto operator/(X x, Divisor<D> d) -> decltype(x / d.value) {
  typedef decltype(x / d.value) T;
  typedef unsigned long long Wide;
  if (!d.all || (d.may_lack_magic && d.all[d.which].shift > 63)) return x / d.value;
  const Magic magic = d.all[d.which];
  const bool is_negative = (T)-1 < (T)1 && (long long)(T)x < 0;
  const Wide size = is_negative ? 0 - (Wide)(T)x : (Wide)(T)x;
  const unsigned low = (unsigned)size, high = sizeof(T) > 4 ? (unsigned)(size >> 32) : 0;
  Wide q = (((Wide)low * (magic.high + 1) >> 32) + low) >> magic.shift;
  if (high != 0 && magic.shift > 0) {
    const Wide m = ((Wide)magic.high << 32 | magic.low) + 1;
    const Wide a = (Wide)high * (unsigned)m + ((Wide)low * (unsigned)m >> 32);
    const Wide t = (m >> 32) * high + (a >> 32) + (((m >> 32) * low + (unsigned)a) >> 32);
    q = (t + ((size - t) >> 1)) >> (magic.shift - 1);
  } else if (high != 0) {
    q = size;
  }
  return (T)(is_negative ? 0 - q : q);
}
template <typename X, typename D>
__host__ __device__ auto operator%(X x, Divisor<D> d) -> decltype(x % d.value) {
  return d.all ? x - x / d * d.value : x % d.value;
}
)";

constexpr const char *assignments_text =
    R"(template <typename X, typename D>
__host__ __device__ X &operator/=(X &x, Divisor<D> d) { return x = (X)(x / d); }
template <typename X, typename D>
__host__ __device__ X &operator%=(X &x, Divisor<D> d) { return x = (X)(x % d); }
)";

// The words of `magic_for`, for a replay.
int64_t shift_for(int64_t d) { return d < 1 ? 64 : std::bit_width<uint64_t>(d - 1); }

template <int word> int64_t multiplier_for(int64_t d) {
  __extension__ using Wide = unsigned __int128;
  return d < 1 ? 0
               : static_cast<uint32_t>((((Wide{1} << shift_for(d)) - d) << 64) / d >> (32 * word));
}

class HostDivider {
public:
  explicit HostDivider(Restructuring &kernel) : kernel_(kernel), accesses_(kernel.accesses) {
    for (const Evaluated &one : accesses_.evaluated)
      if (const auto *division = dyn_cast<BinaryOperator>(one.site.node);
          division != nullptr && is_division(*division))
        read(*division, one);
    std::erase_if(sites_, [](const Division &one) { return one.frames.empty(); });
  }

  size_t count() const { return sites_.size(); }
  bool has_arrays() const {
    return llvm::any_of(sites_, [](const Division &one) { return one.divisors.size() > 1; });
  }

  void write() {
    require(!sites_.empty(), "no division is left");
    name_ = kernel_.fresh("magics");
    kernel_.define("SPILLWAY_DIVISOR", division_text);
    for (const Division &division : sites_) rewrite(division);

    kernel_.test_types({0, accesses_.all.size()});
    KernelParameter parameter{
        name_, {}, fmt::format("const spillway::Magics<{}> {}", divisors_.size(), name_)};
    Strings calls;
    for (const Formula &divisor : divisors_) {
      append(parameter.words, {Formula::computed(multiplier_for<0>, divisor),
                               Formula::computed(multiplier_for<1>, divisor),
                               Formula::computed(shift_for, divisor)});
      calls.push_back(fmt::format("spillway::magic_for({})", divisor.text({"grid", "block"})));
    }
    parameter.argument = name_;
    kernel_.request.launch_declarations.push_back(
        listed(kernel_.format.body + kernel_.format.step,
               fmt::format("{} = {{{{", parameter.declaration), calls, "}};"));
    kernel_.request.kernel_parameters.push_back(parameter);
    kernel_.request.body_parameters.push_back(
        {"const spillway::Magic *" + name_, "nullptr", name_ + ".of"});
    // The compiler does better with a divisor that it knows.
    if (llvm::all_of(sites_, [&](const Division &one) {
          return one.divisors.size() == 1 && is_pinned(one.divisors[0]);
        }))
      kernel_.request.body_parameters.back().pinned = "nullptr";
    kernel_.scaffolding.push_back(
        fmt::format("constexpr const spillway::Magic *{} = nullptr;", name_));
    kernel_.request.advantages.emplace_back("multipliers in place of divisions");
  }

private:
  struct Division {
    const BinaryOperator *node = nullptr;
    std::vector<Polynomial> divisors; ///< several for an element of an array
    std::vector<int> frames;          ///< none once it is ruled out
  };

  bool is_division(const BinaryOperator &node) const {
    return contains(std::array{BO_Div, BO_Rem, BO_DivAssign, BO_RemAssign}, node.getOpcode()) &&
           node.getLHS()->getType()->isIntegerType() && node.getRHS()->getType()->isIntegerType() &&
           node.getLHS()->IgnoreImpCasts()->getType()->isIntegerType() &&
           !node.getLHS()->refersToBitField() &&
           node.getRHS()->IgnoreImpCasts()->getType()->isIntegerType() &&
           kernel_.ast.spelling(node.getOperatorLoc()) &&
           kernel_.ast.span(node.getRHS()->getSourceRange());
  }

  /// All the elements of an array in one of the kernel's arguments.
  std::vector<Polynomial> elements_of(const Expr &divisor, const Polynomial &value,
                                      int frame) const {
    const auto *element = dyn_cast<ArraySubscriptExpr>(divisor.IgnoreParenImpCasts());
    const Symbol *loaded = kernel_.symbols.only(value);
    const Symbol *whole =
        loaded != nullptr && loaded->kind == Symbol::load && loaded->operands.size() == 2
            ? kernel_.symbols.only(loaded->operands[0])
            : nullptr;
    const auto *array = element != nullptr ? kernel_.ast.context.getAsConstantArrayType(
                                                 element->getBase()->IgnoreImpCasts()->getType())
                                           : nullptr;
    if (whole == nullptr || whole->kind != Symbol::argument || array == nullptr ||
        array->getZExtSize() > 16 || !EffectReader(kernel_.ast).of(element->getIdx()).is_pure() ||
        !kernel_.ast.span(element->getIdx()->getSourceRange()))
      return {};
    const Polynomial &start = *accesses_.value_of({element->getBase(), frame});
    const auto offset = start.without(kernel_.symbols.storage_of(start)).number();
    if (!offset) return {};
    return {whole->number, *offset, static_cast<int64_t>(array->getZExtSize())};
  }

  void read(const BinaryOperator &node, const Evaluated &at) {
    const Polynomial *value = accesses_.value_of({node.getRHS(), at.site.frame}, at.position);
    if (value == nullptr) return;
    const bool is_given = kernel_.symbols.any(
        *value, [](SymbolId, const Symbol &one) { return one.kind == Symbol::argument; });
    const bool reads_launch = kernel_.symbols.any(
        *value, [](SymbolId, const Symbol &one) { return one.kind == Symbol::builtin; });
    std::vector<Polynomial> divisors = elements_of(*node.getRHS(), *value, at.site.frame);
    if (is_given && !reads_launch && kernel_.host.has(*value) && kernel_.host.typical(*value) > 0 &&
        kernel_.host.typical(*value) < divisor_limit(node, *value))
      divisors = {*value};
    auto known = std::ranges::find(sites_, node.getOperatorLoc(),
                                   [](const Division &one) { return one.node->getOperatorLoc(); });
    if (known == sites_.end()) {
      sites_.push_back({&node, divisors,
                        divisors.empty() || !can_reach(at.site.frame)
                            ? std::vector<int>{}
                            : std::vector{at.site.frame}});
    } else if (known->divisors != divisors || !can_reach(at.site.frame)) {
      known->frames.clear();
    } else if (!known->frames.empty()) {
      known->frames.push_back(at.site.frame);
    }
  }

  /// Arithmetic on arguments may have wrapped, in a narrower type, before it became the divisor.
  int64_t divisor_limit(const BinaryOperator &node, const Polynomial &divisor) const {
    const Symbol *given = kernel_.symbols.only(divisor);
    const bool stays_wide =
        given != nullptr && given->type.bytes == 8 &&
        llvm::all_of(accesses_.evaluated, [&](const Evaluated &one) {
          const QualType type = cast<Expr>(one.site.node)->getType();
          return one.value != divisor || kernel_.ast.context.getTypeSize(type) == 64;
        });
    return stays_wide && kernel_.ast.context.getTypeSize(node.getRHS()->getType()) == 64 &&
                   kernel_.host.typical(divisor) > INT32_MAX
               ? INT64_MAX
               : int64_t{1} << 31;
  }

  bool is_pinned(const Polynomial &divisor) const {
    return !kernel_.symbols.any(divisor, [&](SymbolId, const Symbol &symbol) {
      return symbol.kind == Symbol::argument &&
             llvm::none_of(kernel_.request.facts, [&](const Fact &fact) {
               return fact.kind == Fact::equals &&
                      fact.input.name(kernel_.evidence.source) == symbol.text;
             });
    });
  }

  bool can_reach(int frame) const try {
    const llvm::SaveAndRestore unchanged(kernel_.edits);
    kernel_.pass_down(frame, "", "");
    return true;
  } catch (const Refusal &) {
    return false;
  }

  size_t number_of(const std::vector<Formula> &run) {
    const auto known = std::ranges::search(divisors_, run).begin();
    const size_t first = known - divisors_.begin();
    if (known == divisors_.end()) append(divisors_, run);
    return first;
  }

  void rewrite(const Division &division) {
    const Expr &divisor = *division.node->getRHS();
    std::string which;
    if (division.divisors.size() == 1) {
      kernel_.test_between(division.divisors[0], 1,
                           divisor_limit(*division.node, division.divisors[0]));
      which = std::to_string(number_of({*kernel_.host.formula(division.divisors[0])}));
    } else {
      const auto &element = *cast<ArraySubscriptExpr>(divisor.IgnoreParenImpCasts());
      const ParmVarDecl &parameter =
          *accesses_.frames[0].function->getParamDecl(*division.divisors[0].number());
      const NumberType type = number_type(kernel_.ast.context, element.getType());
      std::vector<Formula> run;
      for (int64_t i = 0; i < *division.divisors[2].number(); ++i) {
        const int64_t offset = *division.divisors[1].number() + (i * type.bytes);
        const auto path = accesses_.path_to(parameter.getType(), offset);
        require(path.has_value(), "it divides by a member that the launch cannot name");
        run.push_back(Formula::argument(parameter.getNameAsString() + *path,
                                        {static_cast<int>(parameter.getFunctionScopeIndex()),
                                         static_cast<int>(offset), type.bytes,
                                         type.kind == NumberType::is_signed}));
      }
      const size_t first = number_of(run);
      which = fmt::format("{}(int){}, true", first == 0 ? "" : fmt::format("{} + ", first),
                          kernel_.operand_text(*element.getIdx()));
    }
    if (division.node->isAssignmentOp())
      kernel_.define("SPILLWAY_DIVISOR_ASSIGNMENTS", assignments_text);
    const auto *parenthesised = dyn_cast<ParenExpr>(divisor.IgnoreImpCasts());
    if (parenthesised != nullptr && kernel_.ast.spelling(parenthesised->getLParen()) &&
        kernel_.ast.span(parenthesised->getSubExpr()->getSourceRange())) {
      kernel_.wrap(divisor, "spillway::divisor", "");
      kernel_.wrap(*parenthesised->getSubExpr(), "", fmt::format(", {}, {}", name_, which));
    } else {
      kernel_.wrap(divisor, "spillway::divisor(", fmt::format(", {}, {})", name_, which));
    }
    for (const int frame : division.frames)
      kernel_.pass_down(frame, fmt::format("const spillway::Magic *{} = nullptr", name_), name_);
  }

  Restructuring &kernel_;
  const Accesses &accesses_;
  std::vector<Division> sites_;
  std::vector<Formula> divisors_;
  std::string name_;
};

void write(Restructuring &kernel, const std::vector<int64_t> &) { HostDivider(kernel).write(); }

Proposals propose_multipliers(const Evidence &evidence) {
  Proposals proposals;
  const Draft draft(evidence);
  size_t count = 0;
  bool has_arrays = false;
  survey(draft, [&](Restructuring &kernel) {
    const HostDivider divider(kernel);
    count = divider.count();
    has_arrays = divider.has_arrays();
  });
  if (count == 0) return proposals;
  const Step step =
      step_of(moves::host_division, evidence, {}, "divide by multipliers from the host");
  // An array of multipliers stays out of local memory only once the loop over it is unrolled.
  for (const Schedule &constants : propose(moves::constants, evidence).schedules)
    if (has_arrays && llvm::all_of(constants, [](const Step &one) { return one.price <= 0.01; }))
      offer(proposals, draft, write, step, constants);
  for (const Move *move : {&moves::narrow_indices, &moves::ranges})
    if (const auto helping = propose(*move, evidence).schedules; !helping.empty())
      offer(proposals, draft, write, step, helping[0]);
  offer(proposals, draft, write, step);
  return proposals;
}

} // namespace

const Move moves::host_division{.name = "host-division",
                                .needs = "division by what its arguments decide",
                                .phase = Phase::restructure,
                                .languages = languages(Language::cuda),
                                .propose = propose_multipliers,
                                .apply = apply_restructuring<write>};

} // namespace spillway
