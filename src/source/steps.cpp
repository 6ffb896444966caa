// The places in a function where a statement can be put.
#include "source/body_reader.h"
#include "source/other_builds.h"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/StmtCXX.h>
#include <fmt/format.h>

namespace spillway {
namespace {

using namespace clang;

class StepReader {
public:
  explicit StepReader(BodyReading &reading) : reading_(reading), ast_(reading.reader.ast) {}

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
    const auto start = ast_.start_of(node);
    if (!start || isa<SwitchCase, LabelStmt, NullStmt>(node)) return -1;
    step.before = *start;
    step.extent = reading_.reader.extent(node.getSourceRange());
    step.is_loop = body_of_loop(node) != nullptr;
    // Braces go around a lone statement, which another build might make two of.
    step.takes_statement = !ast_.other_builds().may_have_prefix(*start) &&
                           (!step.close || (ast_.token(node.getBeginLoc()) &&
                                            ast_.other_builds().doubt(node).empty()));
    reading_.body.steps.push_back(step);
    return reading_.step_numbers[&node] = static_cast<int>(reading_.body.steps.size()) - 1;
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

void require_no_doubt(const std::string &doubt) {
  if (!doubt.empty()) throw Unsuitable{doubt + " may give other code in another build"};
}

void BodyReading::refuse(std::string_view move, std::string_view reason) {
  const std::string note = fmt::format("not tried: {}, since {}", move, reason);
  if (!reason.empty() && !contains(refusals, note)) refusals.push_back(note);
}

// A `static` one that some build does not call draws a warning.
std::string helper_head(const BodyReading &reading) {
  if (reading.reader.ast.context.getLangOpts().OpenCL)
    return "__attribute__((always_inline))"; // OpenCL C 1.1 has no `static`
  if (reading.function.isInAnonymousNamespace())
    return "__attribute__((unused)) static __device__ __forceinline__";
  return isa<CXXMethodDecl>(reading.function) ? "static __device__ __forceinline__"
                                              : "__device__ __forceinline__";
}

std::string with_cpp_linkage(const BodyReading &reading, const std::string &helper) {
  const auto *block = dyn_cast<LinkageSpecDecl>(reading.function.getLexicalDeclContext());
  return reading.function.isInExternCContext() && (block == nullptr || block->hasBraces())
             ? "extern \"C++\" {\n" + helper + "}\n"
             : helper;
}

void read_steps(BodyReading &reading) {
  StepReader(reading).walk(reading.function.getBody(), -1, false);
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
  body.head_is_plain =
      body.head && !written.hasAttr<CUDAHostAttr>() && !builds.may_have_prefix(*body.head) &&
      std::ranges::none_of(builds.file(body.head->file).code_in(body.head->begin, body.head->end),
                           [&](const spillway::Token &word) { return builds.is_macro(word.text); });
  read_steps(reading);
  read_local_values(reading);
  prove_local_values(reading);
}

} // namespace spillway
