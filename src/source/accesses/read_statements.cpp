#include "source/accesses/access_reader.h"
#include "source/body_reader.h"
#include "source/other_builds.h"

#include <clang/AST/StmtCXX.h>
#include <llvm/Support/SaveAndRestore.h>

namespace spillway {

using namespace clang;

void AccessReader::read_kernel(const FunctionDecl &kernel) {
  out_.frames.push_back({&kernel});
  require_no_doubt(kernel);
  for (const ParmVarDecl *parameter : kernel.parameters()) {
    const Polynomial at = addresses_[{parameter, 0}] = allocate(parameter, parameter);
    const QualType type = parameter->getType();
    if (type->isScalarType())
      memory_.write(at, cell_type(type), argument(*parameter, 0, type));
    else
      memory_.set_contents(*at.symbol(), argument(*parameter, -1, type));
  }
  Jumps returns;
  returns_ = &returns;
  run(kernel.getBody());
  out_.frames[0].accesses.end = out_.all.size();
}

AccessReader::Mark AccessReader::mark() const {
  return {out_.frames.size(),     out_.all.size(),  out_.evaluated.size(), out_.scopes.size(),
          out_.open_types.size(), returns_->size(), out_.loops.size()};
}

void AccessReader::go_back_to(const Mark &mark) {
  const auto [frames, accesses, evaluated, scopes, types, returns, loops] = mark;
  out_.frames.resize(frames);
  out_.all.resize(accesses);
  out_.evaluated.resize(evaluated);
  out_.scopes.resize(scopes);
  out_.open_types.resize(types);
  returns_->erase(returns_->begin() + returns, returns_->end());
  out_.loops.resize(loops);
}

// The AST of this build may have no trace of it, so other moves read its text.
bool AccessReader::skips_assertion(const Stmt &node) {
  const auto place = node.getBeginLoc().isMacroID() ? ast_.place(node.getBeginLoc()) : std::nullopt;
  if (!isa<Expr>(node) || !place || ast_.text(*place) != "assert") return false;
  record(Access::assertion, node);
  return true;
}

void AccessReader::run(const Stmt *node) {
  if (node == nullptr || isa<NullStmt>(node) || skips_assertion(*node)) return;
  if (const auto *expression = dyn_cast<Expr>(node)) return discard(expression);
  if (isa<CompoundStmt>(node)) {
    for (const Stmt *part : node->children())
      if (memory_.is_reached) run(part);
  } else if (const auto *hinted = dyn_cast<AttributedStmt>(node)) {
    run(hinted->getSubStmt());
  } else if (const auto *declaration = dyn_cast<DeclStmt>(node)) {
    for (const Decl *declared : declaration->decls())
      if (const auto *variable = dyn_cast<VarDecl>(declared)) declare(*variable, *node);
  } else if (const auto *test = dyn_cast<IfStmt>(node)) {
    run(test->getInit());
    run(test->getConditionVariableDeclStmt());
    branch(number(*test->getCond()), [&] { run(test->getThen()); }, [&] { run(test->getElse()); });
  } else if (isa<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt>(node)) {
    run_loop(*node);
  } else if (const auto *cases = dyn_cast<SwitchStmt>(node)) {
    run_switch(*cases);
  } else if (const auto *back = dyn_cast<ReturnStmt>(node)) {
    const Expr *result = back->getRetValue();
    jump(returns_, result == nullptr     ? Value{}
                   : result->isGLValue() ? Value{address(*result)}
                                         : value(*result));
  } else if (isa<BreakStmt, ContinueStmt>(node)) {
    jump(isa<BreakStmt>(node) ? breaks_ : continues_);
  } else if (const auto *assembly = dyn_cast<AsmStmt>(node)) {
    run_assembly(*assembly);
  } else {
    opaque(*node, "a statement such as a `goto`");
  }
}

Polynomial AccessReader::allocate(const void *owner, const VarDecl *variable) {
  const Polynomial at =
      symbols_.make({Symbol::storage, reinterpret_cast<intptr_t>(owner), frame_, "local"});
  out_.storages[*at.symbol()] = {.variable = variable, .frame = frame_, .loop = loop_};
  memory_.forget(*at.symbol());
  return at;
}

void AccessReader::declare(const VarDecl &variable, const Stmt &at) {
  const QualType type = variable.getType();
  const Expr *given = variable.getInit();
  note_type(variable);
  if (isa<DecompositionDecl>(variable) || type.isDestructedType() != QualType::DK_none)
    opaque(at, "a structured binding, or an object with a destructor");
  if (type->isReferenceType() && given != nullptr) {
    addresses_[{&variable, frame_}] = address(*given);
    return;
  }
  if (!is_threads_own(&variable)) return;
  const Value first = given != nullptr ? value(*given) : unknown(at, type, {}, "unset");
  const Polynomial own = addresses_[{&variable, frame_}] = allocate(&variable, &variable);
  store(own, type, first, at);
}

int AccessReader::enter(const Polynomial &condition) {
  out_.scopes.push_back({scope_, condition, loop_});
  return scope_ = static_cast<int>(out_.scopes.size()) - 1;
}

Polynomial AccessReader::path_to(int scope, int from) {
  Polynomial all = 1;
  for (const Polynomial &condition : out_.conditions(scope, from))
    all = symbols_.conjunction(condition, all);
  return all;
}

void AccessReader::branch(const Polynomial &condition, llvm::function_ref<void()> yes,
                          llvm::function_ref<void()> no) {
  if (const auto known = condition.number()) return *known != 0 ? yes() : no();
  const int outer = scope_;
  KnownMemory other = memory_;
  const int yes_start = enter(condition);
  yes();
  std::swap(memory_, other);
  const int yes_end = std::exchange(scope_, outer);
  const int no_start = enter(symbols_.negation(condition));
  no();
  if (!memory_.is_reached) {
    scope_ = yes_end;
  } else if (other.is_reached) {
    const Polynomial goes_on =
        symbols_.choice(condition, path_to(yes_end, yes_start), path_to(scope_, no_start));
    scope_ = outer;
    if (goes_on != 1) enter(goes_on);
  }
  memory_.merge(condition, other);
}

void AccessReader::jump(Jumps *to, Value result) {
  to->push_back({memory_, scope_, std::move(result)});
  memory_.is_reached = false;
}

void AccessReader::join(const Jumps &jumps, int scope, Value *result) {
  for (const Jump &one : llvm::reverse(jumps)) {
    // An earlier jump has been ruled out by then, so its test need not be a part of this one's.
    Polynomial condition = 1;
    for (const Polynomial &part : out_.conditions(one.scope, scope))
      if (std::none_of(jumps.data(), &one, [&](const Jump &earlier) {
            return !out_.encloses(earlier.scope, one.scope) &&
                   out_.encloses(out_.scopes[earlier.scope].parent, one.scope) &&
                   out_.scopes[earlier.scope].condition == symbols_.negation(part);
          }))
        condition = symbols_.conjunction(part, condition);
    if (result != nullptr && (!memory_.is_reached || result->size() != one.result.size()))
      *result = one.result;
    else if (result != nullptr)
      for (auto [own, other] : llvm::zip(*result, one.result))
        own = symbols_.choice(condition, other, own);
    memory_.merge(condition, one.memory);
  }
  scope_ = scope;
}

void AccessReader::run_switch(const SwitchStmt &node) {
  run(node.getInit());
  run(node.getConditionVariableDeclStmt());
  const Polynomial selector = number(*node.getCond());
  const auto depends_on_it = [&](const Stmt &at) { return unknown(at, {}, {selector})[0]; };
  const KnownMemory entry = memory_;
  const int outer = scope_;
  const size_t jumps = returns_->size() + (continues_ != nullptr ? continues_->size() : 0);
  Jumps breaks;
  const llvm::SaveAndRestore own_breaks(breaks_, &breaks);
  memory_.is_reached = false;
  for (const Stmt *part : node.getBody()->children()) {
    for (; isa_and_nonnull<SwitchCase>(part); part = cast<SwitchCase>(part)->getSubStmt()) {
      memory_.merge(depends_on_it(*part), entry);
      const Polynomial falls = path_to(std::exchange(scope_, outer), outer);
      enter(unknown(*part, {}, {selector, falls})[0]);
    }
    if (memory_.is_reached) run(part);
  }
  Value left_by{selector};
  for (int scope = outer + 1; scope < std::ssize(out_.scopes); ++scope)
    left_by.push_back(out_.scopes[scope].condition);
  memory_.merge(depends_on_it(node), entry);
  join(breaks, outer);
  if (jumps != returns_->size() + (continues_ != nullptr ? continues_->size() : 0))
    enter(unknown(*node.getBody(), {}, left_by)[0]);
}

void AccessReader::run_assembly(const AsmStmt &node) {
  if (effects_.as_built(&node, false).opaque) return void(opaque(node, "assembly"));
  Value sources;
  for (const Expr *input : node.inputs())
    append(sources, input->isGLValue() ? fetch(*input) : value(*input));
  for (const Expr *output : node.outputs()) append(sources, fetch(*output));
  for (const Expr *output : node.outputs())
    store(address(*output), output->getType(), unknown(*output, output->getType(), sources), node);
}

} // namespace spillway
