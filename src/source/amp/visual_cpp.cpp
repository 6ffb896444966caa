// What Visual C++ lets pass, and AMP programs do, that Clang's own Microsoft extensions leave out.
#include "source/amp/front_end.h"
#include "source/amp/source_text.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/Attr.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Lex/HeaderSearch.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Regex.h>

namespace spillway::amp {
namespace {

using namespace clang;

std::optional<std::string> in_any_case(std::string path, StringRef name) {
  SmallVector<StringRef> parts;
  llvm::SplitString(name, parts, "/\\");
  for (const StringRef part : parts) {
    std::string found = path + "/" + part.str();
    std::error_code error;
    for (llvm::sys::fs::directory_iterator entry(path, error), end;
         entry != end && !llvm::sys::fs::exists(found); entry.increment(error))
      if (llvm::sys::path::filename(entry->path()).equals_insensitive(part)) found = entry->path();
    path = found;
  }
  return llvm::sys::fs::is_regular_file(path) ? std::optional(path) : std::nullopt;
}

/// A header that is nowhere as it is spelled is looked for in any letter case. Windows' headers
/// come last of all, so they hide none of the program's, and `__has_include` does not see them.
class AnyCase : public PPCallbacks {
public:
  AnyCase(Preprocessor &preprocessor, std::shared_ptr<TextConverter> converter)
      : preprocessor_(preprocessor), converter_(std::move(converter)) {}

  bool FileNotFound(StringRef name) override {
    std::vector<std::pair<StringRef, bool>> folders;
    if (const auto includer = preprocessor_.getCurrentFileLexer()->getFileEntry())
      folders.emplace_back(includer->getDir().getName(), false);
    for (const DirectoryLookup &place : preprocessor_.getHeaderSearchInfo().search_dir_range())
      folders.emplace_back(place.getName(), place.isSystemHeaderDirectory());
    for (const std::string &spelled : {name.str(), "spillway/windows/" + name.str()})
      for (const auto &[folder, is_system] : folders)
        if (const auto path = found_ ? std::nullopt : in_any_case(folder.str(), spelled)) {
          found_ = preprocessor_.getFileManager().getOptionalFileRef(*path);
          is_system_ = is_system;
        }
    return found_.has_value();
  }

  void InclusionDirective(SourceLocation, const Token &, StringRef, bool, CharSourceRange name,
                          OptionalFileEntryRef, StringRef, StringRef, const Module *, bool,
                          SrcMgr::CharacteristicKind kind) override {
    const OptionalFileEntryRef file = std::exchange(found_, std::nullopt);
    bool is_first = false;
    if (file && preprocessor_.getHeaderSearchInfo().ShouldEnterIncludeFile(
                    preprocessor_, *file, false, false, nullptr, is_first)) {
      if (!is_system_) converter_->convert(*file);
      preprocessor_.EnterSourceFile(
          preprocessor_.getSourceManager().createFileID(*file, name.getBegin(),
                                                        is_system_ ? SrcMgr::C_System : kind),
          nullptr, name.getBegin(), is_first);
    }
  }

private:
  Preprocessor &preprocessor_;
  std::shared_ptr<TextConverter> converter_;
  OptionalFileEntryRef found_;
  bool is_system_ = false;
};

/// The rest of the token's line.
StringRef text_after(const Preprocessor &preprocessor, const Token &token) {
  const char *end =
      preprocessor.getSourceManager().getCharacterData(token.getLocation()) + token.getLength();
  return StringRef(end, std::strcspn(end, "\r\n")).ltrim();
}

} // namespace

void find_headers_in_any_case(Preprocessor &preprocessor,
                              const std::shared_ptr<TextConverter> &converter) {
  preprocessor.addPPCallbacks(std::make_unique<AnyCase>(preprocessor, converter));
}

void mend(Preprocessor &preprocessor, Token &token) {
  if (!token.isOneOf(tok::kw_void, tok::period, tok::arrow) ||
      preprocessor.getSourceManager().isInSystemHeader(token.getLocation()))
    return;
  static const llvm::Regex main("^(__cdecl +)?(main|wmain|_tmain)[ \t]*\\(");
  static const llvm::Regex member_template(
      R"(^(tile *<[^;&|?()]*> *\( *\)|(reinterpret_as|view_as) *<))");
  const StringRef rest = text_after(preprocessor, token);
  const bool starts_a_line =
      preprocessor.getSourceManager().getSpellingColumnNumber(token.getLocation()) == 1;
  if (token.is(tok::kw_void) && starts_a_line && main.match(rest)) {
    token.setKind(tok::kw_int);
    preprocessor.getDiagnostics().setSeverity(diag::ext_return_missing_expr,
                                              diag::Severity::Warning, token.getLocation());
  } else if (token.isNot(tok::kw_void) && member_template.match(rest)) {
    Token keyword = token; // which a template must say before these, and anything else may
    keyword.setKind(tok::kw_template);
    keyword.setIdentifierInfo(preprocessor.getIdentifierInfo("template"));
    put_back(preprocessor, keyword);
  }
}

void mark_wide_main(FunctionDecl &function) {
  if (function.getIdentifier() == nullptr || function.getName() != "wmain" ||
      !function.getDeclContext()->isTranslationUnit())
    return;
  function.setHasImplicitReturnZero(function.getReturnType()->isIntegerType());
  function.addAttr(AsmLabelAttr::CreateImplicit(function.getASTContext(), "spillway_amp_wmain"));
}

void add_main_for_wide_main(Sema &sema) {
  ASTContext &context = sema.getASTContext();
  TranslationUnitDecl *file = context.getTranslationUnitDecl();
  const auto defines = [&](StringRef name) {
    const auto *function = file->lookup(&context.Idents.get(name)).find_first<FunctionDecl>();
    return function != nullptr && function->isDefined();
  };
  if (!defines("wmain") || defines("main")) return;
  // In the runtime's library it would be found before that of a library such as gtest_main.
  constexpr StringRef code = ".pushsection .text\n.weak main\n.type main, @function\n"
                             "main: jmp spillway_amp_wide_main\n.popsection";
  const QualType type = context.getStringLiteralArrayType(context.CharTy, code.size());
  Expr *text = clang::StringLiteral::Create(context, code, StringLiteralKind::Ordinary, false, type,
                                            SourceLocation());
  sema.getASTConsumer().HandleTopLevelDecl(
      DeclGroupRef(FileScopeAsmDecl::Create(context, file, text, {}, {})));
}

} // namespace spillway::amp
