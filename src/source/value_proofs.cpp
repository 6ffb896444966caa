// What a variable's initialiser proves: that it can be evaluated again, that it is the same in all
// threads, and how large it can be.
#include "source/body_reader.h"
#include "source/other_builds.h"

#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>
#include <llvm/Support/CheckedArithmetic.h>

namespace spillway {
namespace {

using namespace clang;

constexpr uint64_t largest_block = 1024;
constexpr uint64_t largest_work_group = 1 << 16; // OpenCL sets no limit, and CPUs allow thousands

/// A product of floats, or its negation.
bool is_product(const Expr &written) {
  const Expr *node = written.IgnoreParenCasts();
  if (const auto *unary = dyn_cast<UnaryOperator>(node)) return is_product(*unary->getSubExpr());
  const auto *binary = dyn_cast<BinaryOperator>(node);
  return binary != nullptr && binary->isMultiplicativeOp() && node->getType()->isFloatingType();
}

struct Traits {
  bool repeatable = true;
  bool uniform = true;
  bool varies = false;
  Recipe recipe;

  void add(const Traits &part) {
    repeatable &= part.repeatable;
    uniform &= part.uniform;
    varies |= part.varies;
    append(recipe.operands, part.recipe.operands);
    recipe.operations += part.recipe.operations;
    recipe.loads |= part.recipe.loads;
  }
};

Bound fixed(std::optional<uint64_t> most) {
  return [most](const Ceilings &) { return most; };
}

std::optional<uint64_t> combined(BinaryOperatorKind kind, std::optional<uint64_t> a,
                                 std::optional<uint64_t> b) {
  if (kind == BO_And && (a || b)) return std::min(a.value_or(UINT64_MAX), b.value_or(UINT64_MAX));
  if (!a || !b) return std::nullopt;
  if (kind == BO_Add) return llvm::checkedAddUnsigned(*a, *b);
  if (kind == BO_Mul) return llvm::checkedMulUnsigned(*a, *b);
  if (kind == BO_Rem) return std::min(*a, *b);
  return kind == BO_Div || kind == BO_Shr ? a : std::nullopt;
}

class Prover {
public:
  explicit Prover(BodyReading &reading)
      : reading_(reading), context_(reading.reader.ast.context),
        builds_(reading.reader.ast.other_builds()), values_(reading.body.values),
        in_kernel_(reading.function.hasAttr<CUDAGlobalAttr>() ||
                   reading.function.hasAttr<DeviceKernelAttr>()) {}

  void run() {
    for (auto [value, variable] : llvm::zip(values_, reading_.variables)) {
      const Expr *initialiser =
          value.statement >= 0 && value.elements == 0 ? variable->getInit() : nullptr;
      Traits traits = initialiser != nullptr ? traits_of(*initialiser)
                                             : Traits{false, in_kernel_ && value.statement < 0,
                                                      !in_kernel_ || value.statement >= 0};
      if (initialiser != nullptr && !builds_.doubt(*initialiser).empty()) {
        traits.repeatable = traits.uniform = false;
        initialiser = nullptr;
      }
      const auto text = initialiser != nullptr
                            ? reading_.reader.ast.span(initialiser->getSourceRange())
                            : std::nullopt;
      value.varies = traits.varies;
      value.uniform = traits.uniform && !value.is_assigned();
      value.bound = !value.is_assigned() ? named_bound(value, *variable, initialiser)
                                         : counter_bound(value, *variable);
      if (reading_.function.isTemplateInstantiation()) { // an edit reaches other instantiations too
        value.uniform = false;
        value.bound = fixed({});
      }
      if (!traits.repeatable || value.is_assigned() || !text || may_read_otherwise_later(*text))
        continue;
      value.recipe = traits.recipe;
      value.recipe->is_product = is_product(*initialiser);
      value.recipe->text = reading_.reader.ast.text(*text);
    }
  }

private:
  /// Further on in the function, a macro in it may have been defined anew.
  bool may_read_otherwise_later(const Span &text) const {
    const auto end = reading_.reader.ast.place(reading_.function.getBody()->getEndLoc());
    return !end ||
           llvm::any_of(builds_.file(text.file).directives_in(text.end, end->end),
                        [](const Directive &one) {
                          return contains(std::array{"define", "undef", "include"}, one.name);
                        });
  }

