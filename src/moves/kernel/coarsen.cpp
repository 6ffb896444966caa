// Thread coarsening, after Magni, Dubach and O'Boyle (SC 2013), on source text. One thread stands
// for several of its block, and takes each statement for all of them before the next. That is an
// order in which the threads might have run anyway, so it needs no proof about aliasing, and it
// puts their loads before their stores. A variable that differs among them becomes an array.
//
//   int i = blockIdx.x * blockDim.x + threadIdx.x;
//   if (i >= n) return;
//   y[i] = 2 * x[i];
//
// becomes a template, which the general kernel calls for one element and the special one for more:
//
//   int i[N];
//   for (int e = 0; e < N; ++e) i[e] = blockIdx.x * block_x + tx[e];
//   for (int e = 0; e < N; ++e) if (i[e] >= n) return false;
//   float value[N];
//   for (int e = 0; e < N; ++e) value[e] = 2 * x[i[e]];
//   for (int e = 0; e < N; ++e) y[i[e]] = value[e];
//   return true;
#include "moves/kernel/coarsen.h"

#include "moves/kernel/coarsened_body.h"
#include "moves/launch/block_size.h"
#include "moves/launch/guard.h"
#include "moves/launch/parameter_pack.h"
#include "moves/restructure/team.h"
#include "source/other_builds.h"

#include <numeric>

