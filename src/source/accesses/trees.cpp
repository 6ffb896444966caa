#include "source/accesses/trees.h"

#include "source/accesses/dependences.h"
#include "source/accesses/tree_run.h"
#include "support/error.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>

namespace spillway {
namespace {

using namespace clang;

const Polynomial thread_x = Symbols::of(Coordinate::thread, 0);

class TreeFinder {
public:
  TreeFinder(const Accesses &accesses, int threads)
      : accesses_(accesses), symbols_(accesses.symbols), threads_(threads) {}

  Trees find() {
    for (const Access &access : accesses_.all)
      if (!found_.holds(accesses_.position_of(access)) && combines(access)) add_tree(access);
    for (const Tree &tree : found_.all)
      for (const Access &access : accesses_.in(tree.accesses))
        if (is_shared(access)) found_.storages.insert(access.storage);
    find_arrays();
    for (Tree &tree : found_.all) tree.call != nullptr ? run_call(tree) : run_statements(tree);
    check_elements();
    return found_;
  }

private:
  [[noreturn]] void refuse(const Access &access, const char *what) const {
    throw Refusal("line {} {}", accesses_.line_of(access.site), what);
  }
  [[noreturn]] void refuse(const Tree &tree) const {
    refuse(accesses_.all[tree.accesses.first],
           "starts an exchange among threads that is not shown to be a sum, a minimum or a maximum "
           "of the whole block");
  }

  bool is_shared(const Access &access) const {
    return access.storage >= 0 && accesses_.storage_of(access)->kind == Storage::shared;
  }

  /// It takes in what another thread has.
  bool combines(const Access &access) const {
    if (access.kind == Access::collective) return access.name != "__syncwarp";
    return access.kind == Access::write && is_shared(access) &&
           accesses_.varies_by_thread(access.address) &&
           symbols_.any(access.value, [&](SymbolId, const Symbol &symbol) {
             return symbol.kind == Symbol::load && symbol.operands[1] != access.address &&
                    symbols_.storage_of(symbol.operands[1]) == access.storage &&
                    accesses_.varies_by_thread(symbol.operands[1]);
           });
  }

  AccessRange range_of(const Stmt &statement) const {
    const std::vector<const Access *> own = accesses_.made_by(&statement, 0);
    if (own.empty()) return {};
    return {accesses_.position_of(*own.front()), accesses_.position_of(*own.back()) + 1};
  }

  bool only_combines(const Stmt &statement) const {
    return llvm::all_of(accesses_.in(range_of(statement)), [&](const Access &access) {
      if (access.kind == Access::write && is_shared(access)) return combines(access);
      return access.touches_memory() ? accesses_.is_local(access) || is_shared(access)
                                     : access.kind != Access::opaque;
    });
  }

  bool only_waits(const Stmt &statement) const {
    return llvm::none_of(accesses_.in(range_of(statement)), std::mem_fn(&Access::changes_memory)) &&
           only_combines(statement);
  }

  void add_tree(const Access &access) {
    const auto *call = dyn_cast<CallExpr>(accesses_.seen_from(access.site, 0));
    if (call != nullptr && call->getType()->isArithmeticType() &&
        (access.site.frame > 0 || access.name == "BlockReduce")) {
      const size_t position = accesses_.position_of(access);
      found_.all.push_back({.accesses = access.site.frame > 0 ? frame_of(*call).accesses
                                                              : AccessRange{position, position + 1},
                            .call = call});
      return;
    }
    const Stmt *statement = accesses_.statement_of({accesses_.seen_from(access.site, 0), 0});
    if (!only_combines(*statement)) refuse(access, "exchanges values among threads, and does more");
    const Stmt *body = accesses_.frames[0].function->getBody();
    for (const Stmt *outer = statement; outer != body && only_combines(*outer);
         outer = accesses_.parent_of({outer, 0}))
      statement = outer;
    const AccessRange range = range_of(*statement);
    const auto *block = dyn_cast<CompoundStmt>(accesses_.parent_of({statement, 0}));
    if (block == nullptr) refuse(access, "exchanges values among some of the threads");
    if (!joins_last_tree(*block, *statement, range))
      found_.all.push_back({.accesses = range, .statements = {statement}});
  }

