// A loop is walked once, with a symbol for each value that one trip leaves for the next. Which
// those are shows only on the way, so the walk is repeated until it finds no more.
#include "source/accesses/access_reader.h"
#include "source/body_reader.h"
#include "support/error.h"

#include <clang/AST/StmtCXX.h>
#include <llvm/Support/SaveAndRestore.h>

namespace spillway {
namespace {

using namespace clang;

struct Parts {
  const Stmt *variable = nullptr; ///< that each trip declares
  const Expr *test = nullptr;
  const Expr *step = nullptr;
};

Parts parts_of(const Stmt &node) {
  if (const auto *loop = dyn_cast<ForStmt>(&node))
    return {loop->getConditionVariableDeclStmt(), loop->getCond(), loop->getInc()};
  if (const auto *loop = dyn_cast<WhileStmt>(&node))
    return {loop->getConditionVariableDeclStmt(), loop->getCond()};
  if (const auto *loop = dyn_cast<CXXForRangeStmt>(&node))
    return {loop->getLoopVarStmt(), loop->getCond(), loop->getInc()};
  return {.step = cast<DoStmt>(node).getCond()};
}

} // namespace

void AccessReader::run_loop(const Stmt &node) {
  constexpr int most_walks = 8;
  if (const auto *loop = dyn_cast<ForStmt>(&node)) run(loop->getInit());
  if (const auto *loop = dyn_cast<CXXForRangeStmt>(&node))
    for (const Stmt *part : std::initializer_list<const Stmt *>{
             loop->getInit(), loop->getRangeStmt(), loop->getBeginStmt(), loop->getEndStmt()})
      run(part);
  const KnownMemory entry = memory_;
  const int number = static_cast<int>(out_.loops.size());
  const int outer = scope_;
  const size_t returns = returns_->size();
  const Mark start = mark();
  Changes changes = assigned_in(node);
  for (int walk = 0;; ++walk) {
    make_trip(node, number, changes);
    const Changes found = changes_of(out_.loops[number], changes);
    if (found == changes) break;
    if (walk == most_walks)
      throw Refusal("the loop at line {} is too tangled", out_.line_of({&node, frame_}));
    changes = found;
    memory_ = entry;
    scope_ = outer;
    go_back_to(start);
  }
  leave(out_.loops[number], entry);
  scope_ = outer;
  if (returns_->size() > returns) enter(unknown(node, {}, {out_.loops[number].condition})[0]);
}

AccessReader::Changes AccessReader::assigned_in(const Stmt &node) {
  Changes changes;
  const auto note = [&](const Stmt &part) {
    const Expr *target = changed_by(part);
    const auto *name = target != nullptr ? dyn_cast<DeclRefExpr>(target->IgnoreParens()) : nullptr;
    const auto known =
        name != nullptr ? addresses_.find({name->getDecl(), frame_}) : addresses_.end();
    if (known == addresses_.end() || !name->getDecl()->getType()->isScalarType() ||
        !memory_.has(known->second, cell_type(name->getType())))
      return;
    changes.cells.emplace(known->second, name->getType());
  };
  for (const Stmt *part : std::initializer_list<const Stmt *>{
           parts_of(node).test, parts_of(node).step, body_of_loop(node)})
    each_node(part, note);
  return changes;
}

void AccessReader::make_trip(const Stmt &node, int number, const Changes &changes) {
  const Polynomial trip = symbols_.make({Symbol::trip, number});
  Loop loop{.site = {&node, frame_}, .parent = loop_, .trip = *trip.symbol()};
  const auto carry = [&](const Polynomial &at, QualType type,
                         const Polynomial &entry) -> Carried & {
    const Polynomial own = symbols_.make(
        {.kind = Symbol::carried, .number = number, .type = cell_type(type), .operands = {at}});
    return loop.carried.emplace_back(Carried{at, type, *own.symbol(), entry});
  };
  for (const auto &[at, type] : changes.cells) {
    Carried &one = carry(at, type, load_number(at, type));
    if (changes.steps.contains(at)) one.step = changes.steps.at(at);
  }
  for (const Carried &one : loop.carried)
    memory_.write(one.address, cell_type(one.type),
                  one.step ? one.entry + (*one.step * trip) : Polynomial::of(one.symbol));
  for (const SymbolId storage : changes.blurred)
    memory_.set_contents(
        storage, Polynomial::of(carry(Polynomial::of(storage), {}, memory_.blur(storage)).symbol));
  out_.loops.push_back(loop);

  Jumps breaks;
  Jumps continues;
  const size_t returns = returns_->size();
  const llvm::SaveAndRestore own_breaks(breaks_, &breaks);
  const llvm::SaveAndRestore own_continues(continues_, &continues);
  const llvm::SaveAndRestore own_loop(loop_, number);
  const Parts parts = parts_of(node);
  loop.accesses.first = out_.all.size();
  enter(1);
  if (!isa<CXXForRangeStmt>(node)) run(parts.variable);
  loop.condition = parts.test != nullptr ? this->number(*parts.test) : 1;
  loop.is_regular =
      parts.test != nullptr &&
      llvm::none_of(out_.in({loop.accesses.first, out_.all.size()}), [&](const Access &one) {
        return one.changes_memory() &&
               (!out_.is_local(one) || out_.storage_of(one)->loop != number);
      });
  loop.scope = enter(loop.condition);
  if (isa<CXXForRangeStmt>(node)) run(parts.variable);
  run(body_of_loop(node));
  join(continues, loop.scope);
  Value exits{loop.condition};
  if (memory_.is_reached && isa<DoStmt>(node))
    exits.push_back(this->number(*parts.step));
  else if (memory_.is_reached)
    discard(parts.step);
  for (const Jump &one : llvm::concat<const Jump>(breaks, ArrayRef(*returns_).drop_front(returns)))
    exits.push_back(path_to(one.scope, loop.scope));
  join(breaks, loop.scope);
  if (exits.size() > 1) {
    loop.is_regular = false;
    loop.condition = symbols_.operation("until", exits);
  }
  loop.accesses.end = out_.all.size();
  for (Carried &one : loop.carried)
    one.end = one.type.isNull() ? memory_.blur(*one.address.symbol())
                                : load_number(one.address, one.type);
  out_.loops[number] = std::move(loop);
}

bool AccessReader::is_used_in(const Loop &loop, const Carried &one) const {
  const auto uses = [&](const Polynomial &value) { return symbols_.depends_on(value, one.symbol); };
  return uses(loop.condition) ||
         llvm::any_of(loop.carried,
                      [&](const Carried &other) { return &other != &one && uses(other.end); }) ||
         llvm::any_of(out_.in(loop.accesses), [&](const Access &access) {
           return uses(access.address) || (!out_.is_local(access) && uses(access.value));
         });
}

AccessReader::Changes AccessReader::changes_of(const Loop &loop, Changes changes) {
  const int number = out_.number_of(loop);
  for (const Access &access : out_.in(loop.accesses)) {
    if (access.kind == Access::barrier || access.kind == Access::collective ||
        access.kind == Access::opaque)
      for (const auto &[id, storage] : out_.storages)
        if (storage.kind != Storage::local) changes.blurred.insert(id);
    if (!access.changes_memory() || access.storage < 0 ||
        (out_.is_local(access) && out_.is_within(out_.storage_of(access)->loop, number)))
      continue;
    if (access.kind == Access::atomic || out_.varies_in(access.address, number) ||
        access.type.isVolatileQualified() ||
        (changes.cells.contains(access.address) && memory_.is_reached &&
         !memory_.has(access.address, cell_type(access.type))))
      changes.blurred.insert(access.storage);
    else
      changes.cells.emplace(access.address, access.type);
  }
  std::erase_if(changes.cells, [&](const auto &cell) {
    return changes.blurred.contains(symbols_.storage_of(cell.first));
  });
  // A step that seemed invariant may turn out not to be, once more is known to change.
  const Polynomial trip = Polynomial::of(loop.trip);
  for (const Carried &one : loop.carried) {
    if (one.type.isNull() || one.type->isRealFloatingType() || !one.type->isScalarType()) continue;
    const Polynomial step =
        one.end - (one.step ? one.entry + (*one.step * trip) : Polynomial::of(one.symbol));
    if (!changes.cells.contains(one.address) || (one.step && step != *one.step))
      changes.steps.erase(one.address);
    else if (!one.step && step != 0 && !out_.varies_in(step, number) && is_used_in(loop, one))
      changes.steps[one.address] = step;
  }
  return changes;
}

void AccessReader::leave(Loop &loop, KnownMemory entry) {
  memory_ = std::move(entry);
  for (Carried &one : loop.carried) {
    const Polynomial left = symbols_.make(
        {.kind = Symbol::left,
         .number = out_.number_of(loop),
         .type = cell_type(one.type),
         .operands = {Polynomial::of(one.symbol), one.entry, one.end, loop.condition}});
    one.left = *left.symbol();
    const SymbolId target = symbols_.storage_of(one.entry);
    if (one.type.isNull())
      memory_.set_contents(*one.address.symbol(), left);
    else // a pointer that only steps stays in its storage
      memory_.write(one.address, cell_type(one.type),
                    one.step && target >= 0 ? Polynomial::of(target) + left : left);
  }
}

} // namespace spillway
