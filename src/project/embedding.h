// How the text that a program compiles at run time stands to a file of the project.
#pragma once

#include "support/edit.h"
#include "support/text.h"

namespace spillway {

/// Empty where the two are the same.
struct Embedding {
  std::string before, after; ///< what the program put around the file's part, such as definitions
  std::string front, back;   ///< host code in the file, around a string
  std::string closing_quote;
  bool has_escapes = false; ///< a backslash in the string does not stand for itself

  bool is_in_string() const { return !front.empty(); }
  std::string program_from(std::string_view file) const;
  /// The file with its host code blanked, so that each place in it stays where it is.
  std::string kernel_code_of(std::string file) const;
  /// The other way round.
  std::string with_host_code(const std::string &kernel_code) const;

  /// Whether a place in a file of this size is in the string, if there is one.
  bool holds(const Span &place, size_t file_size) const;
  /// Throws CompileError for text that the string cannot hold as it is.
  void require_quotable(const std::string &text) const;
};

/// Nothing unless one holds the other word for word.
std::optional<Embedding> find_embedding(std::string_view program, std::string_view file);

/// The strings of a file that name this CUDA kernel and can be edited: raw ones in C++, and those
/// in triple quotes in Python.
std::vector<Embedding> strings_defining(const fs::path &name, const std::string &file,
                                        const std::string &identifier);

/// `part`, which is a string of the file or else all of it, with what the program has around it.
/// Blanks do not count, since a script may dedent it. Nothing if the program does not hold it.
std::optional<Embedding> within_program(Embedding part, std::string_view file,
                                        std::string_view program);

} // namespace spillway
