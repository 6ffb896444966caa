#include "moves/kernel/rewrite.h"

#include "source/syntax.h"

#include <clang/AST/DeclCXX.h>

namespace spillway {
namespace {

using namespace clang;

std::vector<Rewrite> common_rewrites(FindRewrites find, const SourceModel &model,
                                     const Routine &routine, const Dialect &dialect,
                                     Proposals &notes) {
  std::optional<std::vector<Rewrite>> common;
  each_instantiation(model, routine, dialect, notes, [&](const ParsedFunction &function) {
    const std::vector<Rewrite> own = find(function);
    if (!common) common = own;
    std::erase_if(*common, [&](const Rewrite &one) {
      if (contains(own, one)) return false;
      notes.refuse(fmt::format("not every instantiation allows this: {}", one.description));
      return true;
    });
  });
  return common.value_or(std::vector<Rewrite>{});
}

} // namespace

// A `static` one that some build does not call draws a warning.
std::string ParsedFunction::helper_head() const {
  if (!dialect.has_overloads) return std::string(dialect.inline_function);
  if (declaration.isInAnonymousNamespace())
    return "__attribute__((unused)) static __device__ __forceinline__";
  return isa<CXXMethodDecl>(declaration) ? "static __device__ __forceinline__"
                                         : "__device__ __forceinline__";
}

std::string ParsedFunction::with_cpp_linkage(const std::string &helper) const {
  const auto *block = dyn_cast<LinkageSpecDecl>(declaration.getLexicalDeclContext());
  return declaration.isInExternCContext() && (block == nullptr || block->hasBraces())
             ? "extern \"C++\" {\n" + helper + "}\n"
             : helper;
}

void each_instantiation(const SourceModel &model, const Routine &routine, const Dialect &dialect,
                        Proposals &notes,
                        const std::function<void(const ParsedFunction &)> &visit) {
  if (model.syntax == nullptr) return;
  const std::scoped_lock lock(model.syntax->mutex);
  for (const auto &[number, reading] : model.syntax->reader.readings)
    if (const Routine &one = model.outline.at(number); one.at == routine.at)
      visit({dialect, one, *reading, model.syntax->ast, reading->function, notes});
}

Proposals propose_rewrites(const Move &move, FindRewrites find, const Evidence &evidence, Ways ways,
                           MoveClass move_class) {
  Proposals proposals;
  Schedule all;
  for (const Routine &routine : evidence.routines)
    for (const Rewrite &one :
         common_rewrites(find, *evidence.program.parse(), routine, evidence.dialect(), proposals)) {
      const Span anchor = one.anchor.value_or(*evidence.source.name);
      if (std::ranges::none_of(all, [&](const Step &step) {
            return step.anchor == anchor && step.parameters[0] == one.way;
          }))
        all.push_back({.move = &move,
                       .anchor = anchor,
                       .slot = ways == Ways::add_up ? one.way : 0,
                       .parameters = {one.way},
                       .places = {one.place},
                       .description = one.description,
                       .move_class = move_class});
    }
  if (ways == Ways::add_up) proposals.add(all);
  for (const Step &step : all) proposals.add({step});
  return proposals;
}

void apply_rewrites(FindRewrites find, Draft &draft, Steps steps) {
  Proposals notes;
  Edits helpers;
  Edits edits;
  Strings defined;
  std::set<const Step *> found;
  for (const Routine &routine : draft.routines()) {
    Strings fresh;
    for (const Rewrite &one :
         common_rewrites(find, draft.model(), routine, draft.evidence.dialect(), notes))
      for (const Step &step : steps) {
        if (step.parameters.at(0) != one.way ||
            !draft.locate(step.anchor).starts_with(one.anchor.value_or(*draft.kernel().name)))
          continue;
        found.insert(&step);
        append(edits, one.edits);
        for (const std::string &helper : one.helpers)
          if (!contains(defined, helper)) fresh.push_back(defined.emplace_back(helper));
      }
    if (!fresh.empty())
      helpers.push_back({above_function(draft.model().texts, routine), join(fresh, "\n") + "\n"});
  }
  for (const Step &step : steps)
    if (!found.contains(&step))
      throw Refusal("the moves before it have left no place for this: {}", step.description);
  append(helpers, edits);
  draft.edit(helpers);
}

bool declares(const Stmt &scope, StringRef name, const Decl *only) {
  bool found = false;
  each_node(&scope, [&](const Stmt &node) {
    if (const auto *statement = dyn_cast<DeclStmt>(&node))
      for (const Decl *declared : statement->decls())
        found |= isa<VarDecl>(declared) && cast<VarDecl>(declared)->getName() == name &&
                 (only == nullptr || declared == only);
  });
  return found;
}

void require_no_doubt(const std::string &doubt) {
  if (!doubt.empty()) throw Refusal("{} may give other code in another build", doubt);
}

Span written_out(const std::optional<Span> &span) {
  require(span.has_value(), "a macro makes a part of it");
  return *span;
}

} // namespace spillway
