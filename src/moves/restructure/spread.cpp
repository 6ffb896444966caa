// A team of threads stands for each old one. All its lanes run the body, and take the trips of its
// long loops in turn. Its first lane does the other stores:
//
//   typedef ThreadTeam<Tuned ? 32 : 1> Team;
//   float sum = 0;
//   for (int j = Team::lane(); j < n; j += Team::size) sum += a[i * n + j];
//   for (int step = 1; step < Team::in_block; step *= 2) sum += Team::exchange(sum, step);
//   if (!Team::leads()) return;
//   y[i] = sum;
#include "moves/restructure/promote.h"
#include "moves/restructure/team.h"
#include "moves/restructure/team_shapes.h"

#include <bit>

namespace spillway {
namespace {

using namespace clang;

const SymbolId thread_x = Symbols::id_of(Coordinate::thread, 0);

class Spreader {
public:
  Spreader(Restructuring &kernel, const TeamShape &shape)
      : kernel_(kernel), accesses_(kernel.accesses), shape_(shape),
        loops_(shared_loops(kernel, shape.takes_inner)), team_(kernel.fresh("Team")) {
    require(!loops_.empty(), "no loop is left to share");
    apart_ = shape.apart > 0 ? shape.apart : kernel.fix_block()[0];
    threads_ = shape.size * apart_ <= warp_threads && shape.apart == 1 ? 4 * warp_threads
                                                                       : shape.size * apart_;
  }

  void write() {
    find_tail();
    check_cooperation();
    check_twins();
    if (shape_.apart == 0)
      kernel_.hide_builtins({Coordinate::block, Coordinate::grid_size});
    else
      kernel_.hide_builtins(
          {Coordinate::thread, Coordinate::block, Coordinate::block_size, Coordinate::grid_size});
    pass_team_down();
    for (SharedLoop &loop : loops_) loop.share(team_, shape_.lanes());
    if (shape_.blocks > 1) check_blocks();
    declare_team();
    for (SharedLoop &loop : loops_) write_around(loop);
    guard_stores();
    if (shape_.apart > 1) check_barriers();
    for (const auto &[site, own] : around_)
      kernel_.surround(site, own.before, own.after, own.prefix);
    test_gain();
    map_threads();
  }

private:
  struct Around {
    Strings before;
    Strings after;
    std::string prefix;
  };

  Around &around(const Occurrence &site) {
    const auto known = std::ranges::find(around_, site, &std::pair<Occurrence, Around>::first);
    return known != around_.end() ? known->second : around_.emplace_back(site, Around{}).second;
  }

  bool is_shared(size_t position) const {
    return llvm::any_of(loops_,
                        [&](const SharedLoop &one) { return one.loop.accesses.holds(position); });
  }
  bool is_in_memory(const Access &access) const {
    return access.touches_memory() && !accesses_.is_local(access);
  }
  bool has_effect(const Access &access) const {
    return (is_in_memory(access) && access.changes_memory()) || access.kind > Access::query;
  }
  int outer_scope(const Loop &loop) const {
    int scope = loop.scope;
    while (accesses_.scopes[scope].loop == accesses_.number_of(loop))
      scope = accesses_.scopes[scope].parent;
    return scope;
  }

  /// What follows the last loop, if only the first lane need go on to that.
  void find_tail() {
    const Loop &last = loops_.back().loop;
    tail_ = accesses_.all.size();
    if (last.parent >= 0 || last.site.frame > 0) return;
    const auto rest = accesses_.in({last.accesses.end, accesses_.all.size()});
    if (llvm::all_of(rest, [&](const Access &one) {
          return !has_effect(one) || accesses_.encloses(outer_scope(last), one.scope);
        }))
      tail_ = last.accesses.end;
  }

  bool has_tail() const {
    return llvm::any_of(accesses_.in({tail_, accesses_.all.size()}),
                        [&](const Access &one) { return has_effect(one); });
  }

