// The expressions of a statement, and the variables that they start from and end in.
#include "source/outline_reader.h"

#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>

namespace spillway {
namespace {

using namespace clang;

/// One step from a part of an object towards its variable. `indirect` is set on passing a pointer.
const Expr *step_to_base(const Expr *part, bool &indirect) {
  const auto through = [&](const Expr *pointer) {
    indirect |=
        pointer->IgnoreParenImpCasts()->getType()->isPointerType() &&
        !isa<UnaryOperator, BinaryOperator, ExplicitCastExpr>(pointer->IgnoreParenImpCasts());
    return pointer;
  };
  if (const auto *subscript = dyn_cast<ArraySubscriptExpr>(part))
    return through(subscript->getBase());
  if (const auto *member = dyn_cast<MemberExpr>(part)) return through(member->getBase());
  if (const auto *lanes = dyn_cast<ExtVectorElementExpr>(part)) return through(lanes->getBase());
  if (const auto *conversion = dyn_cast<ExplicitCastExpr>(part))
    return through(conversion->getSubExpr());
  if (const auto *unary = dyn_cast<UnaryOperator>(part);
      unary != nullptr && (unary->getOpcode() == UO_Deref || unary->getOpcode() == UO_AddrOf ||
                           unary->isIncrementDecrementOp()))
    return unary->getOpcode() == UO_AddrOf ? unary->getSubExpr() : through(unary->getSubExpr());
  if (const auto *sum = dyn_cast<BinaryOperator>(part);
      sum != nullptr && sum->isAdditiveOp() && sum->getType()->isPointerType())
    return through(sum->getLHS()->getType()->isPointerType() ? sum->getLHS() : sum->getRHS());
  if (const auto *call = dyn_cast<CXXOperatorCallExpr>(part);
      call != nullptr && call->getOperator() == OO_Subscript)
    return call->getArg(0);
  if (const auto *copy = dyn_cast<CXXConstructExpr>(part);
      copy != nullptr && copy->getNumArgs() == 1)
    return copy->getArg(0);
  return nullptr;
}

const Expr *innermost_base(const Expr &expression, bool &indirect, const MemberExpr *&field) {
  const Expr *base = expression.IgnoreParenImpCasts();
  for (const Expr *next = nullptr; (next = step_to_base(base, indirect)) != nullptr;
       base = next->IgnoreParenImpCasts())
    field = dyn_cast<MemberExpr>(base);
  return base;
}

bool is_floating(QualType type) {
  if (type->hasFloatingRepresentation()) return true;
  const RecordDecl *record = type->getAsRecordDecl();
  return record != nullptr && !record->field_empty() &&
         is_floating(record->field_begin()->getType());
}

/// `float *row = table[i];` and `auto &cell = grid[i];` stand for what they were made from.
const Expr *alias_of(const VarDecl &variable) {
  const bool points = variable.getType()->isPointerType() || variable.getType()->isReferenceType();
  return points && variable.isLocalVarDecl() && variable.hasInit() &&
                 base_of(*variable.getInit()).first != &variable
             ? variable.getInit()
             : nullptr;
}

Root root_of_variable(const OutlineReader &reader, const VarDecl &variable, bool within) {
  const QualType type = variable.getType();
  Root root{.name = variable.getNameAsString(),
            .declared = reader.location(variable.getLocation())};
  const auto *parameter = dyn_cast<ParmVarDecl>(&variable);
  const LangAS space =
      (!within && type->isPointerType() ? type->getPointeeType() : type).getAddressSpace();
  if (const Expr *alias = within && !type->isReferenceType() ? nullptr : alias_of(variable))
    if (Root meant = reader.root_of(*alias); meant.home != Root::other)
      return meant.home == Root::thread ? meant : Root{root.name, meant.home};
  if (variable.hasAttr<CUDASharedAttr>() || space == LangAS::opencl_local) {
    root.home = Root::shared;
  } else if (parameter != nullptr &&
             (type->isReferenceType() || (type->isPointerType() && !within))) {
    const auto *method = dyn_cast<CXXMethodDecl>(parameter->getDeclContext());
    root.parameter =
        parameter->getFunctionScopeIndex() + (method != nullptr && method->isInstance() ? 1 : 0);
  } else if (within && variable.hasLocalStorage() && !type->isReferenceType()) {
    root.home = Root::thread;
    root.by_value = parameter != nullptr;
    if (!type->isScalarType() && !variable.isInvalidDecl() && !type->isDependentType())
      root.bytes =
          reader.ast.context.getTypeSizeInCharsIfKnown(type).value_or(CharUnits()).getQuantity();
  }
  return root;
}

class TermReader {
public:
  TermReader(OutlineReader &reader, const std::vector<const VarDecl *> &counters,
             Statement &statement)
      : reader_(reader), counters_(counters), terms_(statement.terms) {}

  /// Where the value of an expression goes.
  struct Fate {
    Root target;
    bool returned = false;
    bool written = false;
    bool accumulates = false;
  };