  bool joins_last_tree(const CompoundStmt &block, const Stmt &statement, const AccessRange &range) {
    if (found_.all.empty() || found_.all.back().statements.empty()) return false;
    Tree &last = found_.all.back();
    const auto *const from = llvm::find(block.body(), last.statements.back());
    const auto *const to = llvm::find(block.body(), &statement);
    if (from > to || !std::all_of(from + 1, to, [&](const Stmt *one) { return only_waits(*one); }))
      return false;
    last.statements.insert(last.statements.end(), from + 1, to + 1);
    last.accesses.end = range.end;
    return true;
  }

  const CallFrame &frame_of(const CallExpr &call) const {
    return *llvm::find_if(accesses_.frames,
                          [&](const CallFrame &one) { return one.call == Occurrence{&call, 0}; });
  }

  bool is_outside(const Access &access) const {
    return found_.storages.contains(access.storage) && !found_.holds(accesses_.position_of(access));
  }

  void find_arrays() {
    for (const Access &access : accesses_.all) {
      if (!is_outside(access) || access.kind != Access::write ||
          found_.array_at(accesses_, access.address) >= 0)
        continue;
      const Polynomial origin = access.address - (thread_x * access.bytes);
      if (!access.type->isArithmeticType() || accesses_.varies_by_thread(origin) ||
          accesses_.varies_in(origin, -1))
        refuse(access, "writes to a tree's array, and not to its thread's own element");
      found_.arrays.push_back({origin, access.type.getUnqualifiedType()});
    }
  }

  void run_call(Tree &tree) {
    const Access &first = accesses_.all[tree.accesses.first];
    const QualType type = tree.call->getType().getUnqualifiedType();
    tree.result = *accesses_.value_of({tree.call, 0})->symbol();
    bool all_get_it = false;
    if (first.site.frame == 0) {
      const std::vector<Polynomial> &parts = symbols_[tree.result].operands;
      const auto fold = fold_of(accesses_, parts[1], *parts[2].symbol());
      if (!fold || !fold_of(accesses_, parts[1], *parts[3].symbol()) ||
          !accesses_.all_threads_reach(first.scope) || threads_of(*tree.call) != threads_)
        refuse(tree);
      tree.argument = tree.call->getArg(0);
      tree.input = parts[0];
      tree.values = {{.fold = *fold, .type = type}};
    } else {
      all_get_it = run_helper(tree, type);
    }
    if (!all_get_it) require_used_by_first_thread(tree);
  }

  static int64_t threads_of(const CallExpr &call) {
    const auto *reducer = dyn_cast_or_null<ClassTemplateSpecializationDecl>(
        cast<CXXMemberCallExpr>(call).getRecordDecl());
    return reducer != nullptr ? reducer->getTemplateArgs()[1].getAsIntegral().getExtValue() : 0;
  }

  bool run_helper(Tree &tree, QualType type) {
    const CallFrame &frame = frame_of(*tree.call);
    const int number = static_cast<int>(&frame - accesses_.frames.data());
    TreeRun run(accesses_, threads_);
    for (const auto &[index, argument] : llvm::enumerate(frame.arguments))
      if (accesses_.ast.context.hasSameUnqualifiedType(
              frame.function->getParamDecl(index)->getType(), type))
        run.add_input(static_cast<int>(index), argument);
    const bool keeps_to_itself = llvm::none_of(accesses_.in(tree.accesses), [&](const Access &one) {
      return one.changes_memory() && accesses_.is_local(one) &&
             accesses_.storage_of(one)->frame < number;
    });
    const TreeRun::Datum result =
        keeps_to_itself && run.run(tree.accesses) ? run.value(frame.result, 0) : TreeRun::Datum{};
    if (!result.is_complete() || isa<CXXOperatorCallExpr>(tree.call)) refuse(tree);
    tree.argument = tree.call->getArg(result.input);
    tree.input = frame.arguments[result.input];
    tree.values = {{.fold = result.fold, .type = type}};
    bool all_get_it = true;
    for (int thread = 1; thread < threads_; ++thread)
      all_get_it &= run.value(frame.result, thread).is_complete();
    found_.constants.merge(run.constants);
    return all_get_it;
  }

