// What a patch defines at the top of a file, outside any namespace.
#pragma once

#include "support/edit.h"

namespace spillway {

/// Below an opening comment, unless that belongs to the file's first declaration.
Edit at_top(const FileTexts &texts, const fs::path &file, const std::string &text);

/// Below the last `#include` that comes before any device code, outside any braces and any `#if`
/// that this code is not in.
Edit above_device_code(const FileTexts &texts, const fs::path &file, const std::string &text);

/// Whether the text has a macro of this name that takes arguments.
bool defines(const std::string &text, std::string_view macro);

/// A macro `name(here, elsewhere)`, which keeps what suits one target from all the others.
struct Choice {
  std::string name;
  std::string comment;
  std::string condition;
  std::string chosen = "here"; ///< what it stands for where the condition holds

  std::string definition() const;
  /// If `elsewhere` is itself a use of this macro, `here` takes the place of its first argument.
  std::string use(const std::string &here, const std::string &elsewhere) const;
};

} // namespace spillway
