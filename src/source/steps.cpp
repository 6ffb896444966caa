// The places in a function where a statement can be put.
#include "source/body_reader.h"

#include <clang/AST/StmtCXX.h>
#include <clang/Lex/Lexer.h>

namespace spillway {
namespace {

using namespace clang;

const Stmt *body_of_loop(const Stmt &node) {
  if (const auto *hinted = dyn_cast<AttributedStmt>(&node))
    return body_of_loop(*hinted->getSubStmt());
  if (const auto *loop = dyn_cast<ForStmt>(&node)) return loop->getBody();
  if (const auto *loop = dyn_cast<WhileStmt>(&node)) return loop->getBody();
  if (const auto *loop = dyn_cast<DoStmt>(&node)) return loop->getBody();
  if (const auto *loop = dyn_cast<CXXForRangeStmt>(&node)) return loop->getBody();
  return nullptr;
}

class StepReader {
public:
  explicit StepReader(BodyReading &reading) : reading_(reading), ast_(reading.reader.ast) {}

  void walk(const Stmt *node, int parent, bool is_loop_body) {
    if (node == nullptr) return;
    if (isa<Expr>(node)) {
      if (const auto close = is_loop_body ? after_semicolon(*node) : std::nullopt)
        add(*node, {.close = close, .parent = parent, .opens_loop = true});
      return;
    }
    const auto *block = dyn_cast<CompoundStmt>(node);
    const bool written_out = block != nullptr && ast_.token(block->getLBracLoc());
    int previous = -1;
    for (const Stmt *child : node->children()) {
      const int step =
          written_out ? add(*child, {.parent = parent,
                                     .previous = previous,
                                     .opens_loop = is_loop_body && child == block->body_front()})
                      : -1;
      if (step >= 0 && previous >= 0) reading_.body.steps[previous].next = step;
      if (step >= 0) previous = step;
      walk(child, step >= 0 ? step : parent,
           !isa<AttributedStmt>(node) && child == body_of_loop(*node));
    }
  }

private:
  int add(const Stmt &node, Step step) {
    const auto start = start_of(node);
    if (!start || isa<SwitchCase, LabelStmt, NullStmt>(node)) return -1;
    step.before = *start;
    step.extent = reading_.reader.extent(node.getSourceRange());
    step.is_loop = body_of_loop(node) != nullptr;
    reading_.body.steps.push_back(step);
    return reading_.step_numbers[&node] = static_cast<int>(reading_.body.steps.size()) - 1;
  }

  /// Before its `#pragma`, if it has one. Nothing for a statement in the middle of a macro.
  std::optional<Span> start_of(const Stmt &node) const {
    const SourceLocation begin = node.getBeginLoc();
    std::optional<Span> start = ast_.place(begin);
    if (!start) return std::nullopt;
    const std::string &text = ast_.texts.at(start->file);
    if (const size_t first = line_start(text, start->begin) + indent_at(text, start->begin).size();
        text[first] == '#')
      start->begin = first;
    else if (begin.isMacroID() &&
             !Lexer::isAtStartOfMacroExpansion(begin, ast_.context.getSourceManager(),
                                               ast_.context.getLangOpts()))
      return std::nullopt;
    return start->before();
  }

  std::optional<Span> after_semicolon(const Stmt &node) const {
    const auto next = Lexer::findNextToken(node.getEndLoc(), ast_.context.getSourceManager(),
                                           ast_.context.getLangOpts());
    const auto semicolon =
        next && next->is(tok::semi) ? ast_.token(next->getLocation()) : std::nullopt;
    return semicolon ? std::optional(semicolon->after()) : std::nullopt;
  }

  BodyReading &reading_;
  const Ast &ast_;
};

} // namespace

void read_steps(BodyReading &reading) {
  StepReader(reading).walk(reading.function.getBody(), -1, false);
}

Body read_body(const OutlineReader &reader, const FunctionDecl &function) {
  BodyReading reading{reader, function, ParentMap(function.getBody())};
  reading.body.head = read_head(reader.ast, written_definition(function));
  read_steps(reading);
  read_local_values(reading);
  prove_local_values(reading);
  return std::move(reading.body);
}

} // namespace spillway
