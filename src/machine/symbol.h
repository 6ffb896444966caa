// Kernel symbols. Those of names with internal linkage hold a hash that can change at every
// compile, so symbols are compared by their signatures.
#pragma once

#include "support/text.h"

namespace spillway {

/// `ns::scale<float>` for the symbol of `void ns::scale<float>(float*, int)`.
std::string name_of(const std::string &symbol);

/// `scale`: the identifier alone.
std::string identifier_of(const std::string &symbol);

/// `ns::scale<float>(float*, int)`, the same in every build. Also takes a variable's symbol.
std::string signature_of(const std::string &symbol);

/// The signature of a kernel that differs from this one only in its identifier.
std::string signature_with_identifier(const std::string &symbol, const std::string &identifier);

/// Clang makes an OpenCL kernel a stub that calls a twin, which holds the body.
bool is_stub_of(std::string_view kernel, std::string_view body);

/// A C++ AMP kernel is named `scope::function::line_N`.
struct AmpPlace {
  std::string scope;
  std::string function;
  std::string line;
};
std::optional<AmpPlace> amp_place_of(const std::string &symbol);

/// Whether a pattern has the form `file:line`, which only a source can tell a lambda by.
bool names_a_line(const std::string &pattern);

/// Whether a user's `--kernel` pattern means this kernel: its symbol, its name with or without
/// scope and template arguments, a C++ AMP kernel's `function` or `function:line`, or a wildcard.
/// It also takes a lambda's name, "lambda at file:line", in a symbol's place.
bool kernel_matches(const std::string &pattern, const std::string &symbol);

/// Throws InputError, with near matches, unless the pattern means one of `symbols` at least.
void require_kernel_match(const std::string &pattern, const Strings &symbols);

} // namespace spillway
