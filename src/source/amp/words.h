// A file's tokens before the preprocessor, for edits to its text.
#pragma once

#include <clang/Basic/LangOptions.h>
#include <clang/Basic/TokenKinds.h>

namespace spillway::amp {

struct Word {
  clang::tok::TokenKind kind = clang::tok::eof;
  size_t at = 0;
  llvm::StringRef text;

  size_t end() const { return at + text.size(); }
  bool operator==(llvm::StringRef other) const { return text == other; }
  bool is_one_of(std::initializer_list<llvm::StringRef> all) const {
    return llvm::is_contained(all, text);
  }
};

class Words {
public:
  /// A zero byte must follow the text.
  Words(llvm::StringRef text, const clang::LangOptions &language);

  /// An empty word beyond either end.
  Word operator[](size_t i) const { return i < all_.size() ? all_[i] : Word{}; }
  size_t size() const { return all_.size(); }
  auto begin() const { return all_.begin(); }
  auto end() const { return all_.end(); }

  /// The first that starts at or after an offset.
  size_t find(size_t offset) const;
  /// What closes the bracket or the template arguments that `open` starts, and else `open`.
  size_t closing(size_t open) const;

private:
  size_t closing_angle(size_t open) const;

  std::vector<Word> all_;
};

} // namespace spillway::amp
