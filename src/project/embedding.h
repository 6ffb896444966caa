// How the text that a program compiles at run time stands to a file of the project.
#pragma once

#include "support/text.h"

namespace spillway {

/// Empty where the two are the same.
struct Embedding {
  std::string before, after; ///< what the program put around the file, such as definitions
  std::string front, back;   ///< host code in the file, around a raw string

  bool is_in_string() const { return !front.empty(); }
  /// Throws CompileError if an edit has reached into the host code.
  std::string program_from(std::string_view file) const;
  /// The file with its host code blanked, so that each place in it stays where it is.
  std::string kernel_code_of(std::string file) const;
};

/// Nothing unless one holds the other word for word.
std::optional<Embedding> find_embedding(std::string_view program, std::string_view file);

/// The raw strings of a host file that define this CUDA kernel, as for NVRTC.
std::vector<Embedding> strings_defining(const std::string &file, const std::string &identifier);

} // namespace spillway
