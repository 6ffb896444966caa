// A block's trees become shuffles, and a team of fewer or more threads takes the block's place.
// Small teams share a block. A tree's array becomes one register in each lane:
//
//   for (int c = tid; c < n; c += Tuned ? Team::size : 128) sum += x[c];
//   (Tuned ? buf_own : buf[tid]) = sum;
//   if (Tuned) Team::reduce(buf_own, ...); else ... the tree ...
//   y = (Tuned ? buf_own : buf[0]);
//
// A kernel that gives each thread elements of its own gets a smaller team by coarsening.
#include "moves/kernel/coarsen.h"
#include "moves/restructure/row_cache.h"
#include "moves/restructure/team.h"
#include "source/accesses/strided_work.h"
#include "source/effects.h"

#include <clang/AST/ExprCXX.h>

#include <bit>

namespace spillway {
namespace {

using namespace clang;

constexpr int64_t packed_block = 128;
constexpr double price_of_a_small_team = 0.05; // longer rows suit it less

int threads_of(Restructuring &kernel) {
  const Dim3 &block = kernel.evidence.main_launch().geometry.block;
  require(rank_of(block) == 1, "its block has several dimensions");
  return static_cast<int>(block[0]);
}

/// It has the same trees in a block of so many threads, and strides by whatever size that has.
bool suits_block(const Accesses &accesses, const Trees &recorded, int threads) try {
  const Trees &trees = trees_of(accesses, threads);
  const auto is_same = [](const Tree::Value &a, const Tree::Value &b) {
    return a.array == b.array && a.fold == b.fold && a.copies == b.copies;
  };
  return trees.constants.empty() &&
         strided_work(accesses, Among::block, threads, trees).block_sizes.empty() &&
         std::ranges::equal(trees.all, recorded.all, [&](const Tree &a, const Tree &b) {
           return std::ranges::equal(a.values, b.values, is_same);
         });
} catch (const Refusal &) {
  return false;
}

/// Has the launch test for the powers of two that it suits, if the host works its block out and
/// there are several. Else it tests for the recorded block.
bool takes_other_blocks(Restructuring &kernel, const Trees &trees, bool may) {
  const int recorded = threads_of(kernel);
  may &= std::has_single_bit<uint64_t>(recorded) && !kernel.evidence.source.bound &&
         !llvm::all_of(kernel.evidence.source.sites,
                       [](auto &site) { return site.block.has_value(); }) &&
         suits_block(kernel.accesses, trees, recorded);
  int least = recorded;
  int most = recorded;
  while (may && least > 2 && suits_block(kernel.accesses, trees, least / 2)) least /= 2;
  while (may && most < max_block_threads && suits_block(kernel.accesses, trees, 2 * most))
    most *= 2;
  if (least == most) return kernel.fix_block(), false;
  kernel.test(is_at_least(Formula::block(0), least));
  kernel.test(is_equal(Formula::operation("%", most, Formula::block(0)), 0));
  kernel.test(is_equal(Formula::block(1) * Formula::block(2), 1));
  return true;
}

const Trees &required_trees(Restructuring &kernel) {
  require_nothing_opaque(kernel.accesses);
  const Trees &trees = trees_of(kernel.accesses, threads_of(kernel));
  for (const Access &access : kernel.accesses.all)
    require(access.kind != Access::collective || trees.holds(kernel.accesses.position_of(access)),
            "it has a warp operation beside its trees");
  return trees;
}

class TreeRewriter {
public:
  TreeRewriter(Restructuring &kernel, int64_t lanes, bool is_coarsened, int64_t cached)
      : kernel_(kernel), accesses_(kernel.accesses), trees_(required_trees(kernel)),
        old_(threads_of(kernel)), lanes_(lanes), is_coarsened_(is_coarsened), cached_(cached),
        flag_(kernel.flag()), team_(kernel.team = kernel.fresh("Team")) {
    require(!trees_.all.empty(), "no tree is left");
    block_varies_ = takes_other_blocks(kernel, trees_, !is_coarsened);
    restrides_ = block_varies_ || (lanes != old_ && !is_coarsened);
    for (const auto &[id, storage] : accesses_.storages)
      if (storage.kind == Storage::shared && !trees_.storages.contains(id) &&
          llvm::any_of(accesses_.all, [&](const Access &one) { return one.storage == id; }))
        other_shared_.push_back(&storage);
    const bool can_pack =
        llvm::all_of(other_shared_, [&](const Storage *one) { return can_copy(*one); });
    threads_ = lanes <= warp_threads && can_pack ? packed_block : lanes;
    require(threads_ >= warp_threads, "so small teams cannot share a block's shared memory");
  }

