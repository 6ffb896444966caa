// Walks functions into routines and statements.
#include "source/body_reader.h"
#include "source/promotions.h"

#include <clang/AST/ASTLambda.h>
#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

using namespace clang;

const FunctionDecl *function_called_by(const Stmt &node) {
  if (const auto *made = dyn_cast<CXXConstructExpr>(&node)) return made->getConstructor();
  return isa<CallExpr>(node) ? cast<CallExpr>(node).getDirectCallee() : nullptr;
}

class BodyWalker {
public:
  BodyWalker(OutlineReader &reader, Routine &routine, const FunctionDecl &function)
      : reader_(reader), routine_(routine),
        deduces_result_(function.getDeclaredReturnType()->getContainedAutoType() != nullptr) {}

  void walk(const Stmt *node, ArrayRef<const Attr *> hints = {}) {
    if (node == nullptr) return;
    if (const auto *attributed = dyn_cast<AttributedStmt>(node))
      return walk(attributed->getSubStmt(), attributed->getAttrs());
    if (isa<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt>(node)) return walk_loop(*node, hints);
    if (const auto *branch = dyn_cast<IfStmt>(node)) return walk_branch(*branch, branch->getCond());
    if (const auto *branch = dyn_cast<SwitchStmt>(node))
      return walk_branch(*branch, branch->getCond());
    if (const auto *label = dyn_cast<SwitchCase>(node)) return walk(label->getSubStmt());
    if (const auto *back = dyn_cast<ReturnStmt>(node)) return walk_return(*back);
    if (isa<Expr, DeclStmt, AsmStmt>(node))
      return add({node}, reader_.extent(node->getSourceRange()));
    for (const Stmt *child : node->children()) walk(child);
  }

private:
  void add(std::initializer_list<const Stmt *> nodes, Extent extent, bool returned = false) {
    Statement statement{extent};
    statement.heads_loop = std::ranges::any_of(
        routine_.loops, [&](const SourceLoop &loop) { return loop.header.begin == extent.begin; });
    for (const Stmt *node : nodes) {
      if (node == nullptr) continue;
      read_terms(reader_, *node, returned, counters_, statement);
      append(routine_.promotions, find_promotions(reader_, *node, extent));
      each_node(node, [&](const Stmt &part) {
        note_lane_switch(part);
        if (const FunctionDecl *callee = function_called_by(part))
          append(routine_.callbacks, reader_.callbacks_of(*callee));
      });
    }
    for (const Term &term : statement.terms)
      if (term.routine && !contains(routine_.callees, *term.routine))
        routine_.callees.push_back(*term.routine);
    routine_.statements.push_back(std::move(statement));
  }

  void walk_return(const ReturnStmt &back) {
    const Extent extent = reader_.extent(back.getSourceRange());
    add({back.getRetValue()}, extent, true);
    if (deduces_result_ && back.getRetValue() != nullptr)
      if (auto promotion = promotion_of_result(reader_, *back.getRetValue(), extent))
        routine_.promotions.push_back(std::move(*promotion));
  }

  /// The tail of a chain of conditions is a chain too, and is left out.
  void note_lane_switch(const Stmt &node) {
    const auto found = as_lane_switch(reader_, node);
    if (found && (routine_.lane_switches.empty() ||
                  !routine_.lane_switches.back().extent.holds(found->extent.begin)))
      routine_.lane_switches.push_back(*found);
  }

  void walk_branch(const Stmt &branch, const Expr *condition) {
    if (condition == nullptr) return;
    note_lane_switch(branch);
    add({condition}, reader_.extent({branch.getBeginLoc(), condition->getEndLoc()}));
    for (const Stmt *child : branch.children())
      if (child != condition && child != reader_.arm_never_taken(branch)) walk(child);
  }

  void walk_loop(const Stmt &node, ArrayRef<const Attr *> hints) {
    const auto *repeat = dyn_cast<DoStmt>(&node);
    if (repeat != nullptr &&
        reader_.constant(repeat->getCond()) == 0) // a macro's `do ... while (0)`
      return walk(repeat->getBody());
    const auto [loop, counter] = read_loop(reader_, node, hints);
    routine_.loops.push_back(loop);
    counters_.push_back(counter);
    if (const auto *counted = dyn_cast<ForStmt>(&node)) {
      add({counted->getInit(), counted->getCond(), counted->getInc()}, loop.header);
      walk(counted->getBody());
    } else if (const auto *plain = dyn_cast<WhileStmt>(&node)) {
      add({plain->getCond()}, loop.header);
      walk(plain->getBody());
    } else if (repeat != nullptr) {
      walk(repeat->getBody());
      add({repeat->getCond()}, loop.header);
    } else {
      add({cast<CXXForRangeStmt>(node).getLoopVarStmt()}, loop.header);
      walk(cast<CXXForRangeStmt>(node).getBody());
    }
    counters_.pop_back();
  }

  OutlineReader &reader_;
  Routine &routine_;
  bool deduces_result_;
  std::vector<const VarDecl *> counters_;
};

