// A C++ AMP kernel's entry is in Spillway's header, and its code in the user's `operator()`.
#include "machine/symbol.h"
#include "source/amp/front_end.h"
#include "source/ast.h"
#include "source/tokens.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>

#include <set>

namespace spillway {
namespace {

using namespace clang;

/// Follows the header's calls until they leave it.
class CallFinder : public ConstDynamicRecursiveASTVisitor {
public:
  explicit CallFinder(const Ast &ast) : ast_(ast) {}

  bool VisitCallExpr(const CallExpr *call) override {
    const FunctionDecl *callee = call->getDirectCallee();
    if (callee == nullptr || !callee->hasBody() || !seen_.insert(callee).second) return true;
    if (!ast_.place(callee->getLocation())) return TraverseStmt(callee->getBody());
    if (callee->getOverloadedOperator() == OO_Call) found = callee->getDefinition();
    return found == nullptr;
  }

  const FunctionDecl *found = nullptr;

private:
  const Ast &ast_;
  std::set<const FunctionDecl *> seen_;
};

const FunctionTemplateDecl *entry_template(ASTContext &context) {
  const DeclContext *scope = context.getTranslationUnitDecl();
  for (const char *name : {"spillway", "amp"})
    if (scope != nullptr)
      scope = scope->lookup(&context.Idents.get(name)).find_first<NamespaceDecl>();
  return scope == nullptr
             ? nullptr
             : scope->lookup(&context.Idents.get("kernel")).find_first<FunctionTemplateDecl>();
}

std::optional<OwnBound> own_cap(const Ast &ast, const Span &body) {
  const std::string text = ast.text(body);
  const auto call = match("max_registers *<[^;]*> *\\( *\\)", text);
  if (call.empty() || !mentions(text, "max_registers")) return std::nullopt;
  const size_t within = text.find(call[0]);
  const size_t begin = body.begin + within;
  const int line = body.line + std::ranges::count(text.substr(0, within), '\n');
  return OwnBound{{body.file, begin, begin + call[0].size(), line}};
}

} // namespace

std::vector<AmpKernel> find_amp_kernels(const Ast &ast) {
  std::vector<AmpKernel> kernels;
  const FunctionTemplateDecl *entries = entry_template(ast.context);
  if (entries == nullptr) return kernels;
  for (const FunctionDecl *entry : entries->specializations()) {
    const auto description = amp::description_of(*entry);
    CallFinder call(ast);
    call.TraverseStmt(entry->getBody());
    if (!description || call.found == nullptr) continue;
    SourceKernel kernel{.symbol = description->symbol,
                        .identifier = identifier_of(description->symbol)};
    const FunctionDecl &written = written_definition(*call.found);
    if (const auto body = ast.span(written.getBody()->getSourceRange());
        body && ast.token(written.getBody()->getBeginLoc())) {
      kernel.body = *body;
      kernel.name = ast.place(written.getBeginLoc());
      kernel.bound = own_cap(ast, *body);
    }
    kernels.push_back({kernel, call.found});
  }
  return kernels;
}

} // namespace spillway
