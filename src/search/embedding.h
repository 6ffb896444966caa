// How the text that an OpenCL program gave its driver stands to a file of the project.
#pragma once

#include <optional>
#include <string>

namespace spillway {

/// Empty where the two are the same.
struct Embedding {
  std::string before, after; ///< what the program put around the file, such as definitions
  std::string front, back;   ///< host code in the file, around a raw string

  /// Throws CompileError if an edit has reached into the host code.
  std::string program_from(std::string_view file) const;
  /// The file with its host code blanked, so that each place in it stays where it is.
  std::string kernel_code_of(std::string file) const;
};

/// Nothing unless one holds the other word for word.
std::optional<Embedding> find_embedding(std::string_view program, std::string_view file);

} // namespace spillway