  void write() {
    define_row_team(kernel_);
    kernel_.open_body_with(
        fmt::format("typedef spillway::RowTeam<{}, {}> {};", lanes_, threads_, team_));
    kernel_.hide_builtins(
        {Coordinate::thread, Coordinate::block, Coordinate::block_size, Coordinate::grid_size},
        [&](size_t position) { return trees_.holds(position) || is_dropped_step(position); });
    kernel_.test_types({0, accesses_.all.size()});
    for (const SymbolId id : trees_.constants) test_constant(id);
    declare_registers();
    for (const Tree &tree : trees_.all)
      tree.call != nullptr ? replace_call(tree) : replace_statements(tree);
    if (restrides_) restride();
    replace_barriers();
    if (threads_ > lanes_)
      for (const Storage *storage : other_shared_) copy_for_each_team(*storage->variable);
    map_threads();
  }

private:
  bool is_dropped_step(size_t position) const {
    const Access &query = accesses_.all[position];
    const int loop = accesses_.scopes[query.scope].loop;
    if (loop < 0 || !restrides_) return false;
    const auto *counted = dyn_cast<ForStmt>(accesses_.loops[loop].site.node);
    const auto counter = counter_of(accesses_, accesses_.loops[loop]);
    return counted != nullptr && counter &&
           counter->variable->entry.has(Symbols::id_of(Coordinate::thread, 0)) &&
           any_node(counted->getInc(), [&](const Stmt &node) { return &node == query.site.node; });
  }

  void test_constant(SymbolId id) {
    const auto formula = kernel_.host.formula(id);
    require(formula.has_value(), "its tree depends on a constant that the launch cannot name");
    kernel_.test(is_equal(*formula, kernel_.symbols[id].number));
  }

  const DeclStmt *declaration_of(const VarDecl &variable) const {
    const DeclStmt *found = nullptr;
    each_node(accesses_.frames[0].function->getBody(), [&](const Stmt &node) {
      if (isa<DeclStmt>(node) && llvm::is_contained(cast<DeclStmt>(node).decls(), &variable))
        found = cast<DeclStmt>(&node);
    });
    return found;
  }

  bool can_copy(const Storage &storage) const {
    constexpr int64_t largest_copy = 1024;
    const VarDecl &variable = *storage.variable;
    // A lambda would capture the reference that takes its place.
    return !any_node(accesses_.frames[0].function->getBody(), llvm::IsaPred<LambdaExpr>) &&
           !is_coarsened_ && !variable.hasExternalStorage() &&
           declaration_of(variable) != nullptr && kernel_.ast.token(variable.getLocation()) &&
           !kernel_.evidence.has_dynamic_shared &&
           kernel_.ast.context.getTypeSizeInChars(variable.getType()).getQuantity() *
                   (packed_block / lanes_) <=
               packed_block / 4 * largest_copy;
  }

  void copy_for_each_team(const VarDecl &variable) {
    const std::string name = variable.getNameAsString();
    const std::string all = kernel_.fresh(name + "_of");
    kernel_.edits.push_back({*kernel_.ast.token(variable.getLocation()),
                             fmt::format("{}[{} ? {}::count : 1]", all, flag_, team_)});
    kernel_.surround(
        {declaration_of(variable), 0}, {},
        {fmt::format("auto &{} = {}[{} ? {}::index() : 0];", name, all, flag_, team_)});
  }