  void check_cooperation() const {
    const size_t end = shape_.apart == 0 ? tail_ : accesses_.all.size();
    for (const Access &access : accesses_.in({0, end}))
      require(access.kind != Access::barrier && access.kind != Access::collective &&
                  (access.storage < 0 || accesses_.storage_of(access)->kind != Storage::shared),
              "its threads already work together");
    require(shape_.apart > 0 || (accesses_.all_threads_reach(outer_scope(loops_[0].loop)) &&
                                 rank_of(kernel_.evidence.main_launch().geometry.block) == 1),
            "only some threads of a block get to its loop");
    require(!kernel_.evidence.has_dynamic_shared || shape_.size * apart_ <= warp_threads,
            "a team would take room from its dynamic shared memory");
    // Lanes that read a flag at different times would part ways.
    for (const Access &read : accesses_.in({0, tail_})) {
      if (read.kind != Access::read || !is_in_memory(read) ||
          is_shared(accesses_.position_of(read)))
        continue;
      const bool is_raced = llvm::any_of(accesses_.all, [&](const Access &other) {
        return other.changes_memory() && other.storage == read.storage &&
               (other.kind == Access::atomic || !accesses_.varies_by_thread(read.address) ||
                !accesses_.varies_by_thread(other.address) ||
                kernel_.symbols.any(
                    other.address,
                    [](SymbolId, const Symbol &one) { return one.kind == Symbol::load; })) &&
               (other.kind == Access::atomic ||
                kernel_.evidence.main_launch().geometry.all_threads() > 1);
      });
      const auto id = read.value.symbol();
      require(!is_raced || !id ||
                  llvm::none_of(accesses_.scopes,
                                [&](const Scope &scope) {
                                  return kernel_.symbols.depends_on(scope.condition, *id);
                                }),
              "it branches on memory that other threads may write meanwhile");
    }
  }

  /// A launch may have a dimension that the kernel ignores. Its twin threads then race, and often
  /// get away with it, since none reads back what it has stored.
  void check_twins() const {
    const Geometry &geometry = kernel_.evidence.main_launch().geometry;
    const auto is_ignored = [&](Coordinate index, int d) {
      const auto uses = [&](const Polynomial &value) {
        return accesses_.flows_from(
            value, [&](SymbolId id, const Symbol &) { return id == Symbols::id_of(index, d); });
      };
      return llvm::none_of(accesses_.all, [&](const Access &one) { return uses(one.value); });
    };
    bool has_twins = false;
    for (int d = 0; d < 3; ++d)
      has_twins |= (geometry.block.at(d) > 1 && is_ignored(Coordinate::thread, d)) ||
                   (geometry.grid.at(d) > 1 && is_ignored(Coordinate::block, d));
    for (const Access &read : accesses_.all)
      require(!has_twins || read.kind != Access::read || !is_in_memory(read) ||
                  llvm::none_of(accesses_.all,
                                [&](const Access &one) {
                                  return one.kind == Access::write && one.storage == read.storage;
                                }),
              "several of its threads update the same elements");
  }

  /// Blocks have no barrier in common, and meet just once.
  void check_blocks() {
    const Loop &loop = loops_[0].loop;
    require(loops_.size() == 1 && tail_ == loop.accesses.end &&
                llvm::none_of(loops_[0].trips.reductions,
                              [](auto &one) { return one.variable->type.isNull(); }),
            "several blocks can share only one loop");
    Premises premises;
    for (const Access &earlier : accesses_.in({0, loop.accesses.first})) {
      if (!is_in_memory(earlier)) continue;
      require(earlier.kind == Access::read,
              "it stores before its loop, which other blocks would not wait for");
      for (const Access &written : accesses_.in(loop.accesses))
        if (is_in_memory(written) && written.changes_memory())
          premises.keep_apart(accesses_, written, earlier);
    }
    kernel_.test(premises);
    kernel_.request.waits_for_exits = true;
    if (!has_tail()) return;
    kernel_.request.needs_default_stream = true;
    kernel_.request.build_tests.emplace_back("spillway::has_one_default_stream");
  }

