#include "source/amp/implied_names.h"

#include <clang/Sema/Lookup.h>

namespace spillway::amp {

using namespace clang;

DeclContext *ImpliedNames::implied() const {
  ASTContext &context = sema_.getASTContext();
  return context.getTranslationUnitDecl()
      ->lookup(&context.Idents.get("spillway_implied"))
      .find_first<NamespaceDecl>();
}

bool ImpliedNames::LookupUnqualified(LookupResult &result, Scope *) {
  if (result.isForRedeclaration() || result.getLookupKind() == Sema::LookupTagName) return false;
  DeclContext *names = implied();
  return names != nullptr && sema_.LookupQualifiedName(result, names);
}

void ImpliedNames::see(const Token &token) {
  TranslationUnitDecl *global = sema_.getASTContext().getTranslationUnitDecl();
  if (follows_global_scope_ && token.is(tok::identifier) && implied() != nullptr) {
    LookupResult own(sema_, token.getIdentifierInfo(), {}, Sema::LookupOrdinaryName);
    own.suppressDiagnostics();
    if (!sema_.LookupQualifiedName(own, global))
      for (NamedDecl *one : implied()->lookup(token.getIdentifierInfo()))
        global->makeDeclVisibleInContext(one);
  }
  follows_global_scope_ =
      token.is(tok::coloncolon) && last_ != tok::identifier && last_ != tok::greater;
  last_ = token.getKind();
}

} // namespace spillway::amp
