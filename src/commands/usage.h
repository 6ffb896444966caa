// The command line as data, from which the manual page and the shells' completions are made.
#pragma once

#include "support/text.h"

namespace spillway {

struct OptionUsage {
  Strings names;     ///< with their dashes, unless it is an operand
  std::string value; ///< what it takes, such as `FILE`; empty for a flag or an operand
  Strings choices;
  std::string help;
};

struct CommandUsage {
  std::string name;
  std::string help;
  std::vector<OptionUsage> options;
};

using Commands = std::vector<CommandUsage>;

/// In roff, for man(1).
std::string manual_page(const Commands &commands, std::string_view version);

/// What the last of `words` may become. With none, a shell offers files.
Strings completions(const Commands &commands, Strings words);

} // namespace spillway