  void pass_team_down() {
    for (const SharedLoop &shared : loops_) {
      const int own = shared.loop.site.frame;
      const bool has_host = llvm::any_of(loops_, [&](const SharedLoop &one) {
        return kernel_.passes_host_code(one.loop.site.frame);
      });
      if (has_host) define_lone_team(kernel_);
      kernel_.pass_down(
          own, fmt::format("{0} = {0}()", team_), team_ + "()",
          fmt::format("typename {} = spillway::{}", team_, has_host ? "Alone" : "ThreadTeam<1>"));
      for (int frame = own; frame > 0; frame = accesses_.frames[frame].call.frame) {
        frames_.insert(frame);
        require(llvm::count_if(accesses_.frames,
                               [&](const CallFrame &one) {
                                 return &written_definition(*one.function) ==
                                        &written_definition(*accesses_.frames[frame].function);
                               }) == 1,
                "it calls the helper with its loop in several places");
      }
    }
  }

  void declare_team() {
    const std::string &flag = kernel_.flag();
    const auto chosen = [&](int64_t size) {
      return size == 1 ? "1" : fmt::format("{} ? {} : 1", flag, size);
    };
    if (shape_.blocks > 1) {
      define_grid_team(kernel_);
      kernel_.open_body_with(fmt::format("typedef spillway::GridTeam<{}, {}, {}, {}> {};",
                                         chosen(shape_.size), apart_, chosen(shape_.blocks),
                                         std::max<size_t>(1, loops_[0].variables.size()), team_));
      return;
    }
    define_team(kernel_);
    kernel_.open_body_with(fmt::format("typedef spillway::ThreadTeam<{}{}> {};",
                                       chosen(shape_.size),
                                       apart_ == 1 ? "" : fmt::format(", {}", apart_), team_));
  }

  /// Puts a barrier of the team on each side of stores, where memory is touched there.
  void order(Around &own, const AccessRange &stores, bool is_in_loop) {
    const auto touches = [&](size_t first, size_t end) {
      return is_in_loop || llvm::any_of(accesses_.in({first, end}),
                                        [&](const Access &one) { return is_in_memory(one); });
    };
    const std::string sync = team_ + "::sync();";
    if (touches(0, stores.first)) own.before.push_back(sync);
    if (touches(stores.end, accesses_.all.size())) own.after.push_back(sync);
  }

  void write_around(SharedLoop &shared) {
    const Loop &loop = shared.loop;
    Around &own = around(loop.site);
    own.before = shared.before;
    if (shared.trips.stores && shape_.blocks == 1) order(own, loop.accesses, loop.parent >= 0);
    if (!shared.variables.empty() && shape_.size > 1) {
      if (step_.empty()) step_ = kernel_.fresh("step");
      own.after.push_back(kernel_.controlled(
          fmt::format("for (int {0} = 1; {0} < {1}::in_block; {0} *= 2)", step_, team_),
          shared.combination([&](size_t, const std::string &name) {
            return fmt::format("{}::exchange({}, {})", team_, name, step_);
          })));
    }
    if (!own.after.empty() || own.before.size() > shared.before.size())
      meeting_scopes_.push_back(outer_scope(loop));
    if (&shared != &loops_.back() || !has_tail()) return;
    if (shape_.blocks > 1)
      own.after.push_back(kernel_.controlled("if (" + kernel_.flag() + ")", meeting(shared)));
    if (shape_.size > 1) own.after.push_back(fmt::format("if (!{}::leads()) return;", team_));
  }