  void declare_registers() {
    registers_.resize(trees_.arrays.size());
    for (const Access &access : accesses_.all) {
      if (!trees_.storages.contains(access.storage) || trees_.holds(accesses_.position_of(access)))
        continue;
      const Expr *element = access.kind == Access::read ? dyn_cast<Expr>(access.site.node)
                                                        : changed_by(*access.site.node);
      require(access.site.frame == 0 && element != nullptr &&
                  element->getType()->isArithmeticType(),
              "a helper touches a tree's array outside the tree");
      Register &own = registers_.at(trees_.array_at(accesses_, access.address));
      if (own.name.empty()) {
        const VarDecl *named = base_of(*element).first;
        own = {kernel_.fresh((named != nullptr ? named->getNameAsString() : "value") + "_own"),
               kernel_.type_text(*element, access.type)};
        kernel_.open_body_with(fmt::format("{} {} = {{}};", own.type, own.name));
      }
      kernel_.replace_if_tuned(*element, own.name);
    }
  }

  std::string reduction(const std::string &variable, const std::string &type,
                        const Tree::Value &value) {
    const bool is_floating = value.type->isRealFloatingType();
    if (is_floating && (!value.fold.is_idempotent() || value.fold.compared)) kernel_.reorders();
    require(value.fold.kind != Fold::unchanged &&
                (is_floating || kernel_.ast.context.getTypeSize(value.type) >= 32) &&
                (!value.fold.compared ||
                 value.fold.compared == number_type(kernel_.ast.context, value.type)),
            "its tree compares values as another type");
    if (a_.empty()) std::tie(a_, b_) = std::pair(kernel_.fresh("a"), kernel_.fresh("b"));
    return fmt::format("{0}::reduce({1}, []({2} {3}, {2} {4}) {{ return {5}; }});", team_, variable,
                       type, a_, b_, combination_text(value.fold, is_floating, a_, b_));
  }

  void replace_statements(const Tree &tree) {
    Strings statements;
    for (const Tree::Value &value : tree.values) {
      const Register &own = registers_.at(value.array);
      statements.push_back(reduction(own.name, own.type, value));
    }
    for (const Tree::Value &value : tree.values)
      for (const VarDecl *copy : value.copies) {
        require(llvm::none_of(tree.statements,
                              [&](const Stmt *one) { return declares(*one, copy->getName()); }),
                "its tree declares a variable that is used after it");
        statements.push_back(
            fmt::format("{} = {};", copy->getNameAsString(), registers_.at(value.array).name));
      }
    if (orders_other_memory(tree.accesses)) statements.push_back(team_ + "::sync();");
    kernel_.put_in_else(tree.statements, kernel_.controlled("if (" + flag_ + ")", statements));
  }

  /// A tree's barriers may be all that parts a store from another thread's load.
  bool orders_other_memory(const AccessRange &range) const {
    const auto is_other = [&](const Access &one) {
      return one.touches_memory() && !accesses_.is_local(one) &&
             !trees_.storages.contains(one.storage);
    };
    const bool is_in_loop =
        accesses_.scopes[accesses_.all[range.end - 1].scope].loop >= 0 &&
        llvm::any_of(accesses_.loops, [&](const Loop &loop) {
          return loop.accesses.first < range.first && loop.accesses.end >= range.end;
        });
    return llvm::any_of(accesses_.all, [&](const Access &one) {
      return is_other(one) && one.changes_memory() &&
             (is_in_loop || accesses_.position_of(one) < range.first ||
              !only_first_thread_reaches(accesses_, one.scope));
    });
  }

