// The expressions of a statement, and where their values go.
#include "source/roots.h"

#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>

namespace spillway {
namespace {

using namespace clang;

bool is_floating(QualType type) {
  if (type->hasFloatingRepresentation()) return true;
  const RecordDecl *record = type->getAsRecordDecl();
  return record != nullptr && !record->field_empty() &&
         is_floating(record->field_begin()->getType());
}

/// Such as `threadIdx.x`. The components of C++ AMP's short vectors are properties too.
bool is_builtin_variable(const Expr &expression) {
  const auto *property = isa<PseudoObjectExpr>(expression)
                             ? dyn_cast<MSPropertyRefExpr>(as_written(&expression))
                             : nullptr;
  const VarDecl *variable =
      property != nullptr ? variable_named(as_written(property->getBaseExpr())) : nullptr;
  return variable != nullptr && variable->hasExternalStorage();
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
    if (isa<ArraySubscriptExpr, MemberExpr, ExtVectorElementExpr, MSPropertyRefExpr>(expression) ||
        object_accessed_by(expression) != nullptr ||
        (isa<UnaryOperator>(expression) && cast<UnaryOperator>(expression).getOpcode() == UO_Deref))
      return read_access(expression, fate);
    if (is_builtin_variable(expression)) {
      add(Term::literal, *as_written(&expression), fate);
    } else if (isa<PseudoObjectExpr, OpaqueValueExpr>(expression)) {
      if (as_written(&expression) != &expression) read(as_written(&expression), fate);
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
    if (binary == nullptr ||
        !contains(std::array{BO_Div, BO_Rem, BO_DivAssign, BO_RemAssign}, binary->getOpcode()) ||
        !binary->getType()->hasIntegerRepresentation() ||
        !binary->getRHS()->getType()->hasIntegerRepresentation() ||
        reader_.constant(binary->getRHS()))
      return;
    term.divisor = reader_.text(*binary->getRHS());
    term.bits = reader_.ast.context.getTypeSize(binary->getRHS()->getType());
    term.is_fallback =
        falls_back_from_constant(reader_, binary->getRHS()) || follows_faster_way(reader_, *binary);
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
    const std::vector<const Expr *> path = path_of(access);
    std::vector<const Expr *> inside;
    for (size_t i = path.size() - 1; i-- > 0;) append(inside, indices_of(*path[i], *path[i + 1]));
    std::erase_if(inside, [&](const Expr *index) { return reader_.constant(index).has_value(); });
    Term &term = add(Term::access, access, fate);
    term.root = reader_.root_of(access);
    term.index_counts =
        llvm::all_of(inside, [&](const Expr *index) { return only_counts(*index); });
    for (const Expr *index : inside)
      term.index += (term.index.empty() ? "" : ", ") + reader_.text(*index);
    for (const Expr *part : path) {
      term.by_accessor |= object_accessed_by(*part) != nullptr;
      if (const QualType type = part->getType(); term.bits == 0 && has_several_parts(type)) {
        term.alignment = reader_.ast.context.getTypeAlignInChars(type).getQuantity();
        term.bits = std::min<uint64_t>(reader_.ast.context.getTypeSize(type), INT_MAX);
      }
    }
    for (const Expr *part : path)
      if (object_accessed_by(*part) != nullptr)
        add_call(*cast<CallExpr>(part), part == path[0] ? fate : Fate{});
    for (const Expr *index : llvm::reverse(inside)) read(index, {});
    read(path.back(), {});
  }

  bool only_counts(const Expr &index) const {
    return !any_node(&index, [&](const Stmt &node) {
      const auto *name = dyn_cast<DeclRefExpr>(&node);
      if (isa<MemberExpr, CallExpr, ArraySubscriptExpr>(node))
        return !reader_.constant(cast<Expr>(&node));
      return name != nullptr && !contains(counters_, name->getDecl()) && !reader_.constant(name);
    });
  }

  /// A struct or a vector, and no mere wrapper of a number such as `__half`.
  static bool has_several_parts(QualType type) {
    const RecordDecl *record = type->getAsRecordDecl();
    if (record == nullptr || !record->isCompleteDefinition() || record->isInvalidDecl() ||
        type->isDependentType())
      return type->isVectorType() && !type->isDependentType();
    return !llvm::hasSingleElement(record->fields()) ||
           !record->field_begin()->getType()->isScalarType();
  }

  static std::vector<const Expr *> indices_of(const Expr &part, const Expr &base) {
    if (const auto *subscript = dyn_cast<ArraySubscriptExpr>(&part)) return {subscript->getIdx()};
    if (const auto *sum = dyn_cast<BinaryOperator>(&part))
      return {as_written(sum->getLHS()) == &base ? sum->getRHS() : sum->getLHS()};
    const auto *call = dyn_cast<CallExpr>(&part);
    if (call == nullptr) return {};
    return {call->getArgs() + (isa<CXXOperatorCallExpr>(call) ? 1 : 0),
            call->getArgs() + call->getNumArgs()};
  }

  /// A literal, or a kernel's parameter, makes a template's parameter `double` without a word.
  void note_deduced_doubles(const CallExpr &call, const FunctionDecl &callee) {
    const unsigned skipped = isa<CXXOperatorCallExpr>(call) && isa<CXXMethodDecl>(callee) ? 1 : 0;
    for (unsigned i = skipped; i < call.getNumArgs() && i - skipped < callee.getNumParams(); ++i) {
      const Expr &argument = *call.getArg(i)->IgnoreParenImpCasts();
      if (!argument.getType()->isSpecificBuiltinType(BuiltinType::Double) ||
          argument.isValueDependent())
        continue;
      const auto *passed = dyn_cast_or_null<ParmVarDecl>(variable_named(&argument));
      if (passed != nullptr ? reader_.deduced_doubles.contains(passed) ||
                                  cast<Decl>(passed->getDeclContext())->hasAttr<CUDAGlobalAttr>()
                            : argument.isEvaluatable(reader_.ast.context))
        reader_.deduced_doubles.insert(callee.getParamDecl(i - skipped));
    }
  }

  Term &add_call(const Expr &call, const FunctionDecl *callee, const Fate &fate) {
    const auto routine = callee != nullptr ? reader_.routine_for(*callee) : std::nullopt;
    Term &term = add(Term::call, call, fate);
    term.callee = callee != nullptr ? callee->getNameAsString() : "";
    term.routine = routine;
    return term;
  }

  static bool is_bare(const CallExpr &call) {
    const auto is_writable = [](const Expr *argument) {
      return argument->getType()->isPointerType() ||
             (argument->isGLValue() && !argument->getType().isConstQualified());
    };
    const auto *method = dyn_cast<CXXMemberCallExpr>(&call);
    return call.getType()->isVoidType() && std::ranges::none_of(call.arguments(), is_writable) &&
           (method == nullptr || !is_writable(method->getImplicitObjectArgument()));
  }

  Term &add_call(const CallExpr &call, const Fate &fate) {
    const FunctionDecl *callee = call.getDirectCallee();
    if (reader_.is_users(callee)) note_deduced_doubles(call, *callee->getDefinition());
    Term &term = add_call(call, callee, fate);
    if (const auto *method = dyn_cast<CXXMemberCallExpr>(&call)) {
      term.arguments.push_back(reader_.root_of(*method->getImplicitObjectArgument()));
      term.arguments.back().is_lent = true;
    }
    for (const Expr *argument : call.arguments())
      term.arguments.push_back(root_of_argument(reader_, *argument));
    term.is_bare = is_bare(call);
    return term;
  }

  void read_call(const CallExpr &call, const Fate &fate) {
    const bool gathers = add_call(call, fate).callee.starts_with("make_");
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

void read_terms(OutlineReader &reader, const Stmt &node, bool returned,
                const std::vector<const VarDecl *> &counters, Statement &statement) {
  TermReader(reader, counters, statement).read(&node, {.returned = returned});
}

} // namespace spillway