  Strings meeting(SharedLoop &shared) {
    Strings statements;
    for (const auto &[slot, name] : llvm::enumerate(shared.variables))
      statements.push_back(fmt::format("{}::post({}, {});", team_, slot, name));
    statements.push_back(fmt::format("if (!{}::ends_last()) return;", team_));
    if (shared.variables.empty()) return statements;
    for (const auto &[slot, name] : llvm::enumerate(shared.variables))
      statements.push_back(fmt::format("{2} = {0}::posted({1}, {2}, 0);", team_, slot, name));
    const std::string block = kernel_.fresh("block");
    statements.push_back(
        "#pragma unroll 16\n" +
        kernel_.controlled(fmt::format("for (int {0} = 1; {0} < {1}::blocks; ++{0})", block, team_),
                           shared.combination([&](size_t slot, const std::string &name) {
                             return fmt::format("{}::posted({}, {}, {})", team_, slot, name, block);
                           })));
    return statements;
  }

  /// In the innermost function that has the team.
  Occurrence statement_with(const Access &access) const {
    int frame = access.site.frame;
    while (frame > 0 && !frames_.contains(frame)) frame = accesses_.frames[frame].call.frame;
    return {accesses_.statement_of({accesses_.seen_from(access.site, frame), frame}), frame};
  }

  void guard_stores() {
    for (const Access &access : accesses_.in({0, tail_})) {
      if (!is_in_memory(access) || !access.changes_memory() ||
          is_shared(accesses_.position_of(access)))
        continue;
      const Occurrence statement = statement_with(access);
      if (Around &own = around(statement); own.prefix.empty()) guard(statement, own);
    }
  }

  void guard(const Occurrence &statement, Around &own) {
    AccessRange range{SIZE_MAX, 0};
    int scope = 0;
    for (const Access &access : accesses_.all) {
      const Stmt *seen = accesses_.seen_from(access.site, statement.frame);
      if (seen == nullptr || accesses_.statement_of({seen, statement.frame}) != statement.node)
        continue;
      if (range.end == 0) scope = access.scope;
      range = {std::min(range.first, accesses_.position_of(access)),
               accesses_.position_of(access) + 1};
      const Storage *storage = accesses_.storage_of(access);
      const bool sets_variable = access.changes_memory() && accesses_.is_local(access) &&
                                 storage->variable != nullptr && storage->frame <= statement.frame;
      require(isa<Expr>(statement.node) && !sets_variable,
              "one statement both stores and sets a variable, or uses the result of an atomic");
    }
    for (const int frame : frames_)
      if (const Occurrence &call = accesses_.frames[frame].call;
          call.frame == statement.frame && accesses_.statement_of(call) == statement.node)
        hoist(call, scope, own);
    order(own, range, accesses_.scopes[scope].loop >= 0);
    if (own.after.empty() && statement.frame == 0) std::erase(own.before, team_ + "::sync();");
    if (!own.after.empty() || contains(own.before, team_ + "::sync();"))
      meeting_scopes_.push_back(scope);
    own.prefix = fmt::format("if ({}::leads()) ", team_);
  }

  /// All lanes make the call that has the loop, and one stores its result.
  void hoist(const Occurrence &call, int scope, Around &own) {
    const auto &expression = *cast<Expr>(call.node);
    const auto made = std::ranges::find(accesses_.evaluated, call, &Evaluated::site);
    require(made != accesses_.evaluated.end() && made->scope == scope &&
                expression.getType()->isArithmeticType(),
            "it stores what a helper returns, and may not call that at all");
    const Span span = kernel_.span_of(expression);
    const std::string name = kernel_.fresh("found");
    own.before.push_back(fmt::format("const auto {} = {};", name,
                                     text_with_edits(kernel_.ast.texts, span, kernel_.edits)));
    std::erase_if(kernel_.edits, [&](const Edit &edit) { return span.holds(edit.span); });
    kernel_.replace(expression, name);
  }

