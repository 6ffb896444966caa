// What a loop asks for, and what can be told of its trip count.
#include "source/other_builds.h"
#include "source/outline_reader.h"
#include "source/tokens.h"

#include <clang/AST/Attr.h>
#include <clang/AST/StmtCXX.h>

#include <set>

namespace spillway {
namespace {

using namespace clang;

UnrollRequest request_of(const OutlineReader &reader, const Attr &attribute) {
  const auto by_count = [](int64_t count) {
    return UnrollRequest{UnrollRequest::factor, static_cast<int>(std::max<int64_t>(count, 1))};
  };
  if (const auto *hint = dyn_cast<OpenCLUnrollHintAttr>(&attribute))
    return hint->getUnrollHint() == 0 ? UnrollRequest{UnrollRequest::full}
                                      : by_count(hint->getUnrollHint());
  const auto *hint = dyn_cast<LoopHintAttr>(&attribute);
  if (hint == nullptr) return {};
  if (hint->getOption() == LoopHintAttr::UnrollCount)
    return by_count(reader.constant(hint->getValue()).value_or(1));
  if (hint->getOption() != LoopHintAttr::Unroll) return {};
  return hint->getState() == LoopHintAttr::Disable ? by_count(1)
                                                   : UnrollRequest{UnrollRequest::full};
}

/// A whole `#pragma` line, or `__attribute__((...))`. Nothing when a macro made it.
std::optional<Span> span_of_hint(const Ast &ast, const Attr &attribute) {
  std::optional<Span> span = ast.token(attribute.getLocation());
  if (!span) return std::nullopt;
  const std::string &text = ast.texts.at(span->file);
  const bool pragma = isa<LoopHintAttr>(attribute);
  span->begin = pragma ? text.rfind('#', span->begin) : text.rfind("__attribute__", span->begin);
  span->end = pragma ? text.find_first_of("\r\n", span->end) : text.find("))", span->end);
  if (span->begin == text.npos || span->end == text.npos) return std::nullopt;
  if (!pragma) span->end = text.find_first_not_of(')', span->end);
  return span;
}

/// A hint in a macro cannot be replaced. Another build may have one of its own there, and two are
/// an error.
bool takes_pragma(const Ast &ast, const Span &keyword, bool has_hint) {
  const auto own = unroll_pragma_before(keyword, ast.texts.at(keyword.file));
  return (own || !has_hint) && !ast.other_builds().may_have_prefix(own.value_or(keyword));
}

bool leaves(const Stmt *node, bool break_leaves) {
  if (node == nullptr || isa<Expr>(node)) return false;
  if (isa<ReturnStmt, GotoStmt>(node) || (break_leaves && isa<BreakStmt>(node))) return true;
  const bool catches_break = isa<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt, SwitchStmt>(node);
  return llvm::any_of(node->children(), [&](const Stmt *child) {
    return leaves(child, break_leaves && !catches_break);
  });
}

std::set<const VarDecl *> variables_changed_in(const Stmt *node) {
  std::set<const VarDecl *> changed;
  each_node(node, [&](const Stmt &part) {
    changed.insert(variable_named(changed_by(part)));
    if (const auto *declarations = dyn_cast<DeclStmt>(&part))
      for (const Decl *declared : declarations->decls())
        changed.insert(dyn_cast<VarDecl>(declared));
  });
  changed.erase(nullptr);
  return changed;
}

const Expr *start_of(const ForStmt &loop, const VarDecl &counter) {
  if (const auto *assignment = dyn_cast_or_null<BinaryOperator>(loop.getInit()))
    return variable_named(changed_by(*assignment)) == &counter ? assignment->getRHS() : nullptr;
  const auto *declarations = dyn_cast_or_null<DeclStmt>(loop.getInit());
  return declarations != nullptr && contains(declarations->decls(), &counter) ? counter.getInit()
                                                                              : nullptr;
}

/// The counter after one more trip, where the step is a constant.
std::optional<int64_t> stepped(const OutlineReader &reader, const Expr &step, int64_t value) {
  if (const auto *unary = dyn_cast<UnaryOperator>(&step))
    return value + (unary->isIncrementOp() ? 1 : -1);
  const auto *binary = dyn_cast<CompoundAssignOperator>(&step);
  const auto by = binary != nullptr ? reader.constant(binary->getRHS()) : std::nullopt;
  if (!by || *by == 0 || std::abs(value) > INT32_MAX || std::abs(*by) > INT32_MAX)
    return std::nullopt;
  switch (binary->getOpcode()) {
  case BO_AddAssign: return value + *by;
  case BO_SubAssign: return value - *by;
  case BO_MulAssign: return value * *by;
  case BO_DivAssign: return value / *by;
  case BO_ShlAssign: return value << (*by & 31);
  case BO_ShrAssign: return value >> (*by & 31);
  default: return std::nullopt;
  }
}

std::optional<int64_t> count_trips(const OutlineReader &reader, const BinaryOperator &test,
                                   const Expr &step, std::optional<int64_t> value, int64_t bound) {
  constexpr int64_t most_counted = 1 << 16;
  for (int64_t trips = 0; value && trips <= most_counted;
       ++trips, value = stepped(reader, step, *value)) {
    const BinaryOperatorKind kind = test.getOpcode();
    const bool goes_on = *value < bound   ? kind == BO_LT || kind == BO_LE || kind == BO_NE
                         : *value > bound ? kind == BO_GT || kind == BO_GE || kind == BO_NE
                                          : kind == BO_LE || kind == BO_GE || kind == BO_EQ;
    if (!goes_on) return trips;
  }
  return std::nullopt;
}

/// Clang takes CUDA's `warpSize` for a constant, and nvcc does not.
bool is_known(const OutlineReader &reader, const Expr &part) {
  const LangOptions &language = reader.ast.context.getLangOpts();
  return reader.constant(&part) && (language.HIP || !mentions(reader.text(part), "warpSize"));
}

void read_unknown_parts(const OutlineReader &reader, const Expr *start, const Expr &bound,
                        const Expr &step, SourceLoop &loop) {
  const auto *change = dyn_cast<CompoundAssignOperator>(&step);
  for (const auto &[kind, part] :
       {std::pair{UnknownPart::start, start},
        {UnknownPart::bound, &bound},
        {UnknownPart::step, change != nullptr ? change->getRHS() : nullptr}})
    if (part != nullptr && !is_known(reader, *part)) {
      loop.unknown_parts.push_back({kind, reader.text(*part)});
      loop.is_fallback |= falls_back_from_constant(reader, part);
    }
}

bool halves_or_doubles(const Stmt *node, const VarDecl *counter) {
  return counter != nullptr && any_node(node, [&](const Stmt &part) {
           const auto *binary = dyn_cast<BinaryOperator>(&part);
           return binary != nullptr && variable_named(binary->getLHS()) == counter &&
                  contains(std::array{BO_ShrAssign, BO_ShlAssign, BO_DivAssign, BO_MulAssign,
                                      BO_Shr, BO_Shl, BO_Div, BO_Mul},
                           binary->getOpcode());
         });
}

const VarDecl *read_count(const OutlineReader &reader, const ForStmt &node, SourceLoop &loop) {
  const Expr *step = node.getInc();
  const VarDecl *counter = step != nullptr ? variable_named(changed_by(*step)) : nullptr;
  const auto *test = dyn_cast_or_null<BinaryOperator>(node.getCond());
  loop.halves = halves_or_doubles(step, counter);
  if (counter == nullptr || test == nullptr || !test->isComparisonOp() ||
      variable_named(test->getLHS()) != counter ||
      variables_changed_in(node.getBody()).contains(counter))
    return counter;
  read_unknown_parts(reader, start_of(node, *counter), *test->getRHS(), *step, loop);
  const auto start = reader.constant(start_of(node, *counter));
  if (const auto bound = reader.constant(test->getRHS()))
    loop.trips = count_trips(reader, *test, *step, start, *bound);
  loop.counts_to_parameter = start && stepped(reader, *step, *start) &&
                             isa_and_nonnull<ParmVarDecl>(variable_named(test->getRHS()));
  return counter;
}

std::vector<WideIndex> find_wide_indices(const OutlineReader &reader, const Stmt &loop) {
  std::set<const VarDecl *> changing = variables_changed_in(&loop);
  std::erase_if(changing, [&](const VarDecl *variable) {
    return variable->isInvalidDecl() || !variable->getType()->isIntegerType() ||
           reader.ast.context.getTypeSize(variable->getType()) != 64;
  });
  std::vector<WideIndex> found;
  // Only through sums and products: in `table[hash & 255]` the 64 bits are data.
  const std::function<void(const Expr *)> look = [&](const Expr *index) {
    const auto *binary = dyn_cast<BinaryOperator>(index->IgnoreParenImpCasts());
    if (binary != nullptr && (binary->isAdditiveOp() || binary->getOpcode() == BO_Mul)) {
      look(binary->getLHS());
      look(binary->getRHS());
    } else if (const VarDecl *variable = variable_named(index);
               isa<DeclRefExpr>(index->IgnoreParenImpCasts()) && changing.erase(variable) > 0) {
      QualType type =
          reader.ast.context.removeAddrSpaceQualType(variable->getType()).getUnqualifiedType();
      found.push_back({variable->getNameAsString(), type.getAsString(),
                       reader.location(variable->getLocation())});
    }
  };
  if (!changing.empty())
    each_node(&loop, [&](const Stmt &node) {
      if (const auto *subscript = dyn_cast<ArraySubscriptExpr>(&node)) look(subscript->getIdx());
    });
  return found;
}

} // namespace

std::pair<SourceLoop, const VarDecl *> read_loop(const OutlineReader &reader, const Stmt &node,
                                                 ArrayRef<const Attr *> hints) {
  SourceLoop loop{.extent = reader.extent(node.getSourceRange()),
                  .keyword = reader.ast.token(node.getBeginLoc()),
                  .wide_indices = find_wide_indices(reader, node)};
  const auto take = [&](SourceRange header, const Expr *condition, const Stmt *body) {
    loop.header = reader.extent(header);
    loop.condition = condition != nullptr ? reader.text(*condition) : "";
    loop.leaves_early = leaves(body, true);
  };
  const VarDecl *counter = nullptr;
  if (const auto *counted = dyn_cast<ForStmt>(&node)) {
    take({node.getBeginLoc(), counted->getRParenLoc()}, counted->getCond(), counted->getBody());
    counter = read_count(reader, *counted, loop);
  } else if (const auto *plain = dyn_cast<WhileStmt>(&node)) {
    take({node.getBeginLoc(), plain->getRParenLoc()}, plain->getCond(), plain->getBody());
  } else if (const auto *repeat = dyn_cast<DoStmt>(&node)) {
    take({repeat->getBody()->getEndLoc(), repeat->getRParenLoc()}, repeat->getCond(),
         repeat->getBody());
  } else {
    const auto &range = cast<CXXForRangeStmt>(node);
    take({node.getBeginLoc(), range.getRParenLoc()}, range.getRangeInit(), range.getBody());
  }
  for (const Attr *attribute : hints)
    if (const UnrollRequest request = request_of(reader, *attribute);
        request.kind != UnrollRequest::none) {
      loop.request = request;
      loop.hint = span_of_hint(reader.ast, *attribute);
    }
  loop.takes_pragma = loop.keyword && takes_pragma(reader.ast, *loop.keyword, !hints.empty());
  return {loop, counter};
}

} // namespace spillway
