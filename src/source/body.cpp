// The places in a function where a statement can be put.
#include "source/body_reader.h"
#include "source/lambda_reader.h"
#include "source/other_builds.h"

#include <clang/AST/ASTLambda.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/StmtCXX.h>

namespace spillway {
namespace {

using namespace clang;

class StatementReader {
public:
  explicit StatementReader(BodyReading &reading) : reading_(reading), ast_(reading.reader.ast) {}

  void walk(const Stmt *node, int parent, bool is_loop_body) {
    if (node == nullptr) return;
    if (isa<Expr>(node)) {
      if (const auto close = is_loop_body ? after(*node) : std::nullopt)
        add(*node, {.close = close, .parent = parent, .opens_loop = true});
      return;
    }
    const auto *block = dyn_cast<CompoundStmt>(node);
    const bool written_out = block != nullptr && ast_.token(block->getLBracLoc());
    int previous = -1;
    for (const Stmt *child : node->children()) {
      const int one =
          written_out ? add(*child, {.parent = parent,
                                     .previous = previous,
                                     .opens_loop = is_loop_body && child == block->body_front()})
                      : -1;
      if (one >= 0 && previous >= 0) reading_.body.statements[previous].next = one;
      if (one >= 0) previous = one;
      walk(child, one >= 0 ? one : parent,
           !isa<AttributedStmt>(node) && child == body_of_loop(*node));
    }
  }

private:
  int add(const Stmt &node, BodyStatement one) {
    const auto start = ast_.start_of(node);
    if (!start || isa<SwitchCase, LabelStmt, NullStmt>(node)) return -1;
    one.before = *start;
    one.extent = reading_.reader.extent(node.getSourceRange());
    one.is_loop = body_of_loop(node) != nullptr;
    // Braces go around a lone statement, which another build might make two of.
    one.takes_statement =
        !ast_.other_builds().may_have_prefix(*start) &&
        (!one.close || (ast_.token(node.getBeginLoc()) && ast_.other_builds().doubt(node).empty()));
    reading_.body.statements.push_back(one);
    return reading_.statement_numbers[&node] =
               static_cast<int>(reading_.body.statements.size()) - 1;
  }

  std::optional<Span> after(const Stmt &node) const {
    const auto whole = ast_.statement(node);
    return whole ? std::optional(whole->after()) : std::nullopt;
  }

  BodyReading &reading_;
  const Ast &ast_;
};

} // namespace

const Stmt *body_of_loop(const Stmt &node) {
  if (const auto *hinted = dyn_cast<AttributedStmt>(&node))
    return body_of_loop(*hinted->getSubStmt());
  if (const auto *loop = dyn_cast<ForStmt>(&node)) return loop->getBody();
  if (const auto *loop = dyn_cast<WhileStmt>(&node)) return loop->getBody();
  if (const auto *loop = dyn_cast<DoStmt>(&node)) return loop->getBody();
  if (const auto *loop = dyn_cast<CXXForRangeStmt>(&node)) return loop->getBody();
  return nullptr;
}

const Stmt *only_statement(const Stmt *node) {
  const auto *block = dyn_cast<CompoundStmt>(node);
  return block != nullptr && block->size() == 1 ? block->body_front() : node;
}

void read_statements(BodyReading &reading) {
  StatementReader(reading).walk(reading.function.getBody(), -1, false);
}

void read_body(BodyReading &reading) {
  const Ast &ast = reading.reader.ast;
  const FunctionDecl &written = written_definition(reading.function);
  Body &body = reading.body;
  body.head = read_head(ast, written);
  const FunctionTemplateDecl *pattern = written.getDescribedFunctionTemplate();
  const auto outer =
      ast.token(pattern != nullptr ? pattern->getBeginLoc() : written.getOuterLocStart());
  if (body.head && !written.getQualifier())
    body.start = (outer && outer->begin < body.head->begin ? *outer : *body.head).before();
  const OtherBuilds &builds = ast.other_builds();
  const auto end = ast.place(reading.function.getBody()->getEndLoc());
  if (body.start &&
      (builds.may_have_prefix(*body.start) || !end || !builds.comes_with(*body.start, *end)))
    body.start.reset();
  if (body.start) body.whole = {body.start->file, body.start->begin, end->end, body.start->line};
  if (isLambdaCallOperator(&written)) {
    body.start = is_device_lambda(ast, written) ? start_around(ast, written) : std::nullopt;
    if (body.start && builds.may_have_prefix(*body.start)) body.start.reset();
    body.whole.reset();
  }
  body.head_is_plain =
      body.head && !written.hasAttr<CUDAHostAttr>() && !builds.may_have_prefix(*body.head) &&
      std::ranges::none_of(builds.file(body.head->file).code_in(body.head->begin, body.head->end),
                           [&](const spillway::Token &word) { return builds.is_macro(word.text); });
  read_statements(reading);
  read_local_values(reading);
  prove_local_values(reading);
}

} // namespace spillway