  /// The block's barriers part the lanes of many teams. So each old thread must meet them all, or
  /// else have ended.
  void check_barriers() {
    if (shape_.blocks > 1) meeting_scopes_.push_back(outer_scope(loops_[0].loop));
    kernel_.request.waits_for_exits |= !meeting_scopes_.empty();
    const auto varying = [&](int scope) {
      std::vector<int> all;
      for (; scope > 0; scope = accesses_.scopes[scope].parent)
        if (const Scope &own = accesses_.scopes[scope];
            accesses_.flows_from(own.condition, [](SymbolId id, const Symbol &) {
              return id < Symbols::id_of(Coordinate::block_size, 0);
            })) {
          require(own.loop < 0,
                  "its threads run a loop around the shared one for different numbers of trips");
          all.push_back(scope);
        }
      return all;
    };
    for (const int scope : meeting_scopes_) {
      const std::vector<int> tests = varying(scope);
      for (int loop = accesses_.scopes[scope].loop; loop >= 0; loop = accesses_.loops[loop].parent)
        varying(accesses_.loops[loop].scope),
            require(accesses_.loops[loop].is_regular, "a loop around the shared one may end early");
      require(tests == varying(meeting_scopes_[0]) &&
                  llvm::all_of(accesses_.all,
                               [&](const Access &one) {
                                 return !has_effect(one) || tests.empty() ||
                                        accesses_.encloses(tests[0], one.scope);
                               }),
              "its threads take different ways to the shared loop");
    }
  }

  /// A short loop, or a full device with nothing to coalesce, would only pay for the team.
  void test_gain() {
    const auto longest = std::ranges::max_element(loops_, {}, [&](const SharedLoop &one) {
      return typical_trips(kernel_, one.trips.counter).value_or(guessed_trips);
    });
    const Counter &counter = longest->trips.counter;
    const auto trips = typical_trips(kernel_, counter);
    if (const auto stride = counter.stride().number();
        trips && stride && !counter.distance.number())
      if (const auto distance = kernel_.host.formula(counter.distance)) {
        std::erase(kernel_.request.tests, Formula::operation(">", *distance, 0));
        kernel_.test(is_at_least(*distance,
                                 *stride * std::clamp<int64_t>(std::bit_floor<uint64_t>(*trips / 8),
                                                               2, 2 * shape_.lanes())));
      }
    const bool walks_rows =
        llvm::any_of(accesses_.in(longest->loop.accesses), [&](const Access &one) {
          return is_in_memory(one) && kernel_.host.runs_along(one, longest->loop.trip) &&
                 kernel_.host.stride(one.address, thread_x).value_or(INT64_MAX) >= warp_threads;
        });
    most_threads_ = walks_rows && shape_.apart == 1 && shape_.size <= warp_threads
                        ? roomy_int
                        : kernel_.capacity();
  }

