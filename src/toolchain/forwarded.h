// nvcc splits the value of `-Xcompiler` and its like at commas, and pastes the parts into a shell's
// command. So a build may quote them, as PyTorch's `--compiler-options "'-fPIC'"` does.
#pragma once

#include "support/text.h"

namespace spillway {

/// Whether nvcc and its shell pass the text on as it is. A comma makes a list.
bool is_plain(std::string_view text, bool commas = false);

/// The words that the tool receives. Nothing if the shell would do more than take quotes away.
std::optional<Strings> forwarded_words(std::string_view value);

/// A value that reaches the tool as this one word.
std::string forwarded_value(const std::string &word);

} // namespace spillway
