#include "moves/restructure/row_cache.h"

#include "source/effects.h"

namespace spillway {

using namespace clang;

RowCache::RowCache(Restructuring &kernel, const StridedWork &work, std::string team, int64_t lanes,
                   int64_t count)
    : kernel_(kernel), accesses_(kernel.accesses), work_(work), team_(std::move(team)),
      count_(count) {
  if (count == 0) return;
  const Counter &counter = work.loops[0].trips.counter;
  for (const Access &access : accesses_.all) {
    const Loop *loop = loop_of(access);
    if (loop == nullptr || access.kind != Access::read || access.storage < 0 ||
        access.site.frame != 0 || accesses_.storage_of(access)->kind != Storage::memory ||
        !isa<ArraySubscriptExpr>(access.site.node) ||
        !cast<Expr>(access.site.node)->getType()->isArithmeticType() ||
        !access.address.has(loop->trip))
      continue;
    const Polynomial first = access.address.without(loop->trip);
    const auto row = llvm::find_if(rows_, [&](const Row &one) {
      return one.first == first &&
             kernel.ast.context.hasSameUnqualifiedType(one.reads[0]->type, access.type);
    });
    (row != rows_.end() ? *row : rows_.emplace_back(Row{first})).reads.push_back(&access);
  }
  Premises premises;
  std::erase_if(rows_, [&](const Row &row) { return !can_keep(row, premises); });
  require(!rows_.empty() && counter.variable->entry == Symbols::of(Coordinate::thread, 0),
          "no row is read in two loops");
  kernel.test(premises);
  const auto length = kernel.host.formula(counter.distance + counter.variable->entry);
  require(length && !length->reads(LaunchSize::grid) && !length->reads(LaunchSize::block),
          "its arguments do not tell how long its rows are");
  kept_ = kernel.fresh("Kept");
  kernel.test(Formula::operation(">", *length, 0));
  kernel.request.choice = fmt::format("{} <= {}", length->text({}), lanes * count);
  kernel.request.template_parameters.push_back({"int " + kept_, "0", std::to_string(count), "0"});
  kernel.request.keeps_one_element = true;
  kernel.scaffolding.push_back(fmt::format("constexpr int {} = {};", kept_, count));
  for (Row &row : rows_) {
    const VarDecl *named = base_of(*cast<Expr>(row.reads[0]->site.node)).first;
    row.name = kernel.fresh((named != nullptr ? named->getNameAsString() : "row") + "_kept");
  }
}

/// The loop over the whole row that it stands in directly, or null.
const Loop *RowCache::loop_of(const Access &access) const {
  const Counter &first = work_.loops[0].trips.counter;
  for (const auto &[loop, trips] : work_.loops)
    if (accesses_.scopes[access.scope].loop == accesses_.number_of(*loop) &&
        trips.counter.variable->entry == first.variable->entry &&
        trips.counter.distance == first.distance && isa<ForStmt>(loop->site.node) &&
        isa<CompoundStmt>(accesses_.parent_of(loop->site)) &&
        accesses_.parent_of(loop->site) == accesses_.parent_of(work_.loops[0].loop->site))
      return loop;
  return nullptr;
}

bool RowCache::can_keep(const Row &row, Premises &premises) const {
  const Access &first = *row.reads.front();
  const Access &last = *row.reads.back();
  const Loop &loop = *loop_of(first);
  const auto *head = dyn_cast_or_null<DeclStmt>(cast<ForStmt>(loop.site.node)->getInit());
  const bool names_only_its_counter =
      head != nullptr && head->isSingleDecl() &&
      cast<VarDecl>(head->getSingleDecl())->getInitStyle() == VarDecl::CInit &&
      !any_node(head, llvm::IsaPred<InitListExpr>) &&
      kernel_.means_the_same_before(*cast<Expr>(first.site.node), loop,
                                    cast<VarDecl>(head->getSingleDecl()));
  if (&loop == loop_of(last) || !accesses_.conditions(first.scope, loop.scope).empty() ||
      !names_only_its_counter || accesses_.varies_in(row.first, accesses_.number_of(loop)) ||
      llvm::any_of(row.reads, [&](const Access *one) { // such as the target of `+=`
        return !kernel_.ast.span(one->site.node->getSourceRange()) ||
               !isa<ImplicitCastExpr>(accesses_.parent_of(one->site)) ||
               one->address.coefficient_of(loop_of(*one)->trip)->terms().size() != 1;
      }))
    return false;
  // The last loop's own stores were shown to keep to their trips.
  Premises own;
  for (const Access &other : accesses_.in({loop.accesses.first, accesses_.position_of(last)})) try {
      if (other.changes_memory() && !accesses_.is_local(other))
        own.keep_apart(accesses_, other, first);
    } catch (const Refusal &) {
      return false;
    }
  premises.add(own);
  return true;
}

Strings RowCache::filling(const Loop &loop) {
  const auto &counted = *cast<ForStmt>(loop.site.node);
  Strings declarations;
  Strings loads;
  const std::string slot = kernel_.fresh("slot");
  for (const Row &row : rows_) {
    const Access &first = *row.reads.front();
    if (loop_of(first) != &loop) continue;
    const auto &element = *cast<Expr>(first.site.node);
    declarations.push_back(
        fmt::format("{} {}[{}];", kernel_.type_text(element, first.type), row.name, count_));
    loads.push_back(fmt::format("{}[{}] = {};", row.name, slot, kernel_.text_of(element)));
  }
  if (loads.empty()) return {};
  const auto &counter = *cast<VarDecl>(cast<DeclStmt>(counted.getInit())->getSingleDecl());
  std::string head = kernel_.ast.text(kernel_.span_of(*counted.getInit()));
  head.pop_back();
  declarations.push_back(
      "#pragma unroll\n" +
      kernel_.controlled(
          fmt::format("for (int {0} = 0; {0} < {1}; ++{0})", slot, kept_),
          {fmt::format("{} + {} * {}::size;",
                       replaced(head, kernel_.text_of(*counter.getInit()),
                                kernel_.operand_text(*counter.getInit())),
                       slot, team_),
           kernel_.controlled("if (" + kernel_.text_of(*counted.getCond()) + ")", loads)}));
  return declarations;
}

Strings RowCache::before(const Loop &loop) {
  std::string slot;
  for (const Row &row : rows_)
    for (const Access *read : row.reads) {
      if (loop_of(*read) != &loop) continue;
      if (slot.empty()) slot = kernel_.fresh("slot");
      kernel_.wrap(*cast<Expr>(read->site.node),
                   fmt::format("({} ? {}[{}] : ", kept_, row.name, slot), ")");
    }
  if (slot.empty()) return {};
  const auto &counted = *cast<ForStmt>(loop.site.node);
  kernel_.wrap(*counted.getCond(), fmt::format("(!{0} || {1} < {0}) && ", kept_, slot), "");
  kernel_.wrap(*counted.getInc(), "", fmt::format(", {} += {} > 0", slot, kept_));
  Strings statements = filling(loop);
  statements.push_back(fmt::format("int {} = 0;", slot));
  statements.push_back(fmt::format("#pragma unroll ({0} ? {0} : 4)", kept_));
  kernel_.request.unrolls_loops = true;
  return statements;
}

} // namespace spillway
