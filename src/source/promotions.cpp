// Finds islands of double arithmetic in float code: expressions that start from floats or integers,
// become double through a literal, a call or a parameter, and are not kept as doubles. A cast to
// double, or a double that comes from memory or a variable, shows that the author meant it. A type
// that was deduced shows no such thing.
#include "source/promotions.h"
#include "source/body_reader.h"
#include "source/other_builds.h"
#include "source/roots.h"

#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>
#include <fmt/format.h>

namespace spillway {
namespace {

using namespace clang;

bool is_double(QualType type) {
  if (const auto *vector = type->getAs<VectorType>()) type = vector->getElementType();
  return type->isSpecificBuiltinType(BuiltinType::Double);
}

bool is_deduced(QualType type) {
  return type.getNonReferenceType()->getAs<SubstTemplateTypeParmType>() != nullptr ||
         type->getContainedAutoType() != nullptr;
}

bool is_kernel_parameter(const VarDecl *variable) {
  const Decl *function =
      isa_and_nonnull<ParmVarDecl>(variable) ? cast<Decl>(variable->getDeclContext()) : nullptr;
  return function != nullptr &&
         (function->hasAttr<CUDAGlobalAttr>() || function->hasAttr<DeviceKernelAttr>());
}

bool is_set_by_host(const VarDecl &variable) {
  const auto *function = dyn_cast_or_null<FunctionDecl>(variable.getParentFunctionOrMethod());
  return function != nullptr && !function->hasAttr<CUDADeviceAttr>() &&
         !function->hasAttr<CUDAGlobalAttr>();
}

/// The math library takes an integer as a double, and then any float beside it too.
bool takes_integer_as_double(const OutlineReader &reader, const CallExpr &call) {
  const FunctionDecl *callee = call.getDirectCallee();
  return callee != nullptr && !reader.is_users(callee) && is_math(*callee) &&
         !reader.ast.context.getLangOpts().OpenCL && call.getType()->isRealFloatingType() &&
         !callee->getName().starts_with("__") &&
         (!callee->getName().ends_with("f") || callee->getName() == "erf") &&
         llvm::any_of(call.arguments(), [](const Expr *a) {
           return a->IgnoreParenImpCasts()->getType()->isIntegerType();
         });
}

class Island {
public:
  Island(const OutlineReader &reader, Extent statement)
      : reader_(reader), statement_(std::move(statement)) {}

  void add(const Expr &node) {
    const Expr &part = *node.IgnoreParens();
    narrow(node); // a macro may bring its own parentheses
    narrow(part);
    if (const auto *literal = dyn_cast<FloatingLiteral>(&part)) {
      const double value = literal->getValueAsApproximateDouble();
      exact_ &= static_cast<float>(value) == value;
      blame(Promotion::literal, reader_.text(part), part.getExprLoc());
    } else if (const auto *conversion = dyn_cast<CastExpr>(&part)) {
      add_conversion(*conversion);
    } else if (const auto *call = dyn_cast<CallExpr>(&part)) {
      add_call(*call);
    } else if (isa<BinaryOperator, ConditionalOperator>(part) ||
               (isa<UnaryOperator>(part) && cast<UnaryOperator>(part).isArithmeticOp())) {
      operations += isa<BinaryOperator>(part) && !part.isEvaluatable(reader_.ast.context) ? 1 : 0;
      add_operands(part);
    } else if (const auto *member = dyn_cast<MemberExpr>(&part)) {
      add_member(*member);
    } else if (isa<OpaqueValueExpr>(part) &&
               cast<OpaqueValueExpr>(part).getSourceExpr() != nullptr) {
      add(*cast<OpaqueValueExpr>(part).getSourceExpr());
    } else {
      add_variable(variable_named(&part),
                   isa<DeclRefExpr>(part) &&
                       cast<DeclRefExpr>(part).refersToEnclosingVariableOrCapture());
    }
  }

  void add_operands(const Expr &operation) {
    for (const Stmt *child : operation.children())
      if (const auto *operand = dyn_cast_or_null<Expr>(child);
          operand != nullptr && is_double(operand->getType()))
        add(*operand);
  }

  /// The compiler does one operation on a float and an exact literal in float: the result is the
  /// same.
  std::optional<Promotion> verdict(bool ends_as_float) const {
    if (deliberate_ || causes_.empty() || operations == 0 ||
        (!from_float && (!ends_as_float || from_caller_)))
      return std::nullopt;
    const auto cause = std::ranges::max_element(causes_, {}, [](const Promotion &one) {
      return one.cause == Promotion::call ? -1 : static_cast<int>(one.cause);
    });
    const bool folds = operations == 1 && exact_ && from_float && causes_.size() == 1 &&
                       cause->cause == Promotion::literal;
    Promotion found = users_call_.value_or(*cause);
    if (!users_call_ && earlier_.empty() && found.cause < Promotion::member)
      found.to_floats = to_floats_;
    found.earlier = earlier_;
    return folds ? std::nullopt : std::optional(found);
  }