  /// A qualifier that comes from a macro or a typedef may be missing in another build.
  bool is_written(const VarDecl &pointer, const char *qualifier) const {
    const auto head = builds_.text_around({pointer.getBeginLoc(), pointer.getLocation()});
    return head && llvm::any_of(builds_.file(head->file).code_in(head->begin, head->end),
                                [&](const spillway::Token &word) {
                                  return StringRef(word.text).trim('_') == qualifier &&
                                         !builds_.is_macro(word.text);
                                });
  }

  /// `threadIdx`, `get_local_id` and their like; empty for anything else.
  std::string builtin_in(const Expr &node) const {
    if (const auto *property = dyn_cast<PseudoObjectExpr>(&node))
      return builtin_in(*property->getSyntacticForm());
    const auto *call = dyn_cast<CallExpr>(&node);
    if (call != nullptr && !isa<CXXMemberCallExpr>(call)) {
      const FunctionDecl *callee = call->getDirectCallee();
      return callee == nullptr || reading_.reader.is_users(callee) ||
                     (!callee->isImplicit() && reading_.reader.ast.place(callee->getLocation()))
                 ? ""
                 : callee->getNameAsString();
    }
    const Expr *base = call != nullptr ? call->getCallee() : &node;
    if (!isa<MemberExpr, MSPropertyRefExpr>(base)) return "";
    while (!isa<DeclRefExpr>(base = base->IgnoreParenImpCasts())) {
      if (const auto *member = dyn_cast<MemberExpr>(base))
        base = member->getBase();
      else if (const auto *property = dyn_cast<MSPropertyRefExpr>(base))
        base = property->getBaseExpr();
      else if (const auto *opaque = dyn_cast<OpaqueValueExpr>(base))
        base = opaque->getSourceExpr();
      else
        return "";
    }
    const ValueDecl &object = *cast<DeclRefExpr>(base)->getDecl();
    return reading_.reader.ast.place(object.getLocation()) ? "" : object.getNameAsString();
  }

  /// Constant memory, or what a kernel's `const` and `restrict` parameter points to: C forbids any
  /// change of that while the kernel runs.
  bool is_unchanged(const Expr &pointer) const {
    const QualType type = pointer.IgnoreParenImpCasts()->getType();
    const int number = reading_.number_of(variable_named(&pointer));
    if (!type->isPointerType() || number < 0 || type->getPointeeType().isVolatileQualified())
      return false;
    const VarDecl &variable = *reading_.variables[number];
    return (type->getPointeeType().getAddressSpace() == LangAS::opencl_constant &&
            is_written(variable, "constant")) ||
           (in_kernel_ && values_[number].statement < 0 && type.isRestrictQualified() &&
            is_written(variable, "restrict") && type->getPointeeType().isConstQualified() &&
            type->getPointeeType().getAddressSpace() != LangAS::opencl_local);
  }

  Traits traits_of_variable(const DeclRefExpr &use) const {
    const int number = reading_.number_of(use.getDecl());
    if (number < 0) return {false, false};
    const LocalValue &value = values_[number];
    return {!value.is_assigned() && value.named_once && value.elements == 0,
            value.uniform,
            value.varies,
            {.operands = {number}}};
  }

  bool is_constant_everywhere(const DeclRefExpr &use) const {
    const auto place = reading_.reader.ast.place(use.getLocation());
    const bool is_hidden = llvm::any_of(values_, [&](const LocalValue &value) {
      return value.name == use.getDecl()->getNameAsString();
    });
    return place && !is_hidden && builds_.is_declared_alike(*use.getDecl(), *place);
  }