  void map_threads() {
    const Geometry recorded = kernel_.evidence.main_launch().geometry;
    if (kernel_.evidence.block_is_fixed()) kernel_.fix_block();
    const int64_t teams = threads_ / shape_.size;
    const int64_t blocks = shape_.blocks;
    const bool is_flat = recorded.threads(1) * recorded.threads(2) == 1;
    require(blocks == 1 || is_flat, "its launch has several dimensions");
    const int64_t most =
        blocks > 1 ? (most_blocks_for_grid_teams(apart_) / blocks * teams) + 1 : most_threads_;
    require(recorded.threads(0) < most, "its launch has too many threads for such teams");
    const auto launch = [=, threads = threads_](const LaunchShape &old,
                                                std::vector<Formula> &tests) {
      LaunchShape own{{threads_in(old, 0).rounded_up_over(teams) * blocks, 1, 1}, {threads, 1, 1}};
      if (!old.block[0].number())
        tests.push_back(Formula::operation("<=", old.block[0] * old.block[1] * old.block[2],
                                           max_block_threads));
      tests.push_back(has_fewer_threads(old, 0, most));
      if (is_flat) tests.push_back(is_equal(threads_in(old, 1) * threads_in(old, 2), 1));
      for (int d = 1; d < 3 && !is_flat; ++d) {
        own.grid.at(d) = threads_in(old, d);
        tests.push_back(has_fewer_threads(old, d, largest_grid_y));
      }
      return own;
    };
    const auto view = [=, shape = shape_](const ThreadView &own, const LaunchShape &old,
                                          Prologue &prologue) {
      const std::string group =
          blocks > 1 ? fmt::format("{} / {}", own.block[0], blocks) : own.block[0];
      ThreadView seen{{own.thread[0], "0", "0"}, {group, "0", "0"}};
      if (shape.apart == 0) return ThreadView{own.thread, seen.block};
      const std::string index = prologue.declare(
          "thread", teams == 1 ? group
                               : fmt::format("{} * {} + {} {} {}", group, teams, own.thread[0],
                                             shape.apart == 1 ? '/' : '%',
                                             shape.apart == 1 ? shape.size : teams));
      if (teams > 1 && old.block[0].number().value_or(1) % teams != 0)
        prologue.leave_if(
            fmt::format("{} >= {}", index, prologue.value_of(threads_in(old, 0), "threads")));
      prologue.split(index, old, 0, seen);
      for (int d = 1; d < 3 && !is_flat; ++d) prologue.split(own.block.at(d), old, d, seen);
      return seen;
    };
    kernel_.request.map = {launch, view};
    kernel_.request.adds_threads = true;
    kernel_.request.advantages.push_back(
        fmt::format("{} threads for each old one", shape_.lanes()));
  }

  Restructuring &kernel_;
  const Accesses &accesses_;
  TeamShape shape_;
  std::deque<SharedLoop> loops_;
  std::string team_;
  std::string step_;
  int64_t apart_ = 1;
  int64_t threads_ = 0; ///< of a new block
  int64_t most_threads_ = 0;
  size_t tail_ = 0;
  std::set<int> frames_; ///< of the helpers that get the team
  std::deque<std::pair<Occurrence, Around>> around_;
  std::vector<int> meeting_scopes_;
};

void write(Restructuring &kernel, const std::vector<int64_t> &parameters) {
  Spreader(kernel, {parameters.at(0) == 1, parameters.at(1), parameters.at(2), parameters.at(3)})
      .write();
}

Proposals propose_spreading(const Evidence &evidence) {
  Proposals proposals;
  // An accumulator in memory must be in a register first.
  const std::vector<Schedule> all = promotions(evidence);
  const Schedule promotion = all.empty() ? Schedule{} : all.back();
  const Draft draft = promotion.empty() ? Draft(evidence) : promoted(evidence, promotion);
  std::vector<int> seen;
  for (const bool takes_inner : {false, true}) {
    Outlook outlook;
    survey(draft,
           [&](Restructuring &kernel) { outlook = outlook_of(kernel, takes_inner, proposals); });
    if (outlook.loops.empty() || std::exchange(seen, outlook.loops) == outlook.loops) continue;
    survey(Draft(evidence), [&](Restructuring &original) {
      for (const int loop : outlook.loops)
        outlook.lines.push_back(original.accesses.line_of(original.accesses.loops.at(loop).site));
    });
    const std::vector<TeamShape> shapes =
        shapes_for(outlook, evidence.main_launch().geometry, takes_inner);
    if (shapes.empty()) proposals.refuse("its threads fill the device, and none walks a row");
    for (const TeamShape &shape : shapes)
      offer(proposals, draft, write,
            step_of(moves::spread, evidence,
                    {takes_inner ? 1 : 0, shape.size, shape.apart, shape.blocks},
                    description_of(shape, outlook)),
            promotion);
  }
  return proposals;
}

} // namespace

const Move moves::spread{.name = "spread",
                         .needs = "long loop",
                         .phase = Phase::restructure,
                         .languages = languages(Language::cuda),
                         .decides = which_thread | block_shape | elements_a_thread | grid_size,
                         .propose = propose_spreading,
                         .apply = apply_restructuring<write>};

} // namespace spillway
