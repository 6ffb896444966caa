// Divisions by what a launch's arguments decide. The host works out a multiplier for each divisor,
// and a division becomes a multiplication and a shift.
//
//   int x = i % width;      becomes      int x = i % divisor<31>(width, magics, 0);
//
// The general kernel has no `magics`, and divides as before.
#include "moves/restructure/magnitude.h"
#include "moves/restructure/multipliers.h"
#include "source/effects.h"

#include <llvm/Support/SaveAndRestore.h>

namespace spillway {
namespace {

using namespace clang;

class HostDivider {
public:
  explicit HostDivider(Restructuring &kernel)
      : kernel_(kernel), accesses_(kernel.accesses), magnitudes_(kernel) {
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

  /// A dividend has 64 bits, and may need them.
  bool may_be_wide() {
    return llvm::any_of(sites_, [&](const Division &one) { return bits_for(one, true) == 64; });
  }

  void write(bool expects_wide) {
    require(!sites_.empty(), "no division is left");
    require(llvm::all_of(accesses_.all,
                         [](const Access &one) {
                           return one.kind != Access::opaque ||
                                  isa<Expr, AsmStmt, DeclStmt>(one.site.node);
                         }),
            "it has a `goto`");
    name_ = kernel_.fresh("magics");
    std::vector<Polynomial> small;
    for (const Division &division : sites_) {
      const int bits = bits_for(division, expects_wide);
      if (bits == 31) append(small, division.dividends);
      rewrite(division, bits);
    }
    if (!small.empty()) magnitudes_.test(small, int64_t{1} << 31);

    kernel_.test_types({0, accesses_.all.size()});
    KernelParameter parameter{
        name_, {}, fmt::format("const spillway::Magics<{}> {}", divisors_.size(), name_)};
    Strings calls;
    for (const Formula &divisor : divisors_) {
      append(parameter.words, magic_words(divisor));
      calls.push_back(magic_call(kernel_, divisor));
    }
    parameter.argument = name_;
    kernel_.request.launch_declarations.push_back(
        listed(kernel_.format.body + kernel_.format.step,
               fmt::format("{} = {{{{", parameter.declaration), calls, "}};"));
    if (has_arrays()) parameter.declaration.insert(0, define_in_place(kernel_));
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
    std::vector<Polynomial> dividends;
  };

  bool is_division(const BinaryOperator &node) const {
    return contains(std::array{BO_Div, BO_Rem, BO_DivAssign, BO_RemAssign}, node.getOpcode()) &&
           node.getLHS()->getType()->isIntegerType() && node.getRHS()->getType()->isIntegerType() &&
           node.getLHS()->IgnoreImpCasts()->getType()->isIntegerType() &&
           llvm::none_of(node.children(),
                         [](const Stmt *side) { // which is promoted by its width
                           return cast<Expr>(side)->IgnoreImpCasts()->getSourceBitField() !=
                                  nullptr;
                         }) &&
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
      sites_.push_back({&node,
                        divisors,
                        divisors.empty() || !can_reach(at.site.frame) ? std::vector<int>{}
                                                                      : std::vector{at.site.frame},
                        {dividend_of(node, at)}});
    } else if (known->divisors != divisors || !can_reach(at.site.frame)) {
      known->frames.clear();
    } else if (!known->frames.empty()) {
      known->frames.push_back(at.site.frame);
      known->dividends.push_back(dividend_of(node, at));
    }
  }

  Polynomial dividend_of(const BinaryOperator &node, const Evaluated &at) const {
    const Occurrence site{node.getLHS(), at.site.frame};
    if (!node.isAssignmentOp()) return *accesses_.value_of(site, at.position);
    for (const Access &access : llvm::reverse(accesses_.in({0, at.position})))
      if (access.site == site) return access.value;
    return -1;
  }

  /// It is shown to be 0 or more, and to have room to spare in the recorded launch.
  bool is_small(const Polynomial &dividend) {
    if (std::ranges::count(accesses_.all, Access::opaque, &Access::kind) > 0 ||
        !magnitudes_.is_never_negative(dividend) || !magnitudes_.of(dividend))
      return false;
    const llvm::SaveAndRestore trial(kernel_.request.tests, {});
    magnitudes_.test({dividend}, roomy_int / 2);
    return llvm::all_of(kernel_.request.tests, [&](const Formula &test) {
      return test.holds_for(kernel_.evidence.main_launch());
    });
  }

