// What else a program does with a kernel's name, besides the launches that a patch edits. The
// kernel keeps its name and its type, so such a use stays right. But it does not reach a second
// kernel.
#pragma once

#include "source/tokens.h"

namespace spillway {

struct OtherUse {
  enum Kind {
    harmless,  ///< an explicit instantiation, a query of its attributes, a preference for a cache
    occupancy, ///< a grid may be sized by the answer
    attribute, ///< `cudaFuncSetAttribute`
    launch,
    address,     ///< it may lead to any of those
    declaration, ///< of the kernel, an overload or a specialisation
  };
  Kind kind = harmless;
  std::string description;   ///< as in "the launch at main.cu:7 takes a default argument"
  bool may_run = false;      ///< in this build it may launch this instantiation
  std::optional<Dim3> block; ///< that it launches, if that is known
};

struct KernelUses {
  bool has_editable_launch = false; ///< of this instantiation
  std::vector<OtherUse> others;

  bool may_set_attributes() const;
};

/// The dynamic and static shared memory that a block may have unless `cudaFuncSetAttribute` allows
/// more.
constexpr int default_shared_limit = 48 << 10;

/// What a function of the runtime does with a kernel that it is given; `address` for any other.
OtherUse::Kind use_by(std::string_view function);

/// The index of the name of the call whose argument holds a token, casts and parentheses aside.
std::optional<size_t> enclosing_call(const std::vector<Token> &tokens, size_t index);

/// A use as the tokens around the name at `index` show it. It `may_run` if it may be a launch.
OtherUse read_use(const fs::path &file, const std::string &text, const std::vector<Token> &tokens,
                  size_t index);

/// The same for each mention in a file that Clang did not read.
std::vector<OtherUse> uses_in(const fs::path &file, const std::string &text,
                              const std::string &identifier);

/// "main.cu:7"
std::string place_text(const Span &span);

} // namespace spillway
