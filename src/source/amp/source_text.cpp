#include "source/amp/source_text.h"

#include <clang/Lex/Preprocessor.h>

namespace spillway::amp {
namespace {

using namespace clang;

class IncludedFiles : public PPCallbacks {
public:
  explicit IncludedFiles(std::shared_ptr<TextConverter> converter)
      : converter_(std::move(converter)) {}

  void InclusionDirective(SourceLocation, const Token &, StringRef, bool, CharSourceRange,
                          OptionalFileEntryRef file, StringRef, StringRef, const Module *, bool,
                          SrcMgr::CharacteristicKind kind) override {
    if (file && !SrcMgr::isSystem(kind)) converter_->convert(*file);
  }

private:
  std::shared_ptr<TextConverter> converter_;
};

std::optional<std::string> bytes_of(SourceManager &sources, FileEntryRef file) {
  if (sources.isFileOverridden(file))
    return sources.getMemoryBufferForFileOrFake(file).getBuffer().str();
  if (file.isNamedPipe()) return std::nullopt; // it can be read only once
  // The source manager would refuse UTF-16.
  const auto buffer = sources.getFileManager().getBufferForFile(file);
  return buffer ? std::optional((*buffer)->getBuffer().str()) : std::nullopt;
}

} // namespace

bool TextConverter::convert(FileEntryRef file) {
  SourceManager &sources = preprocessor_.getSourceManager();
  const auto bytes = done_.insert(file).second ? bytes_of(sources, file) : std::nullopt;
  if (!bytes) return false;
  const LangOptions &language = preprocessor_.getLangOpts();
  std::string text = in_standard_spelling(in_utf8(*bytes, language), language);
  for (const Repair &one : repairs_)
    if (one.file == file.getFileEntry().tryGetRealPathName() && one.at <= text.size())
      text.replace(one.at, one.length, one.text);
  if (text == *bytes) return false;
  sources.overrideFileContents(file, llvm::MemoryBuffer::getMemBufferCopy(text, file.getName()));
  return text.size() != bytes->size();
}

void convert_every_text(Preprocessor &preprocessor,
                        const std::shared_ptr<TextConverter> &converter) {
  SourceManager &sources = preprocessor.getSourceManager();
  if (const auto main = sources.getFileEntryRefForID(sources.getMainFileID());
      main && converter->convert(*main))
    sources.setMainFileID(sources.createFileID(*main, {}, SrcMgr::C_User));
  preprocessor.addPPCallbacks(std::make_unique<IncludedFiles>(converter));
}

} // namespace spillway::amp