  void read(const Stmt *node, const Fate &fate) {
    constexpr int deepest = 200;
    if (node == nullptr || isa<LambdaExpr, UnaryExprOrTypeTraitExpr>(node) || depth_ > deepest)
      return;
    ++depth_;
    if (const auto *declarations = dyn_cast<DeclStmt>(node)) {
      for (const Decl *declared : declarations->decls())
        if (const auto *variable = dyn_cast<VarDecl>(declared))
          read(variable->getInit(), {{.name = variable->getNameAsString(), .home = Root::thread}});
    } else if (const auto *assembly = dyn_cast<AsmStmt>(node)) {
      for (const Expr *output : assembly->outputs())
        add(Term::call, *output, {reader_.root_of(*output)}).at =
            reader_.location(assembly->getAsmLoc());
      for (const Expr *input : assembly->inputs()) read(input, {});
    } else if (const auto *expression = dyn_cast<Expr>(node)) {
      read_expression(*expression, fate);
    } else {
      read_children(*node, {});
    }
    --depth_;
  }

private:
  void read_children(const Stmt &node, const Fate &fate) {
    for (const Stmt *child : node.children()) read(child, fate);
  }

  Term &add(Term::Kind kind, const Expr &expression, const Fate &fate) {
    return terms_.emplace_back(Term{.kind = kind,
                                    .at = reader_.location(expression.getExprLoc()),
                                    .text = reader_.text(expression),
                                    .floating = is_floating(expression.getType()),
                                    .written = fate.written,
                                    .target = fate.target,
                                    .accumulates = fate.accumulates,
                                    .returned = fate.returned});
  }

  void read_expression(const Expr &expression, const Fate &fate) {
    if (const Expr *changed = changed_by(expression)) return read_change(expression, *changed);
    if (isa<ArraySubscriptExpr, MemberExpr, ExtVectorElementExpr>(expression) ||
        (isa<UnaryOperator>(expression) && cast<UnaryOperator>(expression).getOpcode() == UO_Deref))
      return read_access(expression, fate);
    if (const auto *builtin = dyn_cast<PseudoObjectExpr>(&expression)) { // threadIdx.x
      add(Term::literal, *builtin->getSyntacticForm(), fate);
    } else if (const auto *call = dyn_cast<CallExpr>(&expression)) {
      read_call(*call, fate);
    } else if (const auto *made = dyn_cast<CXXConstructExpr>(&expression)) {
      if (reader_.is_users(made->getConstructor())) add_call(*made, made->getConstructor(), fate);
      read_children(expression, fate);
    } else if (isa<BinaryOperator, UnaryOperator, AbstractConditionalOperator>(expression)) {
      read_operator(expression, fate);
    } else if (isa<IntegerLiteral, FloatingLiteral, CXXBoolLiteralExpr, DeclRefExpr>(expression)) {
      if (!fate.target.name.empty()) add(Term::literal, expression, fate);
    } else {
      const auto *conversion = dyn_cast<CastExpr>(&expression);
      const bool converts =
          conversion != nullptr &&
          contains(std::array{CK_IntegralToFloating, CK_FloatingToIntegral, CK_FloatingCast},
                   conversion->getCastKind());
      if (converts) add(Term::arithmetic, expression, fate);
      read_children(expression, converts ? Fate{} : fate);
    }
  }

  void read_operator(const Expr &expression, const Fate &fate) {
    const auto *binary = dyn_cast<BinaryOperator>(&expression);
    if (binary != nullptr && binary->isCommaOp()) return read_children(expression, {});
    note_division(add(Term::arithmetic, expression, fate), binary);
    const auto *choice = dyn_cast<ConditionalOperator>(&expression);
    for (const Stmt *child : expression.children())
      read(child, choice != nullptr && child != choice->getCond() ? fate : Fate{});
  }

  void note_division(Term &term, const BinaryOperator *binary) const {
    if (binary != nullptr &&
        contains(std::array{BO_Div, BO_Rem, BO_DivAssign, BO_RemAssign}, binary->getOpcode()) &&
        binary->getType()->hasIntegerRepresentation() &&
        binary->getRHS()->getType()->hasIntegerRepresentation() &&
        !reader_.constant(binary->getRHS()))
      term.divisor = reader_.text(*binary->getRHS());
  }

  void read_change(const Expr &change, const Expr &changed) {
    Fate fate{reader_.root_of(changed)};
    const auto *binary = dyn_cast<BinaryOperator>(&change);
    const auto *call = dyn_cast<CXXOperatorCallExpr>(&change);
    const bool plain = call != nullptr || (binary != nullptr && binary->getOpcode() == BO_Assign);
    int mentions = 0;
    each_node(&change, [&, variable = base_of(changed).first](const Stmt &node) {
      mentions += isa<DeclRefExpr>(node) && cast<DeclRefExpr>(node).getDecl() == variable ? 1 : 0;
    });
    fate.accumulates = !plain || mentions > 1;
    if (!plain) {
      note_division(add(Term::arithmetic, change, fate), binary);
      read(&changed, {});
    }
    if (call != nullptr || binary != nullptr)
      read(call != nullptr ? call->getArg(1) : binary->getRHS(), plain ? fate : Fate{});
    read(&changed, {.written = true});
  }