namespace spillway {
namespace {

using namespace clang;

constexpr size_t most_lines = 150;
constexpr int64_t warp = 32;

void require_short_and_plain(const std::string &text) {
  const std::vector<std::string_view> lines = lines_of(text);
  if (lines.size() > most_lines) throw Refusal("its body is longer than {} lines", most_lines);
  require(!mentions(text, "decltype") && !mentions(text, "typeof"),
          "it takes the type of a variable, which would become an array");
  require(std::ranges::none_of(lines,
                               [](std::string_view line) {
                                 return !match("^#[ \t]*pragma", trim(line)).empty() &&
                                        match("pragma[ \t]+(no)?unroll", line).empty();
                               }),
          "its body has a pragma other than `unroll`");
}

/// A callee that another build may compile otherwise might read its thread's index there.
void require_no_doubt_in_calls(const Ast &ast, const FunctionDecl &caller,
                               std::set<const FunctionDecl *> &seen) {
  each_node(caller.getBody(), [&](const Stmt &node) {
    const auto *call = dyn_cast<CallExpr>(&node);
    const FunctionDecl *callee = call != nullptr ? call->getDirectCallee() : nullptr;
    if (callee == nullptr || !ast.place(callee->getLocation()) || !seen.insert(callee).second ||
        is_team_method(*callee))
      return;
    require_no_doubt(ast.other_builds().doubt(*callee));
    require_no_doubt_in_calls(ast, *callee, seen);
  });
}

void require_same_in_all_builds(const ParsedFunction &kernel, const SourceKernel &source) {
  const Ast &ast = kernel.ast;
  const Span head{source.body.file, source.name->begin, source.body.begin};
  require_no_doubt(ast.other_builds().file(head.file).directives_in(head.begin, head.end).empty()
                       ? ast.other_builds().doubt(source.body, {.asserts = true})
                       : ast.other_builds().doubt(head));
  if (!has_only_simple_asserts(ast, source.body))
    require_no_doubt(ast.other_builds().doubt(source.body));
  std::set<const FunctionDecl *> seen;
  require_no_doubt_in_calls(ast, kernel.declaration, seen);
}

/// The edits must be the same for every instantiation.
CoarsenedBody coarsened(const Draft &draft, const std::vector<int> &dimensions) {
  const Formatting format(draft.model().texts, draft.kernel());
  require_short_and_plain(text_with_edits(draft.model().texts, draft.kernel().body));
  std::optional<CoarsenedBody> first;
  Proposals notes;
  each_instantiation(draft.model(), draft.routines().at(0), draft.evidence.dialect(), notes,
                     [&](const ParsedFunction &kernel) {
                       require_same_in_all_builds(kernel, draft.kernel());
                       const CoarsenedBody own = coarsened_body(kernel, format, dimensions, draft);
                       if (!first) first = own;
                       require(own.edits == first->edits,
                               "its instantiations need different edits");
                     });
  return first.value_or(CoarsenedBody{});
}

/// How far apart a thread's elements lie; 0 if the block does not allow them. A thread must have
/// all its elements within one old block, so that it has all or none before the old end of the
/// grid.
int64_t stride_for(const ElementRun &run, const Dim3 &old_block, const Dim3 &covers) {
  const int64_t span = std::gcd(old_block.at(run.dimension), covers.at(run.dimension));
  return span % run.count != 0 ? 0 : run.adjacent ? 1 : span / run.count;
}

bool suits(const ElementRuns &runs, const Dim3 &old_block, const Dim3 &covers) {
  int64_t threads = volume(covers);
  for (const ElementRun &run : runs) {
    const int64_t stride = stride_for(run, old_block, covers);
    const bool splits_sectors = run.dimension == 0 && !run.adjacent && stride < warp / 2;
    if (stride == 0 || splits_sectors) return false;
    threads /= run.count;
  }
  return threads >= warp;
}

/// Blocks that are not left small, the likeliest first.
std::vector<Dim3> larger_blocks(const ElementRuns &runs, const Dim3 &block) {
  constexpr int64_t threads = 256;
  if (rank_of(block) == 1) return {{threads * runs[0].count, 1, 1}};
  Dim3 larger{runs.size() > 1 ? 16 : 32, runs.size() > 1 ? 8 : 4, block[2]};
  for (const ElementRun &run : runs) larger.at(run.dimension) *= run.count;
  return {larger};
}

void propose_runs(const Evidence &evidence, const ElementRuns &runs, Proposals &proposals) {
  const Schedule schedule = coarsening_steps(evidence, runs);
  const Dim3 &block = evidence.main_launch().geometry.block;
  int count = 1;
  for (const ElementRun &run : runs) count *= run.count;
  for (const Dim3 &larger : larger_blocks(runs, block))
    if (const auto step = block_step(evidence, larger, count);
        step && step->move_class == MoveClass::exact && suits(runs, block, larger))
      proposals.add(combine(schedule, {*step}));
  if (suits(runs, block, block)) proposals.add(schedule);
}

/// Of the narrowest numbers that it has pointers to, so many fill the widest access.
int widest_run(const SourceKernel &kernel) {
  int count = 4;
  for (const Parameter &one : kernel.parameters)
    if (one.kind == Parameter::pointer && one.used && one.alignment > 0)
      count = std::max(count, widest_access / one.alignment);
  return count;
}

Proposals propose_coarsening(const Evidence &evidence) {
  Proposals proposals;
  if (evidence.routines.empty() || evidence.launches.empty()) return proposals;
  require_own_launches(evidence);
  require(!parameter_pack(evidence.texts(), evidence.source), "it takes a parameter pack");
  require(evidence.main_launch().block_is_steady(), "its block varies between launches");
  require(!evidence.baseline.required_block, "it requires its block");
  std::array<bool, 2> varies{};
  for (const int dimension : {0, 1}) try {
      varies.at(dimension) = !coarsened(Draft(evidence), {dimension}).edits.empty();
    } catch (const Refusal &refusal) {
      proposals.refuse(refusal.what());
    }
  std::vector<ElementRuns> all{{{0, widest_run(evidence.source), true}}};
  // In a loop, a tile shares each load among a row or a column of its elements.
  if (!evidence.loops.empty())
    append(all, {{{0, 4, true}, {1, 4, false}},
                 {{0, 4, true}, {1, 8, false}},
                 {{0, 2, false}, {1, 4, false}}});
  append(all, {{{0, 4, true}},
               {{1, 4, false}},
               {{0, 4, false}},
               {{1, 2, false}},
               {{0, 2, true}},
               {{0, 2, false}},
               {{0, 8, true}},
               {{1, 8, false}},
               {{0, 8, false}}});
  // Barriers cost less with each warp that a block loses.
  if (evidence.dependence.cooperates) append(all, {{{0, 16, false}}, {{1, 16, false}}});
  for (const ElementRuns &runs : all)
    if (std::ranges::all_of(runs, [&](const ElementRun &run) { return varies.at(run.dimension); }))
      propose_runs(evidence, runs, proposals);
  return proposals;
}

void apply(Draft &draft, Steps steps) {
  const std::vector<int64_t> &numbers = steps.back().parameters;
  LaunchRequest &request = draft.request;
  ElementRuns runs;
  std::vector<int> dimensions;
  for (size_t i = 0; i < numbers.size(); i += 3) {
    dimensions.push_back(static_cast<int>(numbers.at(i)));
    runs.push_back(
        {dimensions.back(), static_cast<int>(numbers.at(i + 1)), numbers.at(i + 2) == 1});
  }
  const Dim3 &block = draft.evidence.main_launch().geometry.block;
  const Dim3 covers = request.block.value_or(block);
  if (draft.team.empty())
    require(suits(runs, block, covers), "the block is too small for so many elements");
  else
    require(dimensions == std::vector{0} && block[0] == request.lanes_for_a_block * runs[0].count,
            "its team has been given another number of elements");
  auto [edits, coarsening] = coarsened(draft, dimensions);
  require(!edits.empty(), "it does not depend on its thread");
  draft.edit(edits);
  for (auto [axis, run] : llvm::zip(coarsening.axes, runs)) {
    axis.count = run.count;
    axis.stride = stride_for(run, block, covers);
  }
  request.coarsening = coarsening;
}

} // namespace

Schedule coarsening_steps(const Evidence &evidence, const ElementRuns &runs) {
  Step step{
      .move = &moves::coarsen, .anchor = *evidence.source.name, .pins = !evidence.block_is_fixed()};
  Strings parts;
  for (const ElementRun &run : runs) {
    append(step.parameters, {run.dimension, run.count, run.adjacent ? 1 : 0});
    parts.push_back(fmt::format("{} {}{}in {}", run.count, run.adjacent ? "neighbouring " : "",
                                parts.empty() ? "elements a thread " : "", "xyz"[run.dimension]));
  }
  step.description = join(parts, ", times ");
  Schedule schedule{step};
  if (runs[0].adjacent)
    for (const Schedule &aligned : propose(moves::alignment, evidence).schedules)
      append(schedule, aligned);
  return schedule;
}

bool is_tile(const Step &step) {
  return step.move == &moves::coarsen && step.parameters.size() > 3;
}

const Move moves::coarsen{.name = "elements",
                          .needs = "block that is large enough to share out",
                          .phase = Phase::coarsening,
                          .languages = languages(Language::cuda),
                          .decides = elements_a_thread,
                          .propose = propose_coarsening,
                          .apply = apply};

} // namespace spillway
