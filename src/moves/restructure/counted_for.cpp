#include "moves/restructure/counted_for.h"

#include "source/body_reader.h"

namespace spillway {

using namespace clang;

std::optional<CountedFor> counted_for(const Loop &loop) {
  const auto *node = dyn_cast<ForStmt>(loop.site.node);
  const auto *test = node != nullptr ? dyn_cast_or_null<BinaryOperator>(node->getCond()) : nullptr;
  const VarDecl *counter = test != nullptr && test->isComparisonOp() &&
                                   isa<DeclRefExpr>(test->getLHS()->IgnoreParenImpCasts())
                               ? variable_named(test->getLHS())
                               : nullptr;
  if (counter == nullptr) return std::nullopt;
  const Expr *start = nullptr;
  if (const auto *declared = dyn_cast_or_null<DeclStmt>(node->getInit());
      declared != nullptr && declared->isSingleDecl() && declared->getSingleDecl() == counter)
    start = counter->getInit();
  if (const auto *assigned = dyn_cast_or_null<BinaryOperator>(node->getInit());
      assigned != nullptr && assigned->getOpcode() == BO_Assign &&
      variable_named(assigned->getLHS()) == counter)
    start = assigned->getRHS();
  if (start == nullptr) return std::nullopt;
  return CountedFor{node, test, counter, start};
}

bool leaves_counter(const Accesses &accesses, const Loop &loop, const CountedFor &head) {
  return llvm::any_of(accesses.all, [&](const Access &one) {
    return one.kind == Access::read && accesses.is_local(one) &&
           accesses.storage_of(one)->variable == head.counter &&
           accesses.flows_from(one.value, [&](SymbolId, const Symbol &symbol) {
             return symbol.kind == Symbol::left && symbol.number == accesses.number_of(loop);
           });
  });
}

} // namespace spillway