  void require_used_by_first_thread(const Tree &tree) const {
    const auto uses = [&](const Polynomial &value) {
      return accesses_.flows_from(value,
                                  [&](SymbolId id, const Symbol &) { return id == tree.result; });
    };
    for (const Access &access : accesses_.all)
      if (!accesses_.is_local(access) && !tree.accesses.holds(accesses_.position_of(access)) &&
          !only_first_thread_reaches(accesses_, access.scope) &&
          (uses(access.address) || llvm::any_of(accesses_.conditions(access.scope), uses) ||
           (access.changes_memory() && uses(access.value)) ||
           (access.name == "BlockReduce" && uses(access.value))))
        refuse(access, "uses a result that only the first thread has");
  }

  void run_statements(Tree &tree) {
    TreeRun run(accesses_, threads_);
    std::vector<std::vector<const Access *>> inputs(found_.arrays.size());
    for (const Access &access : accesses_.in({0, tree.accesses.first}))
      if (const int array = is_outside(access) ? found_.array_at(accesses_, access.address) : -1;
          array >= 0 && access.kind == Access::write &&
          accesses_.position_of(access) >= reduced_until_[array])
        inputs[array].push_back(&access);
    for (int array = 0; array < std::ssize(inputs); ++array) {
      if (inputs[array].empty()) continue;
      run.add_element(array, found_.arrays[array].own_element(accesses_));
      if (accesses_.encloses(inputs[array].back()->scope, accesses_.all[tree.accesses.first].scope))
        run.add_input(array, inputs[array].back()->value);
    }
    if (!run.run(tree.accesses)) refuse(tree);
    for (int array = 0; array < std::ssize(inputs); ++array) {
      const TreeRun::Datum result = run.contents(found_.arrays[array].origin, 0);
      if (!is_written_in(tree, found_.arrays[array], run)) continue;
      if (!result.is_complete() || result.input != array) refuse(tree);
      tree.values.push_back({array, result.fold, found_.arrays[array].type, inputs[array]});
      reduced_until_[array] = tree.accesses.end;
    }
    if (tree.values.empty()) refuse(tree);
    find_copies(tree, run);
    found_.constants.merge(run.constants);
  }

  bool is_written_in(const Tree &tree, const TreeArray &array, TreeRun &run) const {
    const int number = static_cast<int>(&array - found_.arrays.data());
    if (llvm::none_of(accesses_.in(tree.accesses), [&](const Access &access) {
          return access.changes_memory() && access.storage == symbols_.storage_of(array.origin);
        }))
      return false;
    for (int thread = 0; thread < threads_; ++thread) // several may share a storage
      if (const TreeRun::Datum held = run.contents(array.own_element(accesses_), thread);
          held.input != number || held.threads.count() != 1 || !held.threads[thread])
        return true;
    return false;
  }

  /// A variable that the tree changes is declared in it, or set again, or has the result.
  void find_copies(Tree &tree, TreeRun &run) const {
    const int loop = accesses_.scopes[accesses_.all[tree.accesses.first].scope].loop;
    std::set<SymbolId> changed;
    for (const Access &access : accesses_.in(tree.accesses))
      if (access.changes_memory() && accesses_.is_local(access)) changed.insert(access.storage);
    for (const Access &access : accesses_.in({tree.accesses.end, accesses_.all.size()})) {
      if (changed.erase(access.storage) == 0) continue;
      const VarDecl *variable = accesses_.storage_of(access)->variable;
      if (loop >= 0 && !tree.accesses.holds(accesses_.loops[loop].accesses.first) &&
          !accesses_.is_within(accesses_.storage_of(access)->loop, loop))
        refuse(tree);
      if (access.kind == Access::write && accesses_.all_threads_reach(access.scope) &&
          variable != nullptr && variable->getType()->isScalarType())
        continue;
      const TreeRun::Datum held = run.value(access.value, 0);
      const auto value = std::ranges::find(tree.values, held.input, &Tree::Value::array);
      const bool others_read_it =
          llvm::any_of(accesses_.in({tree.accesses.end, accesses_.all.size()}), [&](auto &one) {
            return one.storage == access.storage &&
                   !only_first_thread_reaches(accesses_, one.scope);
          });
      if (!held.is_complete() || value == tree.values.end() || others_read_it ||
          variable == nullptr || !variable->getType()->isScalarType())
        refuse(tree);
      value->copies.push_back(variable);
    }
  }

