// The system's headers must not see these, or they would ask for the rest of Windows.
#include "source/amp/repairs.h"

#include <clang/Lex/Preprocessor.h>

namespace spillway::amp {
namespace {

using namespace clang;

class Macros : public PPCallbacks {
public:
  explicit Macros(Preprocessor &preprocessor) : preprocessor_(preprocessor) {}

  void FileChanged(SourceLocation where, FileChangeReason, SrcMgr::CharacteristicKind kind,
                   FileID) override {
    const SourceManager &sources = preprocessor_.getSourceManager();
    const bool is_users = !SrcMgr::isSystem(kind) &&
                          sources.getFileEntryRefForID(sources.getFileID(where)).has_value();
    if (std::exchange(are_defined_, is_users) == is_users) return;
    // Visual C++ 2015, for x64.
    for (const auto &[name, value] : {std::pair{"_MSC_VER", "1900"},
                                      {"_WIN32", "1"},
                                      {"_WIN64", "1"},
                                      {"_M_X64", "100"},
                                      {"_M_AMD64", "100"}})
      preprocessor_.appendMacroDirective(preprocessor_.getIdentifierInfo(name),
                                         directive(value, where));
  }

private:
  MacroDirective *directive(StringRef value, SourceLocation where) {
    llvm::BumpPtrAllocator &memory = preprocessor_.getPreprocessorAllocator();
    if (!are_defined_) return new (memory) UndefMacroDirective(where);
    Token number;
    number.startToken();
    number.setKind(tok::numeric_constant);
    preprocessor_.CreateString(value, number);
    MacroInfo *macro = preprocessor_.AllocateMacroInfo(where);
    macro->setTokens(number, memory);
    return new (memory) DefMacroDirective(macro, where);
  }

  Preprocessor &preprocessor_;
  bool are_defined_ = false;
};

} // namespace

void define_visual_cpp_macros(Preprocessor &preprocessor) {
  preprocessor.addPPCallbacks(std::make_unique<Macros>(preprocessor));
}

} // namespace spillway::amp