  void replace_call(const Tree &tree) {
    const Occurrence statement{accesses_.statement_of({tree.call, 0}), 0};
    const auto *assignment =
        dyn_cast<Expr>(statement.node) != nullptr
            ? dyn_cast<BinaryOperator>(cast<Expr>(statement.node)->IgnoreImplicit())
            : nullptr;
    const Tree::Value &value = tree.values[0];
    const std::string type = kernel_.type_text(*tree.argument, value.type);
    const auto made =
        std::ranges::find(accesses_.evaluated, Occurrence{tree.call, 0}, &Evaluated::site);
    require(EffectReader(kernel_.ast).of(tree.argument).is_pure() &&
                accesses_.all_threads_reach(made->scope) &&
                llvm::none_of(accesses_.in({0, tree.accesses.first}),
                              [&](const Access &one) {
                                const Stmt *seen = accesses_.seen_from(one.site, 0);
                                return accesses_.statement_of({seen, 0}) == statement.node &&
                                       (one.site.frame == 0 || !accesses_.is_local(one)) &&
                                       (one.scope != made->scope ||
                                        (one.changes_memory() && one.site.frame == 0 &&
                                         (!accesses_.is_local(one) ||
                                          accesses_.storage_of(one)->variable != nullptr)));
                              }),
            "a statement does more beside its call of a tree");
    const VarDecl *same = isa<DeclRefExpr>(tree.argument->IgnoreParenImpCasts())
                              ? variable_named(tree.argument)
                              : nullptr;
    const auto with_sync = [&](std::string one) {
      Strings all{std::move(one)};
      if (orders_other_memory(tree.accesses)) all.push_back(team_ + "::sync();");
      return kernel_.controlled("if (" + flag_ + ")", all);
    };
    if (assignment != nullptr && assignment->getOpcode() == BO_Assign && same != nullptr &&
        assignment->getRHS()->IgnoreImplicit() == tree.call &&
        isa<DeclRefExpr>(assignment->getLHS()) && variable_named(assignment->getLHS()) == same &&
        is_threads_own(same) &&
        kernel_.ast.context.hasSameUnqualifiedType(same->getType(), value.type))
      return kernel_.put_in_else({statement.node},
                                 with_sync(reduction(same->getNameAsString(), type, value)));
    const std::string name = kernel_.fresh("reduced");
    const std::string test = with_sync(reduction(name, type, value));
    kernel_.surround(statement,
                     {fmt::format("{} {} = {};", type, name, kernel_.text_of(*tree.argument)),
                      fmt::format("{}{}else {} = {};", test, test.ends_with('}') ? " " : "\n", name,
                                  text_with_edits(kernel_.ast.texts, kernel_.span_of(*tree.call),
                                                  {{kernel_.span_of(*tree.argument), name}}))},
                     {});
    const Span call = kernel_.span_of(*tree.call);
    for (const Edit &edit : kernel_.edits)
      require(!call.holds(edit.span) || edit.span.begin == call.begin || edit.span.end == call.end,
              "its tree's input is itself an element of a tree");
    kernel_.replace(*tree.call, name);
  }

  void restride() {
    const StridedWork work = strided_work(accesses_, Among::block, old_, trees_);
    kernel_.test(work.premises);
    for (const SymbolId id : work.block_sizes) test_constant(id);
    if (work.depends_on_order) kernel_.reorders();
    RowCache cache(kernel_, work, team_, lanes_, cached_);
    for (const auto &[loop, trips] : work.loops) {
      const auto *counted = dyn_cast<ForStmt>(loop->site.node);
      const auto *step = counted != nullptr
                             ? dyn_cast_or_null<CompoundAssignOperator>(counted->getInc())
                             : nullptr;
      require(step != nullptr && step->getOpcode() == BO_AddAssign && loop->site.frame == 0 &&
                  llvm::count_if(accesses_.in(loop->accesses),
                                 [&](const Access &one) {
                                   return one.changes_memory() &&
                                          one.address == trips.counter.variable->address;
                                 }) == 1 &&
                  accesses_.value_of({step->getRHS(), 0}) != nullptr &&
                  *accesses_.value_of({step->getRHS(), 0}) == *trips.counter.variable->step,
              "a loop over its row is in a helper, or has no plain `+=` for its step");
      kernel_.wrap(*step->getRHS(), fmt::format("{} ? {}::size : ", flag_, team_), "");
      if ((lanes_ > old_ || block_varies_) &&
          number_type(kernel_.ast.context, trips.counter.variable->type).bytes < 8)
        kernel_.test_between(trips.counter.bound, lanes_ > old_ ? lanes_ : 1, roomy_int);
      // Another lane may now have the trip that one thread had in two loops.
      const std::string sync = fmt::format("if ({}) {}::sync();", flag_, team_);
      Strings before = cache.before(*loop);
      if (trips.stores && needs_barrier(*loop, {0, loop->accesses.first}))
        before.insert(before.begin(), sync);
      const bool after =
          trips.stores && needs_barrier(*loop, {loop->accesses.end, accesses_.all.size()});
      if (!before.empty() || after)
        kernel_.surround(loop->site, before, after ? Strings{sync} : Strings{});
    }
    if (const Counter &counter = work.loops[0].trips.counter;
        lanes_ < warp_threads && kernel_.host.has(counter.bound) &&
        counter.variable->entry == Symbols::of(Coordinate::thread, 0) && !counter.bound.number())
      kernel_.test(is_below(*kernel_.host.formula(counter.bound),
                            16 * static_cast<int64_t>(std::bit_ceil<uint64_t>(
                                     kernel_.host.typical(counter.bound).value_or(1)))));
  }