  int bits_for(const Division &division, bool expects_wide) {
    if (division.divisors.size() == 1 &&
        divisor_limit(*division.node, division.divisors[0]) == INT64_MAX)
      return 64;
    if (llvm::all_of(division.dividends, [&](const Polynomial &one) { return is_small(one); }))
      return 31;
    return expects_wide && kernel_.ast.context.getTypeSize(division.node->getLHS()->getType()) == 64
               ? 64
               : 32;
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

  void read_in_place(const ParmVarDecl &parameter) {
    const auto start = kernel_.ast.token(parameter.getBeginLoc());
    if (start && !parameter.hasAttrs() &&
        !kernel_.evidence.source.parameters.at(parameter.getFunctionScopeIndex()).uncopied)
      append_new(
          kernel_.request.in_special_head,
          {{kernel_.in_original(start->before()),
            define_in_place(kernel_) + (parameter.getType().isConstQualified() ? "" : "const ")}});
  }

  void rewrite(const Division &division, int bits) {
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
      const std::string element_0 = run.at(0).text({"grid", "block"});
      if (const std::string test =
              fmt::format("sizeof {} <= {} * sizeof {}", element_0.substr(0, element_0.rfind('[')),
                          run.size(), element_0);
          !contains(kernel_.request.build_tests, test))
        kernel_.request.build_tests.push_back(test);
      read_in_place(parameter);
      const size_t first = number_of(run);
      which = fmt::format("{}(int){}, true", first == 0 ? "" : fmt::format("{} + ", first),
                          kernel_.operand_text(*element.getIdx()));
    }
    define_division(kernel_, bits, division.node->isAssignmentOp());
    const std::string function = fmt::format("spillway::divisor<{}>", bits);
    const auto *parenthesised = dyn_cast<ParenExpr>(divisor.IgnoreImpCasts());
    if (parenthesised != nullptr && kernel_.ast.spelling(parenthesised->getLParen()) &&
        kernel_.ast.span(parenthesised->getSubExpr()->getSourceRange())) {
      kernel_.wrap(divisor, function, "");
      kernel_.wrap(*parenthesised->getSubExpr(), "", fmt::format(", {}, {}", name_, which));
    } else {
      kernel_.wrap(divisor, function + "(", fmt::format(", {}, {})", name_, which));
    }
    for (const int frame : division.frames)
      kernel_.pass_down(frame, fmt::format("const spillway::Magic *{} = nullptr", name_), name_);
  }

  Restructuring &kernel_;
  const Accesses &accesses_;
  Magnitudes magnitudes_;
  std::vector<Division> sites_;
  std::vector<Formula> divisors_;
  std::string name_;
};

void write(Restructuring &kernel, const std::vector<int64_t> &parameters) {
  HostDivider(kernel).write(parameters.at(0) == 1);
}

Proposals propose_multipliers(const Evidence &evidence) {
  Proposals proposals;
  const Draft draft(evidence);
  size_t count = 0;
  bool has_arrays = false;
  bool may_be_wide = false;
  survey(draft, [&](Restructuring &kernel) {
    HostDivider divider(kernel);
    may_be_wide = divider.may_be_wide();
    count = divider.count();
    has_arrays = divider.has_arrays();
  });
  if (count == 0) return proposals;
  const Step step =
      step_of(moves::host_division, evidence, {0}, "divide by multipliers from the host");
  // With a known rank, the loop over an array of divisors is unrolled.
  for (const Schedule &constants : propose(moves::constants, evidence).schedules)
    if (has_arrays && llvm::all_of(constants, [](const Step &one) { return one.price <= 0.01; }))
      offer(proposals, draft, write, step, constants);
  for (const Move *move : {&moves::narrow_indices, &moves::ranges})
    if (const auto helping = propose(*move, evidence).schedules; !helping.empty())
      offer(proposals, draft, write, step, helping[0]);
  offer(proposals, draft, write, step);
  if (may_be_wide)
    offer(proposals, draft, write,
          step_of(moves::host_division, evidence, {1},
                  "divide 64 bits by multipliers from the host"));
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
