#include "source/accesses/access_reader.h"
#include "source/accesses/accessors.h"
#include "source/accesses/cas_loops.h"
#include "source/other_builds.h"
#include "source/rebindings.h"
#include "support/error.h"

#include <clang/AST/DeclTemplate.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SaveAndRestore.h>

namespace spillway {

using namespace clang;

void AccessReader::require_no_doubt(const FunctionDecl &function) {
  if (any_node(function.getBody(), [](const Stmt &node) {
        return isa<Expr>(node) && cast<Expr>(node).containsErrors();
      }))
    throw Refusal("Clang could not parse `{}`", function.getNameAsString());
  const OtherBuilds &builds = ast_.other_builds();
  const auto body = builds.text_around(function.getBody()->getSourceRange());
  if (const std::string macro = body ? varying_formula(ast_, *body) : ""; !macro.empty())
    throw Refusal("the macro `{}` may give other code in another build", macro);
  if (!body || builds.doubt(function).empty()) return;
  const bool excuses_asserts = has_only_simple_asserts(ast_, *body);
  const bool excuses_ifs =
      !context_.getLangOpts().OpenCL && out_.branches.add(ast_, function, *out_.frames[0].function);
  if (const std::string doubt = builds.doubt(function, {excuses_asserts, true, excuses_ifs});
      !doubt.empty())
    throw Refusal("{}{} may give other code in another build", doubt,
                  &function == out_.frames[0].function
                      ? ""
                      : fmt::format(", in `{}`,", function.getNameAsString()));
  out_.needs_its_types |= !builds.doubt(function, {excuses_asserts, false, excuses_ifs}).empty();
}

void AccessReader::note_template_arguments(const CallExpr &node, const FunctionDecl &callee) {
  const auto *name = dyn_cast<DeclRefExpr>(node.getCallee()->IgnoreParenImpCasts());
  if (name == nullptr) return;
  const FunctionTemplateDecl *pattern = callee.getPrimaryTemplate();
  const bool is_specialised =
      pattern != nullptr && llvm::any_of(pattern->specializations(), [](const FunctionDecl *one) {
        return one->getTemplateSpecializationKind() == TSK_ExplicitSpecialization;
      });
  for (const TemplateArgumentLoc &written : name->template_arguments()) {
    const TemplateArgument &given = written.getArgument();
    const auto span = ast_.span(written.getSourceRange());
    if (given.getKind() == TemplateArgument::Type && span && given.getAsType()->isBuiltinType())
      note_type(given.getAsType(), ast_.text(*span), frame_ == 0);
    if (is_specialised && given.getKind() == TemplateArgument::Expression &&
        (!span || written.getLocation().isMacroID() ||
         !isa<IntegerLiteral, CXXBoolLiteralExpr, SubstNonTypeTemplateParmExpr>(
             given.getAsExpr()->IgnoreImpCasts())))
      throw Refusal("another build may call another specialisation of `{}`",
                    callee.getNameAsString());
  }
}

bool AccessReader::is_followed(const FunctionDecl &callee) {
  if (reader_.is_users(&callee)) return true;
  if (!callee.hasBody() || callee.isDefaulted() || !(is_in_library() || is_accessor(callee)))
    return false;
  return is_in_library() || !effects_.of_callee(&callee).opaque;
}

void AccessReader::note_accessor(const Expr &object) {
  if (is_in_library()) return;
  const Expr *bare = object.IgnoreUnlessSpelledInSource();
  const VarDecl *variable = variable_named(bare);
  const TypeSourceInfo *written = variable != nullptr ? variable->getTypeSourceInfo() : nullptr;
  if (const auto *made = dyn_cast<CXXTemporaryObjectExpr>(bare))
    written = made->getTypeSourceInfo();
  if (const auto *made = dyn_cast<ExplicitCastExpr>(bare)) written = made->getTypeInfoAsWritten();
  if (const auto *member = dyn_cast<MemberExpr>(bare))
    written = cast<DeclaratorDecl>(member->getMemberDecl())->getTypeSourceInfo();
  if (written == nullptr || !has_own_words(ast_, *written)) return;
  const std::string type =
      written->getType().getCanonicalType().getAsString(context_.getPrintingPolicy());
  const bool is_named =
      frame_ == 0 && isa_and_nonnull<ParmVarDecl>(variable) && type.find('(') == type.npos;
  out_.needs_its_types = true;
  out_.open_types.push_back({out_.all.size(),
                             is_named ? fmt::format("decltype({})", variable->getName().str()) : "",
                             type});
}

AccessReader::Value AccessReader::call(const CallExpr &node) {
  const FunctionDecl *callee = node.getDirectCallee();
  const auto *method = dyn_cast_or_null<CXXMethodDecl>(callee);
  if (callee == nullptr || (method != nullptr && method->isVirtual()))
    return opaque(node, "a call through a pointer", node.isGLValue() ? QualType() : node.getType());
  if (const Expr *target = changed_by(node); target != nullptr && callee->isTrivial()) {
    const Value given = value(*node.getArg(1));
    const Polynomial at = address(*target);
    store(at, target->getType(), given, node);
    return {at};
  }
  const bool is_users = reader_.is_users(callee);
  if (auto known = is_users ? std::nullopt : builtin_call(node, *callee)) return *known;
  std::vector<const Expr *> arguments(node.arg_begin(), node.arg_end());
  if (const auto *member = dyn_cast<CXXMemberCallExpr>(&node))
    arguments.insert(arguments.begin(), member->getImplicitObjectArgument());
  if (is_in_library() && callee->getBuiltinID() != 0 && callee->getNumParams() == 1 &&
      node.isGLValue()) // `std::move` and `std::forward`, which have no bodies
    return {address(*node.getArg(0))};
  if (!is_followed(*callee)) return call_library(*callee, node, arguments);
  out_.needs_its_types |= is_users && effects_.has_namesakes(node);
  if (!is_in_library()) note_template_arguments(node, *callee);
  note_type(*callee);
  if (method == nullptr || method->isStatic()) {
    const bool is_used = discarded_ != &node;
    const size_t frames = out_.frames.size();
    const Value result = follow(*callee->getDefinition(), node, std::nullopt, arguments);
    const auto atomic = as_atomic(node, frames, is_used);
    return atomic ? Value{*atomic} : result;
  }
  const Expr &object = *arguments[0];
  out_.needs_its_types |= ast_.other_builds().type_of(object) == Firmness::configurable;
  if (is_accessor(*callee)) note_accessor(object);
  return follow(*callee->getDefinition(), node,
                object.getType()->isPointerType() ? number(object) : address(object),
                ArrayRef(arguments).drop_front());
}

std::optional<Polynomial> AccessReader::as_atomic(const CallExpr &node, size_t frames,
                                                  bool is_used) {
  const auto call = llvm::find_if(llvm::drop_begin(out_.frames, frames), [&](const CallFrame &one) {
    return one.call == Occurrence{&node, frame_};
  });
  const auto fold = call != out_.frames.end() ? cas_loop_fold(out_, *call) : std::nullopt;
  if (!fold || llvm::any_of(node.arguments(), llvm::IsaPred<CXXDefaultArgExpr>))
    return std::nullopt;
  const CallFrame frame = std::move(*call);
  go_back_to(last_entry_.at(call - out_.frames.begin()));
  Access &access = record_atomic(node,
                                 fold->kind == Fold::sum       ? "atomicAdd"
                                 : fold->kind == Fold::minimum ? "atomicMin"
                                                               : "atomicMax",
                                 frame.arguments[0], frame.arguments[1], is_used);
  access.helper = frame.function;
  access.depends_on_order = fold->kind == Fold::sum || !fold->skips_nan;
  return access.result;
}

AccessReader::Value AccessReader::construct(const CXXConstructExpr &node) {
  const CXXConstructorDecl &constructor = *node.getConstructor();
  const QualType type = node.getType();
  if (constructor.isTrivial() && node.getNumArgs() == 1) return value(*node.getArg(0));
  if (constructor.isTrivial())
    return node.requiresZeroInitialization() ? Value(leaves(type).size())
                                             : unknown(node, type, {}, "unset");
  const std::vector<const Expr *> arguments(node.arg_begin(), node.arg_end());
  if (!is_followed(constructor) || type->isArrayType())
    return call_library(constructor, node, arguments);
  const Polynomial at = allocate(&node, nullptr);
  follow(*constructor.getDefinition(), node, at, arguments);
  return load(at, type, node);
}

// A struct among the kernel's arguments keeps its address, so that its members stay known as those.
Polynomial AccessReader::pass(const ParmVarDecl &parameter, const Expr &argument, Value &given) {
  if (parameter.getType()->isReferenceType()) return address(argument);
  const auto *copy = dyn_cast<CXXConstructExpr>(argument.IgnoreImplicit());
  const VarDecl *source =
      copy != nullptr && copy->getConstructor()->isTrivial() && copy->getNumArgs() == 1
          ? variable_named(copy->getArg(0))
          : nullptr;
  if (isa_and_nonnull<ParmVarDecl>(source) && is_threads_own(source) && never_changes(*source) &&
      never_changes(parameter))
    return address(*copy->getArg(0));
  given = value(argument);
  return 0;
}

AccessReader::Value AccessReader::follow(const FunctionDecl &callee, const Expr &node,
                                         const std::optional<Polynomial> &object,
                                         ArrayRef<const Expr *> arguments) {
  const QualType type = node.isGLValue() ? QualType() : node.getType();
  for (int frame = frame_; frame > 0; frame = out_.frames[frame].call.frame)
    if (out_.frames[frame].function == &callee) return opaque(node, "recursion", type);
  if (callee.getNumParams() != arguments.size()) return opaque(node, "a call with `...`", type);
  std::vector<std::pair<Polynomial, Value>> passed(arguments.size());
  for (auto [parameter, argument, one] : llvm::zip(callee.parameters(), arguments, passed))
    one.first = pass(*parameter, *argument, one.second);
  return enter_function(callee, node, object, passed, type);
}

void AccessReader::initialise(const CXXCtorInitializer &one, const CXXConstructorDecl &constructor,
                              const Polynomial &object, const Expr &at) {
  const FieldDecl *field = one.getMember();
  const Expr &given = *one.getInit();
  const CXXRecordDecl *record = given.getType()->getAsCXXRecordDecl();
  if (one.isBaseInitializer()
          ? one.isBaseVirtual()
          : !one.isDelegatingInitializer() &&
                (field == nullptr || field->isBitField() || field->getType()->isReferenceType())) {
    opaque(at, "a constructor of a virtual base, a bit-field or a reference");
    return;
  }
  if (record != nullptr && record->isEmpty()) return discard(&given); // it may lie over another
  int64_t offset = field != nullptr ? static_cast<int64_t>(context_.getFieldOffset(field) / 8) : 0;
  for (const auto &[start, base] : bases_of(context_, *constructor.getParent()))
    if (one.isBaseInitializer() && base->getType()->getAsCXXRecordDecl() == record) offset = start;
  store(object + offset, field != nullptr ? field->getType() : given.getType(), value(given),
        *constructor.getBody());
}

AccessReader::Value AccessReader::enter_function(
    const FunctionDecl &callee, const Expr &node, const std::optional<Polynomial> &object,
    const std::vector<std::pair<Polynomial, Value>> &passed, QualType result_type) {
  require_no_doubt(callee);
  if (const auto kernel = ast_.place(out_.frames[0].function->getLocation());
      kernel && reader_.is_users(&callee) && may_be_rebound(ast_, callee, *kernel))
    throw Refusal("an `#if` may send the call of `{}` to another function",
                  callee.getNameAsString());
  CallFrame frame{&callee, {&node, frame_}};
  for (const auto &[at, given] : passed)
    frame.arguments.push_back(given.size() == 1 ? given[0] : 0);
  frame.accesses.first = out_.all.size();
  last_entry_[out_.frames.size()] = mark();
  out_.frames.push_back(frame);
  Jumps returns;
  const int outer = scope_;
  const llvm::SaveAndRestore own_frame(frame_, static_cast<int>(out_.frames.size()) - 1);
  const llvm::SaveAndRestore own_returns(returns_, &returns);
  const llvm::SaveAndRestore<Jumps *> own_continues(continues_, nullptr);
  if (object) addresses_[{nullptr, frame_}] = *object;
  for (auto [parameter, one] : llvm::zip(callee.parameters(), passed)) {
    const bool is_copied = !one.second.empty();
    addresses_[{parameter, frame_}] = is_copied ? allocate(parameter, parameter) : one.first;
    if (is_copied)
      store(addresses_[{parameter, frame_}], parameter->getType().getNonReferenceType(), one.second,
            *callee.getBody());
  }
  if (const auto *constructor = dyn_cast<CXXConstructorDecl>(&callee))
    for (const CXXCtorInitializer *one : constructor->inits())
      initialise(*one, *constructor, *object, node);
  run(callee.getBody());
  Value result;
  join(returns, outer, &result);
  memory_.is_reached = true;
  if (result.empty()) result.resize(leaves(result_type).size());
  out_.frames[frame_].accesses.end = out_.all.size();
  out_.frames[frame_].result = result[0];
  // What threads make together is kept whole, so that its uses can be found.
  if (result.size() == 1 && !node.isGLValue() && node.getType()->isArithmeticType() &&
      llvm::any_of(out_.in(out_.frames[frame_].accesses), [](const Access &access) {
        return access.kind == Access::barrier || access.kind == Access::collective;
      }))
    result[0] = symbols_.operation("result", {result[0], unknown(node, {}, {})[0]});
  for (const auto &[id, storage] : out_.storages)
    if (storage.kind == Storage::local && storage.frame == frame_) memory_.forget(id);
  return result;
}

// It computes its result, and what it may write, from all that it is given.
AccessReader::Value AccessReader::call_library(const FunctionDecl &callee, const Expr &node,
                                               ArrayRef<const Expr *> arguments) {
  const std::string name = callee.getNameAsString();
  const Effects effects = effects_.of_callee(&callee);
  const QualType type = node.isGLValue() ? QualType() : node.getType();
  const auto *method = dyn_cast<CXXMethodDecl>(&callee);
  Value sources;
  std::vector<std::pair<Polynomial, QualType>> objects;
  bool has_other_memory = false;
  for (const Expr *argument : arguments) {
    const bool is_pointer = argument->getType()->isPointerType();
    if (!is_pointer && !argument->isGLValue()) {
      append(sources, value(*argument));
      continue;
    }
    const QualType target =
        is_pointer ? argument->getType()->getPointeeType() : argument->getType();
    const Polynomial at = is_pointer ? number(*argument) : address(*argument);
    has_other_memory |= is_pointer && match("^(__)?(sincos|frexp|modf|remquo)", name).empty();
    has_other_memory |= target->isIncompleteType();
    if (!has_other_memory) append(sources, load(at, target, *argument));
    const bool is_read = argument == arguments[0] && method != nullptr && method->isConst();
    if (!target.isConstQualified() && !is_read) objects.emplace_back(at, target);
  }
  if (effects.opaque || has_other_memory || (node.isGLValue() && objects.empty()) ||
      (node.isGLValue() && !name.ends_with('='))) {
    for (const auto &[at, target] : objects)
      if (const SymbolId storage = symbols_.storage_of(at); storage >= 0) {
        record(Access::write, node, at, context_.CharTy);
        memory_.set_contents(storage, unknown(node, {}, {}, by_thread)[0]);
      }
    return opaque(node, fmt::format("a call of `{}`", name), type);
  }
  const auto results = [&](const std::string &part, QualType of) {
    Value value;
    for (const Leaf &leaf : leaves(of))
      value.push_back(symbols_.operation(fmt::format("{}({}{})", name, part, leaf.offset), sources,
                                         cell_type(leaf.type)));
    return value;
  };
  for (const auto &[index, object] : llvm::enumerate(objects))
    if (effects.stores)
      store(object.first, object.second, results(fmt::format("{}, ", index), object.second), node);
  return node.isGLValue() ? Value{objects[0].first} : results("", type);
}

} // namespace spillway