  int operations = 0;
  bool from_float = false;

private:
  /// Once no operand is a double, C++ and OpenCL C choose the float operators and functions.
  void narrow(const Expr &part) {
    const Ast &ast = reader_.ast;
    const auto span = ast.span(part.getSourceRange());
    llvm::APFloat value(0.0);
    const bool constant = !part.isValueDependent() && part.getType()->isRealFloatingType() &&
                          part.EvaluateAsFloat(value, ast.context);
    const double size =
        constant && is_double(part.getType()) ? std::abs(value.convertToDouble()) : 1;
    const auto covers = [&](const Edit &edit) {
      return edit.span.file == span->file && edit.span.begin < span->end &&
             span->begin < edit.span.end;
    };
    if (!span || size > 1e38 || (size > 0 && size < 1e-37) ||
        std::ranges::any_of(to_floats_, covers))
      return;
    const std::string text = ast.text(*span);
    if (isa<FloatingLiteral>(part) && !match("^[0-9.]+([eE][-+]?[0-9]+)?$", text).empty())
      to_floats_.push_back({*span, text + "f"});
    else if (isa<DeclRefExpr>(part) ||
             (constant && !match("^[A-Za-z_][A-Za-z_0-9]*$", text).empty()))
      to_floats_.push_back({*span, isa<DeclRefExpr, FloatingLiteral>(part)
                                       ? "(float)" + text
                                       : "(float)(" + text + ")"});
  }

  void blame(Promotion::Cause cause, std::string text, SourceLocation place) {
    causes_.push_back({cause, std::move(text), reader_.location(place), statement_});
  }

  void add_conversion(const CastExpr &conversion) {
    const Expr &source = *conversion.getSubExpr();
    deliberate_ |= isa<ExplicitCastExpr>(conversion);
    if (is_double(source.getType()))
      add(source);
    else
      from_float |= source.getType()->hasFloatingRepresentation() &&
                    !source.isEvaluatable(reader_.ast.context);
  }

  void add_call(const CallExpr &call) {
    const FunctionDecl *callee = call.getDirectCallee();
    const bool takes_double =
        llvm::any_of(call.arguments(), [](const Expr *a) { return is_double(a->getType()); });
    const bool users = reader_.is_users(callee);
    const bool fetches =
        llvm::any_of(call.arguments(), [](const Expr *a) { return !a->getType()->isRealType(); });
    const bool of_integer = !takes_double && takes_integer_as_double(reader_, call);
    if (callee == nullptr || fetches ||
        (!takes_double && !of_integer &&
         (users || llvm::none_of(call.arguments(),
                                 [](const Expr *a) { return a->getType()->isFloatingType(); })))) {
      deliberate_ = true;
      return;
    }
    ++operations;
    blame(of_integer ? Promotion::integer_argument : Promotion::call, callee->getNameAsString(),
          call.getExprLoc());
    if (users && !callee->isTemplateInstantiation()) users_call_ = causes_.back();
    for (const Expr *argument : call.arguments()) {
      if (is_double(argument->getType())) add(*argument);
      from_float |= !is_double(argument->getType()) && argument->getType()->isFloatingType();
    }
  }

  void add_parameter(const VarDecl &parameter, Promotion::Cause cause) {
    from_caller_ |= cause != Promotion::parameter || !is_kernel_parameter(&parameter);
    blame(cause, parameter.getNameAsString(), parameter.getLocation());
  }

  /// A functor's member, or that of a kernel's parameter, is set by the host as a parameter is.
  void add_member(const MemberExpr &member) {
    const Expr *object = member.getBase()->IgnoreParenImpCasts();
    const CXXRecordDecl *own =
        isa<CXXThisExpr>(object) ? object->getType()->getPointeeCXXRecordDecl() : nullptr;
    const bool in_functor =
        own != nullptr &&
        !own->lookup(reader_.ast.context.DeclarationNames.getCXXOperatorName(OO_Call)).empty();
    const ValueDecl &field = *member.getMemberDecl();
    if ((in_functor || (!member.isArrow() && is_kernel_parameter(variable_named(object)))) &&
        reader_.ast.place(field.getLocation())) {
      from_caller_ = true;
      blame(Promotion::member, field.getNameAsString(), member.getExprLoc());
    } else {
      deliberate_ = true;
    }
  }

  /// As if what it was set to stood in its place. One that changes may be a sum that is meant to be
  /// exact.
  void add_auto(const VarDecl &variable) {
    const Extent place = reader_.extent(variable.getSourceRange());
    if (std::ranges::count(earlier_, place.begin, &Extent::begin) > 0) return;
    earlier_.push_back(place);
    const bool before = std::exchange(from_float, false);
    add(*variable.getInit());
    deliberate_ |= !from_float && is_ever_changed(variable);
    from_float |= before;
  }

