// What can be told from a file's tokens alone: no preprocessing, so inactive code counts too.
#pragma once

#include "source/model.h"

namespace spillway {

struct Token {
  std::string_view text;
  size_t offset = 0;
};

/// Comments are skipped. The tokens refer to `text`.
std::vector<Token> tokenize(const std::string &text);

bool mentions(const std::string &text, std::string_view identifier);

/// `wanted`, or that with a number if one of the files already uses the name.
std::string unused_name(const FileTexts &texts, const std::string &wanted);

/// `word` where it is written within `head`, with its arguments if it has any.
std::optional<Span> find_word(const std::string &text, const Span &head, std::string_view word);

/// The bound that is written out within `head`, a span of `text`.
std::optional<OwnBound> find_own_bound(const std::string &text, const Span &head);

/// Stands in for a kernel that Clang could not parse: it has only its `name` and its `bound`, and
/// those only if one of `texts` defines exactly one kernel so called.
SourceKernel find_unparsed_kernel(const FileTexts &texts, const std::string &symbol,
                                  const std::string &parse_error);

} // namespace spillway
