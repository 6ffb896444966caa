#include "source/accesses/access_reader.h"
#include "source/other_builds.h"
#include "support/error.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>
#include <llvm/Support/SaveAndRestore.h>

namespace spillway {
namespace {

using namespace clang;

constexpr size_t most_steps = 400'000;
constexpr size_t most_terms = 32;

/// The node itself, unless it only wraps another.
const Expr &unwrapped(const Expr &node) {
  const Expr *inner = &node;
  if (const auto *given = dyn_cast<CXXDefaultArgExpr>(&node)) inner = given->getExpr();
  if (const auto *given = dyn_cast<CXXDefaultInitExpr>(&node)) inner = given->getExpr();
  if (const auto *full = dyn_cast<FullExpr>(&node)) inner = full->getSubExpr();
  if (const auto *parentheses = dyn_cast<ParenExpr>(&node)) inner = parentheses->getSubExpr();
  return *inner;
}

const Expr &bare(const Expr &node) {
  const Expr *inner = &unwrapped(node);
  return inner == &node ? *inner : bare(*inner);
}

/// The macro without arguments that stands for just this expression, if there is one.
std::string macro_for(const Expr &node, const Ast &ast) {
  const SourceManager &sources = ast.context.getSourceManager();
  const auto spelled = [&](const std::string &name) {
    if (!ast.other_builds().is_macro(name)) return std::string();
    return isa<BinaryOperator, ConditionalOperator>(node.IgnoreImplicit()) ? "(" + name + ")"
                                                                           : name;
  };
  if (const auto whole = ast.span(node.getSourceRange());
      whole && ast.other_builds().is_macro(ast.text(*whole)))
    return spelled(ast.text(*whole));
  SourceLocation begin = node.getBeginLoc();
  SourceLocation end = node.getEndLoc();
  while (sources.isMacroArgExpansion(begin) && sources.isMacroArgExpansion(end)) {
    begin = sources.getImmediateSpellingLoc(begin);
    end = sources.getImmediateSpellingLoc(end);
  }
  if (!begin.isMacroID() || !end.isMacroID() || sources.getFileID(begin) != sources.getFileID(end))
    return "";
  const SrcMgr::ExpansionInfo &expansion =
      sources.getSLocEntry(sources.getFileID(begin)).getExpansion();
  const LangOptions &language = ast.context.getLangOpts();
  const int length = Lexer::MeasureTokenLength(sources.getSpellingLoc(end), sources, language);
  if (expansion.isFunctionMacroExpansion() || !sources.isAtStartOfImmediateMacroExpansion(begin) ||
      !sources.isAtEndOfImmediateMacroExpansion(end.getLocWithOffset(length)))
    return "";
  return spelled(Lexer::getImmediateMacroName(begin, sources, language).str());
}

/// For `a - a / d * d`.
std::optional<Polynomial> remainder_of(Symbols &symbols, const Polynomial &a, const Polynomial &b) {
  if (b.terms().empty()) return std::nullopt;
  for (const SymbolId id : b.terms()[0].factors)
    if (const Symbol &quotient = symbols[id]; quotient.is("/") && quotient.type.is_integer() &&
                                              quotient.operands[0] == a &&
                                              b == Polynomial::of(id) * quotient.operands[1])
      return symbols.operation("%", quotient.operands, quotient.type);
  return std::nullopt;
}

bool is_flag(const VarDecl &variable) {
  const auto *note = variable.getAttr<AnnotateAttr>();
  return note != nullptr && note->getAnnotation() == tuned_annotation;
}

} // namespace

void AccessReader::note_value(const Expr &node, const Polynomial &value) {
  if (&bare(node) != &node)
    out_.evaluated.push_back({{&bare(node), frame_}, out_.all.size(), scope_, value});
  out_.evaluated.push_back({{&node, frame_}, out_.all.size(), scope_, value});
}

AccessReader::Value AccessReader::value(const Expr &node) {
  if (++steps_ > most_steps) throw Refusal("it is too large to follow");
  for (const Expr *layer = &node, *outer = nullptr; layer != outer;
       outer = std::exchange(layer, &unwrapped(*layer)))
    if (const auto constant = named_constant(*layer)) {
      note_value(node, *constant);
      return {*constant};
    }
  if (node.isGLValue()) return fetch(node);
  Value result = compute(bare(node));
  if (result.empty()) result.emplace_back();
  if (result.size() == 1) note_value(node, result[0] = as_setting(node, result[0]));
  return result;
}

Polynomial AccessReader::address(const Expr &node) {
  Polynomial at = locate(bare(node));
  note_value(node, at);
  return at;
}

void AccessReader::discard(const Expr *node) {
  if (node == nullptr) return;
  const llvm::SaveAndRestore unused(discarded_, &bare(*node));
  if (node->isGLValue())
    address(*node);
  else
    value(*node);
}

// Each arm of `c ? a : b` is read only if it is chosen.
AccessReader::Value AccessReader::fetch(const Expr &object) {
  const Expr &own = bare(object);
  if (const auto *test = dyn_cast<ConditionalOperator>(&own))
    return choose(*test, [&](const Expr &arm) { return value(arm); });
  if (const auto *same = dyn_cast<ImplicitCastExpr>(&own);
      same != nullptr && same->getCastKind() == CK_NoOp)
    return value(*same->getSubExpr());
  return load(address(object), object.getType(), object);
}

Polynomial AccessReader::as_setting(const Expr &node, const Polynomial &value) {
  const bool is_given =
      node.getType()->isIntegerType() && node.getBeginLoc().isMacroID() &&
      symbols_.any(value, [](SymbolId, const Symbol &one) { return one.kind == Symbol::argument; });
  const std::string macro = is_given ? macro_for(node, ast_) : "";
  const auto use = ast_.span(node.getSourceRange());
  if (macro.empty() || !use || !ast_.other_builds().may_hide(*use, {ast_.text(*use)})) return value;
  const Symbol *given = symbols_.only(value);
  if (frame_ > 0 || given == nullptr || given->kind != Symbol::argument)
    return symbols_.operation(macro, {value}, cell_type(node.getType()));
  Symbol setting = *given;
  setting.text = macro;
  return symbols_.make(setting);
}

std::optional<Polynomial> AccessReader::named_constant(const Expr &node) {
  if (!node.getType()->isIntegralOrEnumerationType()) return std::nullopt;
  if (is_in_library()) { // only its types decide them
    const auto known = node.isPRValue() ? reader_.constant(&node) : std::nullopt;
    return known ? std::optional<Polynomial>(*known) : std::nullopt;
  }
  const auto *name = dyn_cast<DeclRefExpr>(&node);
  const auto *variable = name != nullptr ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
  if (variable != nullptr && is_flag(*variable)) return 1;
  std::string text = node.getBeginLoc().isMacroID() ? macro_for(node, ast_) : "";
  const auto *given = dyn_cast<SubstNonTypeTemplateParmExpr>(&node);
  const bool is_outside = name != nullptr && !addresses_.contains({name->getDecl(), frame_});
  if (text.empty() && given == nullptr && !is_outside &&
      !isa<UnaryExprOrTypeTraitExpr, TypeTraitExpr, SizeOfPackExpr, CXXNoexceptExpr>(node))
    return std::nullopt;
  const auto known = reader_.constant(&node);
  if (!known) return std::nullopt;
  const auto is_the_kernels = [&] {
    return frame_ == 0 || given->getAssociatedDecl() == out_.frames[0].function;
  };
  if (text.empty() && given != nullptr && is_the_kernels()) {
    text = given->getParameter()->getNameAsString();
  } else if (text.empty() && name != nullptr && !name->hasQualifier() &&
             name->getDecl()->getName() != "warpSize" &&
             name->getDecl()->getDeclContext()->getRedeclContext()->Encloses(
                 out_.frames[0].function->getDeclContext())) {
    text = name->getDecl()->getNameAsString();
  } else if (text.empty() && given != nullptr) {
    // A helper's comes from its caller, if that writes it out.
    const auto *call = dyn_cast<CallExpr>(out_.frames[frame_].call.node);
    const auto *callee =
        call != nullptr ? dyn_cast<DeclRefExpr>(call->getCallee()->IgnoreParenImpCasts()) : nullptr;
    if (callee != nullptr && given->getIndex() < callee->getNumTemplateArgs() &&
        given->getAssociatedDecl()->getAsFunction() != nullptr)
      if (const TemplateArgument &written =
              callee->getTemplateArgs()[given->getIndex()].getArgument();
          written.getKind() == TemplateArgument::Expression) {
        const llvm::SaveAndRestore caller(frame_, out_.frames[frame_].call.frame);
        return number(*written.getAsExpr());
      }
  }
  if (const auto *size = dyn_cast<UnaryExprOrTypeTraitExpr>(&node);
      size != nullptr && text.empty() && size->isArgumentType() && node.getBeginLoc().isFileID()) {
    const auto words = ast_.span(size->getArgumentTypeInfo()->getTypeLoc().getSourceRange());
    const QualType type = size->getArgumentType();
    if (words && type->isBuiltinType()) note_type(type, ast_.text(*words), frame_ == 0);
    const TagDecl *tag = type->getAsTagDecl();
    if (words && (type->isBuiltinType() || (tag != nullptr && !ast_.place(tag->getLocation()) &&
                                            ast_.text(*words) == tag->getName())))
      return *known;
  }
  const bool is_warp = name != nullptr && name->getDecl()->getName() == "warpSize";
  return symbols_.make({Symbol::constant, *known,
                        is_warp        ? -1
                        : text.empty() ? reinterpret_cast<intptr_t>(&node)
                                       : 0,
                        text});
}

AccessReader::Value AccessReader::compute(const Expr &node) {
  if (auto asked = query(node)) return *asked;
  if (const auto *real = dyn_cast<FloatingLiteral>(&node)) {
    if (real->getValue().isZero() && node.getBeginLoc().isFileID()) return {0};
    return {symbols_.operation(std::to_string(real->getValue().bitcastToAPInt().getLimitedValue()),
                               {}, cell_type(node.getType()))};
  }
  if (isa<IntegerLiteral, CharacterLiteral, CXXBoolLiteralExpr>(node))
    return {reader_.constant(&node).value_or(0)};
  if (const auto *zero = dyn_cast<CXXScalarValueInitExpr>(&node);
      zero != nullptr && node.getType()->isBuiltinType())
    if (const auto words = ast_.span(zero->getTypeSourceInfo()->getTypeLoc().getSourceRange()))
      note_type(node.getType(), ast_.text(*words), frame_ == 0);
  if (isa<CXXNullPtrLiteralExpr, GNUNullExpr, ImplicitValueInitExpr, CXXScalarValueInitExpr>(node))
    return Value(leaves(node.getType()).size());
  if (const auto *written = dyn_cast<ExplicitCastExpr>(&node)) note_type(*written);
  if (const auto *cast = dyn_cast<CastExpr>(&node)) return convert(*cast);
  if (const auto *operation = dyn_cast<UnaryOperator>(&node)) return {unary(*operation)};
  if (const auto *operation = dyn_cast<BinaryOperator>(&node)) return binary(*operation);
  if (const auto *test = dyn_cast<ConditionalOperator>(&node))
    return choose(*test, [&](const Expr &arm) {
      const llvm::SaveAndRestore unused(discarded_, discarded_ == &node ? &bare(arm) : nullptr);
      return value(arm);
    });
  if (const auto *made = dyn_cast<CXXConstructExpr>(&node)) return construct(*made);
  if (const auto *called = dyn_cast<CallExpr>(&node)) return call(*called);
  if (const auto *list = dyn_cast<InitListExpr>(&node)) return listed(*list);
  if (isa<CXXThisExpr>(node) && addresses_.contains({nullptr, frame_}))
    return {addresses_.at({nullptr, frame_})};
  if (const auto *given = dyn_cast<SubstNonTypeTemplateParmExpr>(&node))
    return value(*given->getReplacement());
  // Its body names the variables themselves, which is right for a copy of one that never changes.
  if (const auto *lambda = dyn_cast<LambdaExpr>(&node);
      lambda != nullptr && llvm::all_of(lambda->captures(), [](const LambdaCapture &one) {
        const auto *variable =
            one.capturesVariable() ? dyn_cast<VarDecl>(one.getCapturedVar()) : nullptr;
        return variable != nullptr && !variable->isInitCapture() &&
               (one.getCaptureKind() == LCK_ByRef || never_changes(*variable));
      }))
    return Value(leaves(node.getType()).size());
  return opaque(node, "an expression of a kind that is not followed", node.getType());
}

AccessReader::Value AccessReader::listed(const InitListExpr &list) {
  if (list.isTransparent()) return value(*list.getInit(0));
  Value parts;
  for (const Expr *part : list.inits()) append(parts, value(*part));
  const size_t count = leaves(list.getType()).size();
  const bool has_empty_part = llvm::any_of(list.inits(), [](const Expr *part) {
    const CXXRecordDecl *record = part->getType()->getAsCXXRecordDecl();
    return record != nullptr && record->isEmpty();
  });
  if (parts.size() <= count && !has_empty_part && (count > 1 || list.getType()->isScalarType())) {
    parts.resize(count);
    return parts;
  }
  return unknown(list, list.getType(), parts);
}

AccessReader::Value AccessReader::choose(const AbstractConditionalOperator &node,
                                         llvm::function_ref<Value(const Expr &)> arm) {
  const Polynomial condition = number(*node.getCond());
  Value yes;
  Value no;
  branch(
      condition, [&] { yes = arm(*node.getTrueExpr()); }, [&] { no = arm(*node.getFalseExpr()); });
  if (yes.empty() || no.empty()) return yes.empty() ? no : yes;
  for (auto [own, other] : llvm::zip(yes, no)) own = symbols_.choice(condition, own, other);
  return yes;
}

AccessReader::Value AccessReader::convert(const CastExpr &node) {
  const Expr &from = *node.getSubExpr();
  switch (node.getCastKind()) {
  case CK_LValueToRValue:
  case CK_NoOp:
  case CK_ConstructorConversion:
  case CK_UserDefinedConversion:
  case CK_AddressSpaceConversion:
  case CK_NullToPointer: return value(from);
  case CK_BitCast:
    if (node.getType()->isPointerType()) return value(from);
    break;
  case CK_DerivedToBase:
  case CK_UncheckedDerivedToBase: // a null pointer would stay null
    if (const auto offset = offset_of_base(node);
        offset && node.getType()->isPointerType() && (offset == 0 || isa<CXXThisExpr>(from)))
      return {number(from) + *offset};
    return opaque(node, "a conversion to a base that is not followed", node.getType());
  case CK_ArrayToPointerDecay: return {address(from)};
  case CK_ToVoid: discard(&from); return {};
  case CK_IntegralCast:
  case CK_IntegralToBoolean:
  case CK_IntegralToFloating:
  case CK_FloatingCast:
  case CK_FloatingToIntegral:
  case CK_FloatingToBoolean:
  case CK_PointerToBoolean: return {converted(number(from), from.getType(), node.getType())};
  case CK_PointerToIntegral: return {symbols_.operation("bits", value(from))};
  case CK_IntegralToPointer:
  case CK_VectorSplat: break;
  default: return opaque(node, "a conversion of a kind that is not followed", node.getType());
  }
  return unknown(node, node.getType(), value(from));
}

std::optional<int64_t> AccessReader::offset_of_base(const CastExpr &node) const {
  const QualType from = node.getSubExpr()->getType();
  const CXXRecordDecl *derived =
      from->isPointerType() ? from->getPointeeCXXRecordDecl() : from->getAsCXXRecordDecl();
  int64_t offset = 0;
  for (const CXXBaseSpecifier *step : node.path()) {
    if (step->isVirtual()) return std::nullopt;
    const CXXRecordDecl *base = step->getType()->getAsCXXRecordDecl();
    offset += context_.getASTRecordLayout(derived).getBaseClassOffset(base).getQuantity();
    derived = base;
  }
  return offset;
}

Polynomial AccessReader::converted(const Polynomial &value, QualType from, QualType to) {
  const NumberType before = cell_type(from);
  const NumberType after = cell_type(to);
  if (value == 0 || (before == after && from->isBooleanType() == to->isBooleanType())) return value;
  if (to->isBooleanType()) {
    const Symbol *test = symbols_.only(value);
    if (test != nullptr && test->kind == Symbol::operation &&
        contains(std::array{"<", "<=", "==", "!", "&&", "||"}, test->text))
      return value;
    return symbols_.negation(symbols_.operation("==", {value, 0}, before));
  }
  const bool stays_integer = before.is_integer() && after.is_integer();
  const bool stays_real = before.kind == NumberType::floating && after.kind == before.kind;
  if (stays_integer && (after.bytes >= 4 || from->isBooleanType() ||
                        (value.number() >= 0 && value.number() <= INT8_MAX)))
    return value;
  if (stays_real && after.bytes > before.bytes) return value;
  return symbols_.operation(stays_real ? "round" : "convert", {value}, after);
}

std::pair<Polynomial, Polynomial> AccessReader::update(const Expr &node) {
  const Expr &target = *changed_by(node);
  const QualType type = target.getType();
  const auto *operation = dyn_cast<BinaryOperator>(&node);
  const Value given = operation != nullptr ? value(*operation->getRHS()) : Value{};
  const Polynomial at = address(target);
  if (operation != nullptr && operation->getOpcode() == BO_Assign) {
    store(at, type, given, node);
    return {at, given[0]};
  }
  const Polynomial old = load(at, type, target)[0];
  const auto *compound = dyn_cast<CompoundAssignOperator>(&node);
  const QualType wide = compound != nullptr                      ? compound->getComputationLHSType()
                        : context_.isPromotableIntegerType(type) ? context_.IntTy
                                                                 : type;
  const Polynomial result =
      compound != nullptr
          ? arithmetic(BinaryOperator::getOpForCompoundAssignment(compound->getOpcode()),
                       converted(old, type, wide), given[0], wide, compound->getRHS()->getType())
          : arithmetic(cast<UnaryOperator>(node).isIncrementOp() ? BO_Add : BO_Sub, old,
                       type->isRealFloatingType() ? converted(1, context_.IntTy, type) : 1, wide,
                       context_.IntTy);
  store(at, type, {converted(result, wide, type)}, node);
  return {at, old};
}

Polynomial AccessReader::unary(const UnaryOperator &node) {
  const Expr &inner = *node.getSubExpr();
  const NumberType type = cell_type(node.getType());
  if (node.isIncrementDecrementOp()) {
    const auto [at, old] = update(node);
    return node.isPostfix() ? old : load_number(at, node.getType());
  }
  switch (node.getOpcode()) {
  case UO_AddrOf: return address(inner);
  case UO_Plus:
  case UO_Extension: return number(inner);
  case UO_LNot:
    return symbols_.negation(converted(number(inner), inner.getType(), context_.BoolTy));
  case UO_Minus:
    if (type.is_integer()) return number(inner) * -1;
    [[fallthrough]];
  default:
    return symbols_.operation(UnaryOperator::getOpcodeStr(node.getOpcode()).str(), {number(inner)},
                              type);
  }
}

AccessReader::Value AccessReader::binary(const BinaryOperator &node) {
  if (node.isAssignmentOp()) { // in C
    const bool is_used = discarded_ != &node;
    const Polynomial at = update(node).first;
    return is_used ? load(at, node.getType(), node) : Value{};
  }
  if (node.isCommaOp()) {
    discard(node.getLHS());
    const llvm::SaveAndRestore unused(discarded_,
                                      discarded_ == &node ? &bare(*node.getRHS()) : nullptr);
    return value(*node.getRHS());
  }
  const Polynomial a = number(*node.getLHS());
  if (!node.isLogicalOp())
    return {arithmetic(node.getOpcode(), a, number(*node.getRHS()), node.getLHS()->getType(),
                       node.getRHS()->getType())};
  const bool is_and = node.getOpcode() == BO_LAnd;
  Polynomial b;
  branch(is_and ? a : symbols_.negation(a), [&] { b = number(*node.getRHS()); }, [] {});
  if (is_and) return {symbols_.conjunction(a, b)};
  return {a == 0 ? b : a.number() ? a : symbols_.operation("||", {a, b})};
}

Polynomial AccessReader::arithmetic(BinaryOperatorKind operation, const Polynomial &a,
                                    const Polynomial &b, QualType left, QualType right) {
  const NumberType type = cell_type(left);
  const auto symbol = [&] {
    return symbols_.operation(BinaryOperator::getOpcodeStr(operation).str(), {a, b}, type);
  };
  if (operation == BO_GT || operation == BO_GE)
    return arithmetic(BinaryOperator::reverseComparisonOp(operation), b, a, right, left);
  if (operation == BO_NE) return symbols_.negation(arithmetic(BO_EQ, a, b, left, right));
  if (!left->isScalarType() || a.terms().size() + b.terms().size() > most_terms) return symbol();
  if (BinaryOperator::isAdditiveOp(operation)) {
    if (left->isPointerType() && right->isPointerType())
      return symbols_.operation("/", {a - b, size_of(left->getPointeeType())});
    if (right->isPointerType()) return arithmetic(operation, b, a, right, left);
    if (const auto rest = operation == BO_Sub ? remainder_of(symbols_, a, b) : std::nullopt)
      return *rest;
    // Floats never cancel, so a sum keeps all that went into it.
    if (type.kind == NumberType::floating)
      return a + (operation == BO_Add ? b : symbols_.operation("-", {b}, type));
    return a + (b * (left->isPointerType() ? size_of(left->getPointeeType()) : 1) *
                (operation == BO_Add ? 1 : -1));
  }
  if (!type.is_integer()) return symbol();
  if (operation == BO_Mul && a.terms().size() * b.terms().size() <= most_terms) return a * b;
  if (operation == BO_Shl && b.number() >= 0 && b.number() < 31)
    return a * (int64_t{1} << *b.number());
  return symbol();
}

Polynomial AccessReader::locate(const Expr &node) {
  if (const auto *name = dyn_cast<DeclRefExpr>(&node)) return locate(*name);
  if (const auto *member = dyn_cast<MemberExpr>(&node)) return locate(*member);
  if (const auto *subscript = dyn_cast<ArraySubscriptExpr>(&node);
      subscript != nullptr && subscript->getBase()->getType()->isPointerType()) {
    const Polynomial base = number(*subscript->getBase());
    return base + (number(*subscript->getIdx()) * size_of(node.getType()));
  }
  if (changed_by(node) != nullptr && !isa<CallExpr>(node)) return update(node).first;
  if (const auto *operation = dyn_cast<UnaryOperator>(&node);
      operation != nullptr && operation->getOpcode() == UO_Deref)
    return number(*operation->getSubExpr());
  if (const auto *operation = dyn_cast<BinaryOperator>(&node);
      operation != nullptr && operation->isCommaOp()) {
    discard(operation->getLHS());
    return address(*operation->getRHS());
  }
  if (const auto *test = dyn_cast<ConditionalOperator>(&node))
    return choose(*test, [&](const Expr &arm) { return Value{address(arm)}; })[0];
  if (const auto *called = dyn_cast<CallExpr>(&node); called != nullptr && node.isGLValue())
    return call(*called).at(0);
  if (const auto *cast = dyn_cast<CastExpr>(&node);
      cast != nullptr && node.isGLValue() &&
      contains(std::array{CK_NoOp, CK_LValueBitCast, CK_AddressSpaceConversion, CK_DerivedToBase,
                          CK_UncheckedDerivedToBase},
               cast->getCastKind()))
    if (const auto offset = offset_of_base(*cast)) return address(*cast->getSubExpr()) + *offset;
  const auto *temporary = dyn_cast<MaterializeTemporaryExpr>(&node);
  if (temporary == nullptr && node.isGLValue() && !isa<StringLiteral>(node))
    return opaque(node, "an object of a kind that is not followed")[0];
  const Value held = isa<StringLiteral>(node)
                         ? Value{0}
                         : value(temporary != nullptr ? *temporary->getSubExpr() : node);
  const Polynomial at = allocate(&node, nullptr);
  store(at, node.getType(), held, node);
  return at;
}

Polynomial AccessReader::locate(const DeclRefExpr &name) {
  const auto *variable = dyn_cast<VarDecl>(name.getDecl());
  if (variable == nullptr) return opaque(name, "a name that is no variable's")[0];
  note_type(*variable);
  // A lambda names the variables of the function that it was made in.
  for (int frame = frame_;; frame = out_.frames[frame].call.frame) {
    if (const auto known = addresses_.find({variable, frame});
        known != addresses_.end() && variable->getDeclContext() == out_.frames[frame].function)
      return known->second;
    if (frame == 0) break;
  }
  if (const auto asked = query(name)) {
    const Polynomial at = allocate(&name, nullptr);
    store(at, name.getType(), *asked, name);
    return at;
  }
  if (is_threads_own(variable)) return opaque(name, "a variable whose declaration is skipped")[0];
  return variable_outside(*variable);
}

Polynomial AccessReader::locate(const MemberExpr &member) {
  const Expr &base = *member.getBase();
  const Polynomial object = member.isArrow() ? number(base) : address(base);
  if (const auto *variable = dyn_cast<VarDecl>(member.getMemberDecl()))
    return variable_outside(*variable);
  const auto *field = dyn_cast<FieldDecl>(member.getMemberDecl());
  if (field == nullptr || field->isBitField() || field->getType()->isReferenceType())
    return opaque(member, "a bit-field, or a member that is a reference")[0];
  note_type(*field);
  return object + static_cast<int64_t>(context_.getFieldOffset(field) / 8);
}

} // namespace spillway