  Traits traits_of(const Expr &written) const {
    const Expr &node = *written.IgnoreParens();
    if (node.containsErrors()) return {false, false};
    if (isa<IntegerLiteral, FloatingLiteral>(node)) return {};
    if (const auto *use =
            dyn_cast<DeclRefExpr>(&node)) // a local constant's name may be hidden further on
      return reading_.reader.constant(use) && is_constant_everywhere(*use)
                 ? Traits{use->getDecl()->isDefinedOutsideFunctionOrMethod()}
                 : traits_of_variable(*use);
    const std::string builtin = builtin_in(node);
    const bool of_thread = !match("^(threadIdx|get_(global|local)_id)$", builtin).empty();
    if (of_thread ||
        !match("^(blockIdx|blockDim|gridDim|get_(group_id|num_groups|(global|local)_size))$",
               builtin)
             .empty()) {
      const auto *call = builtin.starts_with("get_") ? dyn_cast<CallExpr>(&node) : nullptr;
      const bool steady =
          call == nullptr || (call->getNumArgs() == 1 && reading_.reader.constant(call->getArg(0)));
      return {steady, steady && !of_thread, of_thread, {.operations = 1}};
    }
    const auto *subscript = dyn_cast<ArraySubscriptExpr>(&node);
    const auto *unary = dyn_cast<UnaryOperator>(&node);
    const auto *call = dyn_cast<CallExpr>(&node);
    const bool computes = subscript != nullptr ? is_unchanged(*subscript->getBase())
                          : unary != nullptr   ? unary->isArithmeticOp()
                          : call != nullptr
                              ? !match("^(min|max|abs|clamp|m(ad|ul)24|(fabs|fmin|fmax|floor|ceil|"
                                       "sqrt|exp|log|pow|sin|cos)f?)$",
                                       builtin)
                                     .empty()
                              : isa<BinaryOperator, CastExpr, ConditionalOperator>(node) &&
                                    changed_by(node) == nullptr;
    Traits traits{computes,
                  computes,
                  false,
                  {.operations = isa<CastExpr>(node) ? 0
                                 : call != nullptr   ? 4
                                                     : 1,
                   .loads = subscript != nullptr}};
    for (const Stmt *child : node.children())
      if (const auto *operand = dyn_cast_or_null<Expr>(child);
          operand != nullptr && (call == nullptr || operand != call->getCallee()))
        traits.add(traits_of(*operand));
    return traits;
  }

  /// What passes the type's range would wrap: an unsigned one still holds it, and a signed one does
  /// not.
  Bound within(QualType type, const Bound &bound) const {
    if (!type->isIntegerType() || context_.getIntWidth(type) > 64) return fixed({});
    const bool is_signed = type->isSignedIntegerType();
    const uint64_t most = llvm::maxUIntN(context_.getIntWidth(type) - (is_signed ? 1 : 0));
    return [=](const Ceilings &ceilings) {
      const auto found = bound(ceilings);
      return found && *found <= most ? found : is_signed ? std::nullopt : std::optional(most);
    };
  }

  /// No macro makes it, and no typedef gives it its range.
  bool is_written_out(const Expr &node) const { return builds_.type_of(node) == Firmness::fixed; }

