// Windows and Visual C++'s library give a program hundreds of short names, such as `DWORD` and
// `itoa`, which a portable program defines for itself. So ours are in a namespace that is searched
// only for a name that the program has not declared.
#pragma once

#include <clang/Lex/Token.h>
#include <clang/Sema/ExternalSemaSource.h>

namespace spillway::amp {

class ImpliedNames : public clang::ExternalSemaSource {
public:
  explicit ImpliedNames(clang::Sema &sema) : sema_(sema) {}

  bool LookupUnqualified(clang::LookupResult &result, clang::Scope *) override;
  /// Follows the parser's tokens for a name such as `::Sleep`, about which Clang does not ask.
  void see(const clang::Token &token);

private:
  clang::DeclContext *implied() const;

  clang::Sema &sema_;
  clang::tok::TokenKind last_ = clang::tok::unknown;
  bool follows_global_scope_ = false;
};

} // namespace spillway::amp