void read_caps(const OutlineReader &reader, const FunctionDecl &function, Routine &routine) {
  for (const Attr *attribute : function.attrs()) {
    const auto add = [&](Cap::Kind kind, int64_t value) {
      if (value > 0)
        routine.caps.push_back(
            {kind, static_cast<int>(value), reader.location(attribute->getLocation())});
    };
    if (const auto *cap = dyn_cast<AMDGPUNumVGPRAttr>(attribute))
      add(Cap::registers, cap->getNumVGPR());
    if (const auto *cap = dyn_cast<AMDGPUNumSGPRAttr>(attribute))
      add(Cap::scalar_registers, cap->getNumSGPR());
    if (const auto *cap = dyn_cast<AMDGPUWavesPerEUAttr>(attribute))
      add(Cap::waves, reader.constant(cap->getMin()).value_or(0));
  }
}

} // namespace

std::optional<int> OutlineReader::routine_for(const FunctionDecl &function) {
  if (!is_users(&function)) return std::nullopt;
  const FunctionDecl &definition = *function.getDefinition();
  const auto [entry, is_new] = numbers_.emplace(&definition, routines.size());
  if (!is_new) return entry->second;
  routines.emplace_back();
  const FunctionDecl &written = written_definition(definition);
  Routine routine{.name = definition.getNameAsString(),
                  .file = location(written.getLocation()).file,
                  .at = location(written.getLocation()),
                  .extent = extent(written.getSourceRange())};
  for (const ParmVarDecl *parameter : definition.parameters())
    routine.parameters.push_back({parameter->getNameAsString(), location(parameter->getLocation()),
                                  parameter->getType()->isPointerType()});
  read_caps(*this, definition, routine);
  routine.is_free = !isa<CXXMethodDecl>(definition) && definition.getDeclName().isIdentifier();
  // Clang takes a lambda to be for both sides until it is used.
  const auto *host = definition.getAttr<CUDAHostAttr>();
  routine.is_for_host =
      host != nullptr && !(host->isImplicit() && isLambdaCallOperator(&definition));
  BodyWalker(*this, routine, definition).walk(definition.getBody());
  routine.unused_work = find_unused_work(*this, definition);
  if (detail_ != Detail::outline) {
    // A ParentMap can be copied, and the copy then dangles.
    const std::shared_ptr<BodyReading> reading(
        new BodyReading{*this, definition, ParentMap(definition.getBody())});
    read_body(*reading);
    routine.body = reading->body;
    readings[entry->second] = reading;
  }
  routines[entry->second] = std::move(routine);
  return entry->second;
}

// Only a template can call what its user wrote. No move edits such a function for its caller.
std::vector<int> OutlineReader::callbacks_of(const FunctionDecl &function) {
  if (detail_ != Detail::outline || is_users(&function)) return {};
  std::vector<int> found;
  llvm::SetVector<const FunctionDecl *> reached;
  reached.insert(&function);
  for (size_t i = 0; i < reached.size(); ++i) {
    const FunctionDecl &one = *reached[i];
    if (const auto routine = routine_for(one)) found.push_back(*routine);
    if (is_users(&one) || !one.isTemplateInstantiation()) continue;
    const auto [calls, is_new] = library_calls_.try_emplace(&one);
    if (is_new)
      each_node(one.getBody(), [&](const Stmt &node) {
        if (const FunctionDecl *callee = function_called_by(node)) calls->second.push_back(callee);
      });
    reached.insert_range(calls->second);
  }
  return found;
}

bool OutlineReader::is_users(const FunctionDecl *function) const {
  return function != nullptr && function->hasBody() && !function->isDefaulted() &&
         function->getDefinition() != nullptr &&
         ast.place(written_definition(*function).getLocation());
}

Location OutlineReader::location(SourceLocation location) const {
  const SourceManager &sources = ast.context.getSourceManager();
  const PresumedLoc place = sources.getPresumedLoc(sources.getFileLoc(location));
  if (place.isInvalid()) return {};
  const auto [file, is_new] = files_.try_emplace(place.getFilename());
  if (is_new) file->second = fs::weakly_canonical(place.getFilename());
  return {file->second, static_cast<int>(place.getLine()), static_cast<int>(place.getColumn())};
}

Extent OutlineReader::extent(SourceRange range) const {
  const CharSourceRange expanded = ast.context.getSourceManager().getExpansionRange(range);
  return {location(expanded.getBegin()), location(expanded.getEnd())};
}

std::string OutlineReader::text(const Expr &expression) const {
  constexpr size_t longest = 56;
  const Expr &bare = *expression.IgnoreParenImpCasts();
  std::string written;
  if (const auto span = ast.span(bare.getSourceRange())) {
    written = ast.texts.at(span->file)
                  .substr(span->begin, std::min(span->end - span->begin, 8 * longest));
  } else {
    llvm::raw_string_ostream out(written);
    bare.printPretty(out, nullptr, ast.context.getPrintingPolicy());
  }
  llvm::SmallVector<StringRef> words;
  llvm::SplitString(written, words, " \t\r\n\\");
  const std::string line = llvm::join(words, " ");
  return line.size() <= longest ? line : line.substr(0, longest - 3) + "...";
}

std::optional<int64_t> OutlineReader::constant(const Expr *expression) const {
  Expr::EvalResult result;
  if (expression == nullptr || expression->isValueDependent() ||
      !expression->EvaluateAsInt(result, ast.context))
    return std::nullopt;
  return result.Val.getInt().extOrTrunc(64).getSExtValue();
}

const Stmt *OutlineReader::arm_never_taken(const Stmt &statement) const {
  const auto *branch = dyn_cast<IfStmt>(&statement);
  const auto value = branch != nullptr ? constant(branch->getCond()) : std::nullopt;
  if (!value) return nullptr;
  return *value != 0 ? branch->getElse() : branch->getThen();
}

} // namespace spillway
