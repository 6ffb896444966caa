// A user's file on its way to Clang. Its lines keep their numbers.
#pragma once

#include "source/amp/repairs.h"

#include <clang/Basic/FileEntry.h>
#include <llvm/ADT/DenseSet.h>

namespace clang {
class Preprocessor;
}

namespace spillway::amp {

/// From UTF-16 with a byte order mark, or from Windows-1252.
std::string in_utf8(std::string bytes, const clang::LangOptions &language);

/// Replaces spellings that only Visual C++ takes. Every byte keeps its place, so that an edit by
/// `fit` or `tune` still fits the file.
std::string in_standard_spelling(const std::string &text, const clang::LangOptions &language);

class TextConverter {
public:
  TextConverter(clang::Preprocessor &preprocessor, std::vector<Repair> repairs)
      : preprocessor_(preprocessor), repairs_(std::move(repairs)) {}

  /// Has Clang read the file after both of those and the repairs. Returns whether its size changes.
  bool convert(clang::FileEntryRef file);

private:
  clang::Preprocessor &preprocessor_;
  std::vector<Repair> repairs_;
  llvm::DenseSet<const clang::FileEntry *> done_;
};

/// The main file, and each header that is not the system's.
void convert_every_text(clang::Preprocessor &preprocessor,
                        const std::shared_ptr<TextConverter> &converter);
void find_headers_in_any_case(clang::Preprocessor &preprocessor,
                              const std::shared_ptr<TextConverter> &converter);

} // namespace spillway::amp