  /// One register must be able to stand for a thread's own element, and for the first.
  void check_elements() const {
    std::vector<bool> is_reduced(found_.arrays.size());
    for (const Access &access : accesses_.all) {
      for (const Tree &tree : found_.all)
        if (tree.accesses.first == accesses_.position_of(access)) {
          if (tree.call != nullptr) is_reduced.assign(is_reduced.size(), false);
          for (const Tree::Value &value : tree.values)
            if (value.array >= 0) is_reduced[value.array] = true;
        }
      if (!is_outside(access)) continue;
      const int array = found_.array_at(accesses_, access.address);
      const bool is_first = array >= 0 && access.address == found_.arrays[array].origin;
      if (array < 0 || access.kind == Access::atomic ||
          !accesses_.ast.context.hasSameUnqualifiedType(access.type, found_.arrays[array].type) ||
          (is_first && (access.kind == Access::write || !is_reduced[array])) ||
          (!is_first && access.kind == Access::read && is_reduced[array] &&
           !only_first_thread_reaches(accesses_, access.scope)))
        refuse(access, "uses a tree's array for more than its own value and the result");
      if (access.kind == Access::write) is_reduced[array] = false;
    }
  }

  const Accesses &accesses_;
  const Symbols &symbols_;
  int threads_;
  Trees found_;
  std::map<int, size_t> reduced_until_; ///< by array
};

} // namespace

Polynomial TreeArray::own_element(const Accesses &accesses) const {
  return origin + (thread_x * number_type(accesses.ast.context, type).bytes);
}

bool Trees::holds(size_t position) const {
  return llvm::any_of(all, [&](const Tree &tree) { return tree.accesses.holds(position); });
}

int Trees::array_at(const Accesses &accesses, const Polynomial &address) const {
  const auto found = llvm::find_if(arrays, [&](const TreeArray &array) {
    return address == array.origin || address == array.own_element(accesses);
  });
  return found == arrays.end() ? -1 : static_cast<int>(found - arrays.begin());
}

const Trees &trees_of(const Accesses &accesses, int threads) {
  std::shared_ptr<const Trees> &known = accesses.trees[threads];
  if (known == nullptr) known = std::make_shared<Trees>(TreeFinder(accesses, threads).find());
  return *known;
}

bool picks_first_thread(const Symbols &symbols, const Polynomial &condition) {
  const auto holds_for = [&](int64_t thread) {
    return symbols.evaluate(condition, [&](SymbolId id, const Symbol &) {
      return id == thread_x.symbol() ? std::optional(thread) : std::nullopt;
    });
  };
  const Symbol *test = symbols.only(condition);
  while (test != nullptr && test->is("!")) test = symbols.only(test->operands[0]);
  const auto is_linear = [&](const Polynomial &side) {
    return llvm::all_of(side.terms(), [&](const Polynomial::Term &term) {
      return llvm::all_of(term.factors,
                          [&](SymbolId id) { return symbols[id].kind == Symbol::builtin; });
    });
  };
  if (test == nullptr || test->kind != Symbol::operation ||
      !llvm::all_of(test->operands, is_linear) ||
      !contains(std::array{"==", "<", "<="}, test->text))
    return false;
  return holds_for(0) == 1 && holds_for(1) == 0 && holds_for(2) == 0;
}

bool only_first_thread_reaches(const Accesses &accesses, int scope) {
  for (const Polynomial &condition : accesses.conditions(scope))
    for (const Polynomial &part : conjuncts(accesses.symbols, condition))
      if (picks_first_thread(accesses.symbols, part)) return true;
  return false;
}

} // namespace spillway