  void add_variable(const VarDecl *variable, bool is_captured) {
    const bool by_value = variable != nullptr && !variable->getType()->isReferenceType();
    const auto *parameter = dyn_cast_or_null<ParmVarDecl>(variable);
    const bool deduced = variable != nullptr && is_deduced(variable->getType());
    // In a helper's template, `T scale` may be true double data.
    if (parameter != nullptr && deduced &&
        (is_kernel_parameter(parameter) || reader_.deduced_doubles.contains(parameter)))
      add_parameter(*parameter, Promotion::deduced);
    else if (by_value && parameter != nullptr && !deduced)
      add_parameter(*parameter, Promotion::parameter);
    else if (by_value && variable->getType().isConstQualified() && variable->hasInit() &&
             !variable->getInit()->isValueDependent() &&
             variable->getInit()->isEvaluatable(reader_.ast.context) &&
             reader_.ast.place(variable->getLocation()))
      blame(Promotion::constant, variable->getNameAsString(), variable->getLocation());
    else if (by_value && is_captured && parameter == nullptr && is_set_by_host(*variable))
      add_parameter(*variable, Promotion::member);
    else if (by_value && parameter == nullptr &&
             variable->getType()->getContainedAutoType() != nullptr && variable->hasInit())
      add_auto(*variable);
    else
      deliberate_ = true;
  }

  const OutlineReader &reader_;
  Extent statement_;
  std::vector<Promotion> causes_;
  std::vector<Extent> earlier_;
  Edits to_floats_;
  std::optional<Promotion> users_call_; ///< float literals would not help there
  bool deliberate_ = false;
  bool from_caller_ = false; ///< a helper's double parameter may well hold true double data
  bool exact_ = true;
};

/// An island ends where its result stops being a double: at a conversion, a comparison, or a
/// compound assignment to a float.
std::optional<Promotion> island_ending_at(const OutlineReader &reader, const Stmt &node,
                                          Extent statement) {
  Island island(reader, std::move(statement));
  if (const auto *conversion = dyn_cast<CastExpr>(&node)) {
    if (!is_double(conversion->getSubExpr()->getType()) || is_double(conversion->getType()) ||
        !conversion->getType()->isArithmeticType())
      return std::nullopt;
    island.add(*conversion->getSubExpr());
    return island.verdict(conversion->getType()->isFloatingType());
  }
  // Clang's own headers keep `pow(float, int)` in float, and nvcc's do not. The machine code
  // decides.
  if (const auto *call = dyn_cast<CallExpr>(&node);
      call != nullptr && !is_double(call->getType()) && takes_integer_as_double(reader, *call)) {
    island.add(*call);
    return island.verdict(true);
  }
  const auto *binary = dyn_cast<BinaryOperator>(&node);
  if (binary == nullptr || !is_double(binary->getRHS()->getType())) return std::nullopt;
  const QualType left = binary->getLHS()->getType();
  island.from_float =
      binary->isCompoundAssignmentOp() && left->hasFloatingRepresentation() && !is_double(left);
  if (!island.from_float && !binary->isComparisonOp()) return std::nullopt;
  island.operations = 1;
  island.add_operands(*binary);
  return island.verdict(false);
}

} // namespace

std::vector<Promotion> find_promotions(const OutlineReader &reader, const Stmt &node,
                                       Extent statement) {
  std::vector<Promotion> found;
  each_node(&node, [&](const Stmt &part) {
    if (const auto *expression = dyn_cast<Expr>(&part);
        expression != nullptr && !expression->containsErrors())
      if (auto promotion = island_ending_at(reader, part, statement)) {
        promotion->island = reader.extent(part.getSourceRange());
        found.push_back(std::move(*promotion));
      }
    if (const auto *property = dyn_cast<PseudoObjectExpr>(&part)) // a part of a C++ AMP vector
      for (const Expr *step : property->semantics())
        if (const auto *stand_in = dyn_cast<OpaqueValueExpr>(step))
          append(found, find_promotions(reader, *stand_in->getSourceExpr(), statement));
  });
  return found;
}

std::optional<Promotion> promotion_of_result(const OutlineReader &reader, const Expr &result,
                                             Extent statement) {
  if (!is_double(result.getType()) || result.containsErrors()) return std::nullopt;
  Island island(reader, std::move(statement));
  island.add(result);
  std::optional<Promotion> found = island.verdict(false);
  if (!found) return found;
  found->to_floats.clear(); // they would change the function's type
  found->earlier.push_back(found->statement);
  return found;
}

} // namespace spillway