  Bound bound_of(const Expr &written) const {
    const Expr &node = *written.IgnoreParens();
    if (const auto number = isa<IntegerLiteral>(node) ? builds_.written_number(node) : std::nullopt)
      return fixed(number);
    if (!is_written_out(written)) return fixed({});
    const std::string builtin = builtin_in(node);
    const uint64_t threads = context_.getLangOpts().OpenCL ? largest_work_group : largest_block;
    if (builtin == "threadIdx" || builtin == "get_local_id") return fixed(threads - 1);
    if (builtin == "blockDim" || builtin == "get_local_size") return fixed(threads);
    Bound bound = fixed({});
    const auto *use = dyn_cast<DeclRefExpr>(&node);
    if (const int number = use != nullptr ? reading_.number_of(use->getDecl()) : -1;
        number >= 0 && values_[number].bound)
      bound = values_[number].bound;
    else if (const auto *conversion = dyn_cast<CastExpr>(&node))
      bound = bound_of(*conversion->getSubExpr());
    else if (const auto *binary = dyn_cast<BinaryOperator>(&node))
      bound = [kind = binary->getOpcode(), a = bound_of(*binary->getLHS()),
               b = bound_of(*binary->getRHS())](const Ceilings &ceilings) {
        return combined(kind, a(ceilings), b(ceilings));
      };
    return within(node.getType(), bound);
  }

  Bound named_bound(const LocalValue &value, const VarDecl &variable,
                    const Expr *initialiser) const {
    if (!value.type_is_fixed) return fixed({});
    return within(variable.getType(), [name = value.named_once ? value.name : "",
                                       own = initialiser != nullptr
                                                 ? bound_of(*initialiser)
                                                 : fixed({})](const Ceilings &ceilings) {
      return ceilings.contains(name) ? std::optional(ceilings.at(name)) : own(ceilings);
    });
  }

  /// For `for (T i = START; i < END; i += STEP)`, where nothing else assigns `i`.
  Bound counter_bound(const LocalValue &value, const VarDecl &variable) const {
    if (!value.type_is_fixed) return fixed({});
    const auto *loop = dyn_cast_or_null<ForStmt>(
        reading_.parents.getParent(reading_.parents.getParent(variable.getInit())));
    const auto *test =
        loop != nullptr ? dyn_cast_or_null<BinaryOperator>(loop->getCond()) : nullptr;
    const Expr *step = loop != nullptr ? loop->getInc() : nullptr;
    if (!value.plain || test == nullptr || step == nullptr || test->getOpcode() != BO_LT ||
        !is_written_out(*test) || !is_written_out(*step) || !builds_.doubt(*test).empty() ||
        !builds_.doubt(*loop->getInit()).empty() || !builds_.doubt(*step).empty() ||
        variable_named(test->getLHS()) != &variable ||
        variable_named(changed_by(*step)) != &variable ||
        std::ranges::count(value.uses, true, &VariableUse::writes) != 1)
      return within(variable.getType(), fixed({}));
    const auto *add = dyn_cast<CompoundAssignOperator>(step);
    const bool by_one = isa<UnaryOperator>(step) && cast<UnaryOperator>(step)->isIncrementOp();
    const Bound by = by_one                                               ? fixed(1)
                     : add != nullptr && add->getOpcode() == BO_AddAssign ? bound_of(*add->getRHS())
                                                                          : fixed({});
    // Compared as signed numbers, an `int` bounds it even where that may be negative.
    const bool by_int =
        test->getRHS()->getType()->isSignedIntegerType() &&
        test->getRHS()->IgnoreParenImpCasts()->getType()->isSpecificBuiltinType(BuiltinType::Int);
    return within(variable.getType(), [by, start = bound_of(*variable.getInit()),
                                       end = by_int ? fixed(INT32_MAX) : bound_of(*test->getRHS())](
                                          const Ceilings &ceilings) {
      const auto last = end(ceilings);
      const auto most = combined(
          BO_Add, last ? std::optional(std::max<uint64_t>(*last, 1) - 1) : last, by(ceilings));
      return most && start(ceilings) ? std::max(most, start(ceilings)) : std::nullopt;
    });
  }

  BodyReading &reading_;
  const ASTContext &context_;
  const OtherBuilds &builds_;
  std::vector<LocalValue> &values_;
  bool in_kernel_;
};

} // namespace

void prove_local_values(BodyReading &reading) { Prover(reading).run(); }

} // namespace spillway