  /// Unless a tree lies between the loop and all other accesses in that range.
  bool needs_barrier(const Loop &loop, const AccessRange &range) const {
    const bool is_before = range.end == loop.accesses.first;
    bool is_needed = loop.parent >= 0;
    for (size_t i = 0; i < range.end - range.first; ++i) {
      const size_t position = is_before ? range.end - 1 - i : range.first + i;
      const Access &access = accesses_.all[position];
      if (trees_.holds(position) &&
          accesses_.conditions(accesses_.scopes[loop.scope].parent).empty())
        break;
      is_needed |= access.touches_memory() && !accesses_.is_local(access) &&
                   !trees_.storages.contains(access.storage);
    }
    return is_needed;
  }

  void replace_barriers() {
    if (threads_ == lanes_) return;
    for (const Access &access : accesses_.all) {
      if (access.kind != Access::barrier || trees_.holds(accesses_.position_of(access))) continue;
      require(access.site.frame == 0 && accesses_.statement_of(access.site) == access.site.node,
              "a helper has a barrier beside its trees");
      kernel_.put_in_else({access.site.node}, fmt::format("if ({}) {}::sync();", flag_, team_));
    }
  }

  void map_threads() {
    const int64_t teams = threads_ / lanes_;
    const int64_t lanes = lanes_;
    kernel_.request.map = {
        [=](const LaunchShape &old, std::vector<Formula> &tests) {
          if (teams > 1) tests.push_back(is_below(old.grid[0], roomy_int));
          return LaunchShape{{old.grid[0].rounded_up_over(teams), old.grid[1], old.grid[2]},
                             {teams * lanes, 1, 1}};
        },
        [=](ThreadView own, const LaunchShape &old, Prologue &prologue) {
          if (teams == 1) return own;
          own.block[0] = prologue.declare(
              "row", fmt::format("{} * {} + {} / {}", own.block[0], teams, own.thread[0], lanes));
          own.thread = {fmt::format("{} % {}", own.thread[0], lanes), "0", "0"};
          prologue.leave_if(
              fmt::format("{} >= {}", own.block[0], prologue.value_of(old.grid[0], "rows")));
          return own;
        }};
    kernel_.request.lanes_for_a_block = is_coarsened_ ? static_cast<int>(lanes_) : 0;
    kernel_.request.adds_threads = lanes_ > old_;
    kernel_.request.shares_nothing = other_shared_.empty();
    kernel_.request.advantages.push_back(
        lanes_ == old_ ? "shuffles in place of barriers"
                       : fmt::format("{} threads for each old block", lanes_));
  }

  struct Register {
    std::string name;
    std::string type;
  };