  void read_access(const Expr &access, const Fate &fate) {
    Strings indices;
    bool counts = true;
    std::vector<const Expr *> inside;
    bool indirect = false;
    const Expr *part = &access;
    for (const Expr *next = nullptr; (next = step_to_base(part, indirect)) != nullptr;
         part = next->IgnoreParenImpCasts()) {
      const Expr *index = index_of(*part, *next);
      if (index == nullptr || reader_.constant(index)) continue;
      indices.insert(indices.begin(), reader_.text(*index));
      inside.push_back(index);
      each_node(index, [&](const Stmt &node) {
        const auto *name = dyn_cast<DeclRefExpr>(&node);
        counts &= name == nullptr || contains(counters_, name->getDecl()) || reader_.constant(name);
      });
    }
    Term &term = add(Term::access, access, fate);
    term.root = reader_.root_of(access);
    term.index = join(indices, ", ");
    term.index_counts = counts;
    for (const Expr *index : inside) read(index, {});
    read(part, {});
  }

  static const Expr *index_of(const Expr &part, const Expr &base) {
    if (const auto *subscript = dyn_cast<ArraySubscriptExpr>(&part)) return subscript->getIdx();
    if (const auto *sum = dyn_cast<BinaryOperator>(&part))
      return sum->getLHS() == &base ? sum->getRHS() : sum->getLHS();
    const auto *call = dyn_cast<CXXOperatorCallExpr>(&part);
    return call != nullptr && call->getNumArgs() == 2 ? call->getArg(1) : nullptr;
  }

  Term &add_call(const Expr &call, const FunctionDecl *callee, const Fate &fate) {
    const auto routine = callee != nullptr ? reader_.routine_for(*callee) : std::nullopt;
    Term &term = add(Term::call, call, fate);
    term.callee = callee != nullptr ? callee->getNameAsString() : "";
    term.routine = routine;
    return term;
  }

  void read_call(const CallExpr &call, const Fate &fate) {
    Term &term = add_call(call, call.getDirectCallee(), fate);
    if (const auto *method = dyn_cast<CXXMemberCallExpr>(&call))
      term.arguments.push_back(reader_.root_of(*method->getImplicitObjectArgument()));
    for (const Expr *argument : call.arguments()) {
      const bool pointer = argument->IgnoreParenImpCasts()->getType()->isPointerType();
      const VarDecl *variable = pointer ? variable_named(argument) : nullptr;
      term.arguments.push_back(variable != nullptr ? root_of_variable(reader_, *variable, false)
                                                   : reader_.root_of(*argument));
    }
    const bool gathers = term.callee.starts_with("make_");
    if (const auto *method = dyn_cast<CXXMemberCallExpr>(&call))
      read(method->getImplicitObjectArgument(), {});
    for (const Expr *argument : call.arguments()) read(argument, gathers ? fate : Fate{});
  }

  OutlineReader &reader_;
  const std::vector<const VarDecl *> &counters_;
  std::vector<Term> &terms_;
  int depth_ = 0;
};

} // namespace

const VarDecl *variable_named(const Expr *expression) {
  const auto *name = dyn_cast_or_null<DeclRefExpr>(
      expression != nullptr ? expression->IgnoreParenCasts() : nullptr);
  return name != nullptr ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
}

const Expr *changed_by(const Stmt &node) {
  if (const auto *binary = dyn_cast<BinaryOperator>(&node);
      binary != nullptr && binary->isAssignmentOp())
    return binary->getLHS();
  if (const auto *unary = dyn_cast<UnaryOperator>(&node);
      unary != nullptr && unary->isIncrementDecrementOp())
    return unary->getSubExpr();
  const auto *call = dyn_cast<CXXOperatorCallExpr>(&node);
  const bool copies = call != nullptr && call->getOperator() == OO_Equal &&
                      call->getDirectCallee() != nullptr && call->getDirectCallee()->isDefaulted();
  return copies ? call->getArg(0) : nullptr;
}

std::pair<const VarDecl *, bool> base_of(const Expr &expression) {
  bool indirect = false;
  const MemberExpr *field = nullptr;
  const VarDecl *variable = variable_named(innermost_base(expression, indirect, field));
  return {variable, !indirect};
}

Root OutlineReader::root_of(const Expr &expression) const {
  bool indirect = false;
  const MemberExpr *field = nullptr;
  const Expr *base = innermost_base(expression, indirect, field);
  if (isa<CXXThisExpr>(base))
    return {.name = field != nullptr ? field->getMemberDecl()->getNameAsString() : "this",
            .parameter = 0};
  const VarDecl *variable = variable_named(base);
  if (variable == nullptr) return {};
  Root root = root_of_variable(*this, *variable, !indirect);
  if (field != nullptr && field->getType()->isPointerType() && root.home == Root::other) {
    root.name += (field->isArrow() ? "->" : ".") + field->getMemberDecl()->getNameAsString();
    root.parameter.reset();
  }
  return root;
}

void read_terms(OutlineReader &reader, const Stmt &node, bool returned,
                const std::vector<const VarDecl *> &counters, Statement &statement) {
  TermReader(reader, counters, statement).read(&node, {.returned = returned});
}

} // namespace spillway
