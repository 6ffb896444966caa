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
#include "moves/kernel/coarsened_body.h"
#include "moves/launch/block_size.h"
#include "moves/launch/guard.h"
#include "source/other_builds.h"

#include <llvm/ADT/StringExtras.h>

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

/// An `assert` stays, with each element's names, if it only compares values.
void require_simple_asserts(const Ast &ast, const Span &body) {
  const OtherBuilds &builds = ast.other_builds();
  const auto words = builds.file(body.file).code_in(body.begin, body.end);
  bool within = false;
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    const std::string_view word = words[i].text;
    const bool calls =
        (llvm::isAlnum(word.back()) || word.back() == '_') && words[i + 1].text == "(";
    if (within &&
        (calls || !match("^(\\+\\+|--|([-+*/%&|^]|<<|>>)?=|threadIdx|blockDim)$", word).empty()))
      require_no_doubt(builds.doubt(body));
    within = word == "assert" || (within && word != ";");
  }
}

/// A callee that another build may compile otherwise might read its thread's index there.
void require_no_doubt_in_calls(const Ast &ast, const FunctionDecl &caller,
                               std::set<const FunctionDecl *> &seen) {
  each_node(caller.getBody(), [&](const Stmt &node) {
    const auto *call = dyn_cast<CallExpr>(&node);
    const FunctionDecl *callee = call != nullptr ? call->getDirectCallee() : nullptr;
    if (callee == nullptr || !ast.place(callee->getLocation()) || !seen.insert(callee).second)
      return;
    require_no_doubt(ast.other_builds().doubt(*callee));
    require_no_doubt_in_calls(ast, *callee, seen);
  });
}

void require_same_in_all_builds(const ParsedFunction &kernel, const SourceKernel &source) {
  const Ast &ast = kernel.ast;
  const Span head{source.body.file, source.name->begin, source.body.begin};
  require_no_doubt(ast.other_builds().file(head.file).directives_in(head.begin, head.end).empty()
                       ? ast.other_builds().doubt(source.body, true)
                       : ast.other_builds().doubt(head));
  require_simple_asserts(ast, source.body);
  std::set<const FunctionDecl *> seen;
  require_no_doubt_in_calls(ast, kernel.declaration, seen);
}

/// The edits must be the same for every instantiation.
CoarsenedBody coarsened(const Draft &draft, int dimension) {
  const Formatting format(draft.model().texts, draft.kernel());
  require_short_and_plain(text_with_edits(draft.model().texts, draft.kernel().body));
  std::optional<CoarsenedBody> first;
  Proposals notes;
  each_instantiation(
      draft.model(), draft.routines().at(0), draft.evidence.dialect(), notes,
      [&](const ParsedFunction &kernel) {
        require_same_in_all_builds(kernel, draft.kernel());
        const CoarsenedBody own = coarsened_body(kernel, format, dimension, draft.private_arrays);
        if (!first) first = own;
        require(own.edits == first->edits, "its instantiations need different edits");
      });
  return first.value_or(CoarsenedBody{});
}

struct Shape {
  int dimension = 0;
  int count = 1;
  bool adjacent = false; ///< else the elements lie apart, as the threads of a warp stay neighbours
};

/// How far apart a thread's elements lie; 0 if the block does not allow them. A thread must have
/// all its elements within one old block, so that it has all or none before the old end of the
/// grid.
int64_t stride_for(const Shape &shape, const Dim3 &old_block, const Dim3 &covers) {
  const int64_t span = std::gcd(old_block.at(shape.dimension), covers.at(shape.dimension));
  const int64_t stride = shape.adjacent ? 1 : span / shape.count;
  const bool splits_sectors = shape.dimension == 0 && !shape.adjacent && stride < warp / 2;
  return span % shape.count != 0 || splits_sectors || volume(covers) / shape.count < warp ? 0
                                                                                          : stride;
}

/// With the steps that belong to it: wide accesses, and a block that is not left small.
void propose_shape(const Evidence &evidence, const Shape &shape, Proposals &proposals) {
  Schedule schedule{
      {.move = &moves::coarsen,
       .anchor = *evidence.source.name,
       .parameters = {shape.dimension, shape.count, shape.adjacent ? 1 : 0},
       .description = fmt::format("{} {}elements a thread in {}", shape.count,
                                  shape.adjacent ? "neighbouring " : "", "xyz"[shape.dimension]),
       .pins = !evidence.block_is_fixed()}};
  if (shape.adjacent)
    for (const Schedule &aligned : propose(moves::alignment, evidence).schedules)
      append(schedule, aligned);
  const Dim3 &block = evidence.main_launch().geometry.block;
  const Dim3 larger{std::min(256 * shape.count, max_block_threads), 1, 1};
  if (const auto step = rank_of(block) == 1 ? block_step(evidence, larger) : std::nullopt;
      step && step->move_class == MoveClass::exact && stride_for(shape, block, larger) > 0)
    proposals.add(combine(schedule, {*step}));
  if (stride_for(shape, block, block) > 0) proposals.add(schedule);
}

Proposals propose_coarsening(const Evidence &evidence) {
  Proposals proposals;
  if (evidence.routines.empty() || evidence.launches.empty()) return proposals;
  require_own_launches(evidence);
  require(evidence.main_launch().block_is_steady(), "its block varies between launches");
  require(!evidence.baseline.required_block, "it requires its block");
  std::array<bool, 2> suits{};
  for (const int dimension : {0, 1}) try {
      suits.at(dimension) = !coarsened(Draft(evidence), dimension).edits.empty();
    } catch (const Refusal &refusal) {
      proposals.refuse(refusal.what());
    }
  for (const Shape &shape : {Shape{0, 4, true},
                             {1, 4, false},
                             {0, 4, false},
                             {1, 2, false},
                             {0, 2, true},
                             {0, 2, false},
                             {0, 8, true},
                             {1, 8, false},
                             {0, 8, false}})
    if (suits.at(shape.dimension)) propose_shape(evidence, shape, proposals);
  // Barriers cost less with each warp that a block loses.
  for (const int dimension : {0, 1})
    if (suits.at(dimension) && evidence.dependence.cooperates)
      propose_shape(evidence, {dimension, 16, false}, proposals);
  return proposals;
}

void apply(Draft &draft, Steps steps) {
  const std::vector<int64_t> &numbers = steps.back().parameters;
  const Shape shape{static_cast<int>(numbers.at(0)), static_cast<int>(numbers.at(1)),
                    numbers.at(2) == 1};
  const Dim3 &block = draft.evidence.main_launch().geometry.block;
  const int64_t stride = stride_for(shape, block, draft.request.block.value_or(block));
  require(stride > 0, "the block is too small for so many elements");
  auto [edits, coarsening] = coarsened(draft, shape.dimension);
  require(!edits.empty(), "it does not depend on its thread");
  draft.edit(edits);
  coarsening.count = shape.count;
  coarsening.stride = stride;
  draft.request.coarsening = coarsening;
}

} // namespace

const Move moves::coarsen{.name = "elements",
                          .needs = "block that is large enough to share out",
                          .phase = Phase::coarsening,
                          .languages = languages(Language::cuda),
                          .propose = propose_coarsening,
                          .apply = apply};

} // namespace spillway