  Restructuring &kernel_;
  const Accesses &accesses_;
  const Trees &trees_;
  int old_;
  int64_t lanes_;
  bool is_coarsened_;
  int64_t cached_;
  std::string flag_;
  std::string team_;
  bool block_varies_ = false;
  bool restrides_ = false;
  int64_t threads_ = 0;
  std::vector<const Storage *> other_shared_;
  std::vector<Register> registers_; ///< by array
  std::string a_;
  std::string b_;
};

void write(Restructuring &kernel, const std::vector<int64_t> &parameters) {
  TreeRewriter(kernel, parameters.at(0), parameters.at(1) == 1, parameters.at(2)).write();
}

/// The length of its rows, if any number of threads can share those.
std::optional<int64_t> row_length(Restructuring &kernel, const Trees &trees) try {
  constexpr int64_t guess = 256;
  const StridedWork work = strided_work(kernel.accesses, Among::block, threads_of(kernel), trees);
  const Counter &counter = work.loops[0].trips.counter;
  return kernel.host.typical(counter.distance + Symbols::of(Coordinate::thread, 0)).value_or(guess);
} catch (const Refusal &) {
  return std::nullopt;
}

Proposals propose_shuffles(const Evidence &evidence) {
  constexpr int64_t most_elements = 16;
  constexpr int64_t most_cached = 32;
  Proposals proposals;
  const Draft draft(evidence);
  std::optional<int64_t> length;
  int64_t old = 0;
  int64_t room = 0; // for each block, in a full device
  survey(draft, [&](Restructuring &kernel) {
    if (!cooperates(kernel.accesses) || required_trees(kernel).all.empty()) return;
    old = threads_of(kernel);
    length = row_length(kernel, required_trees(kernel));
    room = kernel.capacity() / volume(evidence.main_launch().geometry.grid);
  });
  const auto add = [&](int64_t lanes, int64_t cached, const Schedule &coarsening = {}) {
    if (!std::has_single_bit<uint64_t>(lanes)) return;
    Step step =
        step_of(moves::shuffle_trees, evidence, {lanes, coarsening.empty() ? 0 : 1, cached},
                fmt::format("trees as shuffles among {} lanes{}", lanes,
                            cached > 0 ? fmt::format(", with {} of a row in each", cached) : ""));
    if (lanes < warp_threads && coarsening.empty()) step.price = price_of_a_small_team;
    offer(proposals, draft, write, step, coarsening);
  };
  if (old == 0) return proposals;
  if (length) {
    // The likeliest gives each lane about eight elements, unless that leaves the device idle.
    const auto likeliest = static_cast<int64_t>(std::bit_floor<uint64_t>(
        std::clamp<int64_t>(std::max(*length / 8, std::min(room, *length)), 4, max_block_threads)));
    const int64_t usual =
        room <= warp_threads ? std::min<int64_t>(likeliest, warp_threads) : likeliest;
    for (const int64_t lanes :
         {usual, int64_t{warp_threads}, likeliest, likeliest / 2, 2 * likeliest, likeliest / 4}) {
      if (lanes < 2 || lanes > max_block_threads) continue;
      // With room for somewhat longer rows.
      if (const int64_t each = (*length + lanes - 1) / lanes; each <= most_cached && lanes != old)
        add(lanes, std::min(most_cached,
                            static_cast<int64_t>(std::bit_ceil<uint64_t>(each + (each / 2)))));
      add(lanes, 0);
    }
  } else {
    for (const int64_t elements : {8, 4, 16, 2})
      for (const bool adjacent : {false, true})
        if (elements <= most_elements && old % elements == 0 && old / elements >= 4)
          add(old / elements, 0,
              coarsening_steps(evidence, {{0, static_cast<int>(elements), adjacent}}));
  }
  add(old, 0);
  return proposals;
}

} // namespace

const Move moves::shuffle_trees{.name = "shuffle-trees",
                                .needs =
                                    "sum, minimum or maximum that a block's threads make together",
                                .phase = Phase::restructure,
                                .languages = languages(Language::cuda),
                                .decides = which_thread | block_shape,
                                .propose = propose_shuffles,
                                .apply = apply_restructuring<write>};

} // namespace spillway
