// The part of other_builds.h that tells what it takes to change a type, a size or a number.
#include "source/other_builds.h"
#include "source/other_builds_words.h"

#include <clang/AST/ExprCXX.h>
#include <clang/AST/TypeLoc.h>
#include <clang/Basic/SourceManager.h>

namespace spillway {
namespace {

using namespace clang;
using Tokens = std::span<const spillway::Token>;

/// Without its pointers, dimensions and qualifiers; of a function, that of its result.
TypeLoc innermost_type(const ValueDecl &declared) {
  const auto *declarator = dyn_cast<DeclaratorDecl>(&declared);
  if (declarator == nullptr || declarator->getTypeSourceInfo() == nullptr) return {};
  TypeLoc type = declarator->getTypeSourceInfo()->getTypeLoc();
  while (type.getNextTypeLoc()) type = type.getNextTypeLoc();
  return type;
}

} // namespace

Firmness OtherBuilds::firmness(const NamedDecl &declared, Names &seen) const {
  if (declared.isTemplateParameter() || (isa<TypeDecl>(declared) && has_alternatives(declared)))
    return Firmness::configurable;
  if (!isa<TypedefNameDecl>(declared) && !is_named_constant(declared)) return Firmness::fixed;
  return has_alternatives(declared)
             ? Firmness::configurable
             : std::max(Firmness::editable, firmness(declared.getSourceRange(), seen));
}

Firmness OtherBuilds::firmness(Tokens tokens, Names &seen) const {
  Firmness least = Firmness::fixed;
  for (const spillway::Token &token : tokens) {
    if (!is_word(token.text) || !seen.insert(token.text).second) continue;
    if (is_one_of(token.text, {"decltype", "typeof", "__typeof__"})) return Firmness::configurable;
    for (const NamedDecl *declared : declared_as(token.text)) {
      least = std::max(least, firmness(*declared, seen));
      if (least == Firmness::configurable) return least;
    }
    if (!is_macro(token.text)) continue;
    const std::vector<Definition> &all = macros_.at(token.text);
    if (llvm::any_of(all, [](const Definition &one) {
          return one.body.size() == 1 && is_qualifier(one.body[0].text);
        }))
      continue;
    if (has_alternatives(token.text)) return Firmness::configurable;
    least = std::max({least, Firmness::editable, firmness(all[0].body, seen)});
  }
  return least;
}

Firmness OtherBuilds::firmness(SourceRange range, Names &seen) const {
  const auto span = text_around(range);
  if (!span) return Firmness::fixed;
  const DirectedText &text = file(span->file);
  return llvm::any_of(text.directives_in(span->begin, span->end),
                      std::mem_fn(&Directive::is_conditional))
             ? Firmness::configurable
             : firmness(text.code_in(span->begin, span->end), seen);
}

Firmness OtherBuilds::type_of(const ValueDecl &declared) const {
  if (!ast_.place(declared.getLocation())) return Firmness::fixed;
  if (has_alternatives(declared)) return Firmness::configurable;
  const TypeLoc type = innermost_type(declared);
  if (!type) return Firmness::fixed;
  if (declared.getType()->getContainedDeducedType() != nullptr) {
    const auto *variable = dyn_cast<VarDecl>(&declared);
    return variable != nullptr && variable->hasInit() && !isa<ParmVarDecl>(variable)
               ? type_of(*variable->getInit())
               : Firmness::configurable;
  }
  Names seen;
  return type.getAs<SubstTemplateTypeParmTypeLoc>() ? Firmness::configurable
                                                    : firmness(type.getSourceRange(), seen);
}

Firmness OtherBuilds::type_of(const Expr &expression) const {
  const SourceManager &sources = ast_.context.getSourceManager();
  Names seen;
  Firmness least = Firmness::fixed;
  if (const SourceLocation at = expression.getExprLoc(); at.isMacroID() && !ast_.spelling(at))
    least = firmness(SourceRange(sources.getFileLoc(at)), seen);
  const auto with = [&](Firmness other) { return least = std::max(least, other); };
  if (const auto *name = dyn_cast<DeclRefExpr>(&expression)) return with(type_of(*name->getDecl()));
  if (const auto *subscript = dyn_cast<ArraySubscriptExpr>(&expression))
    return with(type_of(*subscript->getBase()));
  if (const auto *conversion = dyn_cast<ExplicitCastExpr>(&expression))
    return with(firmness(conversion->getTypeInfoAsWritten()->getTypeLoc().getSourceRange(), seen));
  if (const auto *made = dyn_cast<CXXTemporaryObjectExpr>(&expression)) // `Op()`
    with(firmness(made->getTypeSourceInfo()->getTypeLoc().getSourceRange(), seen));
  if (const auto *zero = dyn_cast<CXXScalarValueInitExpr>(&expression)) // `T()`
    with(firmness(zero->getTypeSourceInfo()->getTypeLoc().getSourceRange(), seen));
  if (const auto *choice = dyn_cast<ConditionalOperator>(&expression))
    return with(std::max(type_of(*choice->getTrueExpr()), type_of(*choice->getFalseExpr())));
  if (const auto *member = dyn_cast<MemberExpr>(&expression))
    with(type_of(*member->getMemberDecl()));
  if (isa<UnaryExprOrTypeTraitExpr, PseudoObjectExpr, LambdaExpr>(expression)) return least;
  const auto *call = dyn_cast<CallExpr>(&expression);
  const FunctionDecl *callee = call != nullptr ? call->getDirectCallee() : nullptr;
  if (callee != nullptr && ast_.place(callee->getLocation()) && callee->isFirstDecl() &&
      functions_named(callee->getNameAsString()).size() == 1)
    return with(type_of(*callee));
  for (const Stmt *part : expression.children())
    if (const auto *operand = dyn_cast_or_null<Expr>(part)) with(type_of(*operand));
  return least;
}

Firmness OtherBuilds::size_of(const VarDecl &variable) const {
  Firmness element = type_of(variable);
  if (const auto name = element == Firmness::configurable ? type_name(variable) : std::nullopt;
      name && integer_bytes(*name) > 0)
    element = Firmness::editable;
  Names seen{variable.getName()};
  return !variable.getType()->isArrayType()
             ? element
             : std::max(element,
                        firmness({variable.getLocation(), variable.getTypeSpecEndLoc()}, seen));
}

std::optional<std::string> OtherBuilds::type_name(const ValueDecl &declared) const {
  const TypeLoc type = innermost_type(declared);
  const auto span = type ? ast_.span(type.getSourceRange()) : std::nullopt;
  if (!span || has_alternatives(declared) ||
      declared.getType()->getContainedDeducedType() != nullptr)
    return std::nullopt;
  const std::string text = ast_.text(*span);
  return match("^[A-Za-z_][A-Za-z_0-9]*$", text).empty() ? std::nullopt : std::optional(text);
}

std::optional<uint64_t> OtherBuilds::written_number(const Expr &expression) const {
  const Expr *bare = &expression;
  while (isa<ParenExpr, ImplicitCastExpr, ConstantExpr>(bare))
    bare = cast<Expr>(*bare->child_begin());
  const auto *literal = dyn_cast<IntegerLiteral>(bare);
  const auto place = literal != nullptr ? ast_.spelling(literal->getLocation()) : std::nullopt;
  // The value of a template's parameter stands at the parameter's name.
  if (!place || !llvm::isDigit(ast_.texts.at(place->file)[place->begin])) return std::nullopt;
  return literal->getValue().getLimitedValue();
}

} // namespace spillway
