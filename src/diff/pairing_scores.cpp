#include "diff/pairing_scores.h"

#include <llvm/ADT/Hashing.h>

namespace spillway::pairing {
namespace {

size_t hash_range(auto first, auto last) { return llvm::hash_combine_range(first, last); }

int same_code(const Candidate &a, const Candidate &b) {
  return !a.kernel().code_hash.empty() && a.kernel().code_hash == b.kernel().code_hash ? 1 : 0;
}

/// The shorter first.
template <typename List>
std::pair<const List &, const List &> by_length(const List &a, const List &b) {
  return {a.size() <= b.size() ? a : b, a.size() <= b.size() ? b : a};
}

template <typename List> bool one_is_subsequence(const List &a, const List &b) {
  const auto [part, whole] = by_length(a, b);
  auto next = part.begin();
  for (const auto &item : whole)
    if (next != part.end() && *next == item) ++next;
  return next == part.end();
}

template <typename List> bool one_starts_the_other(const List &a, const List &b) {
  const auto [part, whole] = by_length(a, b);
  return std::equal(part.begin(), part.end(), whole.begin());
}

/// Each template argument, and the list with up to two neighbours left out.
Hashes argument_features(const Candidate &c) {
  Hashes arguments;
  for (const std::string &argument : c.arguments) arguments.push_back(llvm::hash_value(argument));
  Hashes features = arguments;
  features.push_back(hash_range(arguments.begin(), arguments.end()));
  for (const size_t length : {1, 2})
    for (size_t first = 0; first + length <= arguments.size(); ++first) {
      Hashes rest = arguments;
      rest.erase(rest.begin() + first, rest.begin() + first + length);
      features.push_back(hash_range(rest.begin(), rest.end()));
    }
  return features;
}

Score with_other_parameters(const Candidate &a, const Candidate &b) {
  if (a.arguments.size() == b.arguments.size() || !one_is_subsequence(a.arguments, b.arguments))
    return std::nullopt;
  return {{same_code(a, b), a.parameters == b.parameters ? 1 : 0}};
}

Score with_other_values(const Candidate &a, const Candidate &b) {
  if (a.shapes != b.shapes) return std::nullopt;
  int differences = 0;
  for (size_t i = 0; i < a.arguments.size(); ++i)
    if (a.arguments[i] != b.arguments[i]) ++differences;
  return differences == 0 ? Score() : Score({same_code(a, b), -differences});
}

/// Its lines, each word of its name, and each run of words that starts or ends the name.
Hashes source_and_name_features(const Candidate &c) {
  Hashes features = c.lines.exact;
  append(features, c.lines.without_numbers);
  const std::string_view plain = c.plain;
  size_t at = 0;
  for (const std::string_view word : c.words) {
    for (const std::string_view part : {word, plain.substr(at), plain.substr(0, at + word.size())})
      features.push_back(std::hash<std::string_view>()(part));
    at += word.size();
  }
  return features;
}

/// 0 unless one name holds the other, as with `scale` and `scale_v2`, or `wide_dot` and `WideDot`.
int name_likeness(const Candidate &a, const Candidate &b) {
  constexpr size_t shortest = 4;
  const auto [part, whole] = by_length(a.plain, b.plain);
  if (a.identifier == b.identifier || part.size() < shortest || whole.find(part) == whole.npos)
    return 0;
  return 1 + (1000 * part.size() / whole.size());
}

struct Overlap {
  int shared = 0;
  int fewer = 0;
  int more = 0;

  Overlap(const Hashes &a, const Hashes &b)
      : shared(std::ranges::count_if(
            a, [&](size_t line) { return std::ranges::binary_search(b, line); })),
        fewer(std::min(a.size(), b.size())), more(std::max(a.size(), b.size())) {}

  int percent() const { return 100 * shared / std::max(more, 1); }
};

/// Another type makes another kernel, but a kernel may become a template.
bool may_be_one(const Candidate &a, const Candidate &b) {
  return a.types == b.types || a.types.empty() || b.types.empty();
}

Score by_source_or_name(const Candidate &a, const Candidate &b) {
  constexpr int enough_percent = 60;
  if (!may_be_one(a, b)) return std::nullopt;
  const int name = name_likeness(a, b);
  const bool takes_alike =
      one_is_subsequence(a.kernel().parameter_bytes, b.kernel().parameter_bytes);
  if (a.has_lines() && b.has_lines()) {
    const Overlap lines(a.lines.without_numbers, b.lines.without_numbers);
    if (lines.shared == 0) return std::nullopt;
    const bool has_grown = takes_alike && 4 * lines.shared >= 3 * lines.fewer;
    if (has_grown || lines.percent() >= enough_percent)
      return {{lines.percent(), name, Overlap(a.lines.exact, b.lines.exact).percent()}};
  }
  return takes_alike && name > 0 ? Score({0, name}) : Score();
}

Score by_statements(const Candidate &a, const Candidate &b) {
  constexpr int enough_lines = 3;
  constexpr int enough_percent = 75;
  const Overlap lines(a.lines.without_names, b.lines.without_names);
  if (lines.shared < enough_lines || lines.percent() < enough_percent || !may_be_one(a, b))
    return std::nullopt;
  return {{lines.percent()}};
}

Hashes parameter_features(const Candidate &c) {
  const std::vector<int> &bytes = c.kernel().parameter_bytes;
  Hashes features{std::hash<std::string>()(c.path)};
  for (size_t count = 1; count <= bytes.size(); ++count)
    features.push_back(hash_range(bytes.begin(), bytes.begin() + count));
  for (const std::string &word : c.words) features.push_back(llvm::hash_value(word));
  features.push_back(hash_range(c.parameters.begin(), c.parameters.end()));
  return features;
}

/// In another file it takes the very same parameters.
Score by_parameters(const Candidate &a, const Candidate &b) {
  const auto [fewer, more] = by_length(a.kernel().parameter_bytes, b.kernel().parameter_bytes);
  const int added = more.size() - fewer.size();
  const int most_added = a.path == b.path && fewer.size() > 1 ? 2 : 0;
  const bool is_in_other_function = a.name != b.name && (a.is_lambda() || b.is_lambda()) &&
                                    (a.name_is_in_both || b.name_is_in_both);
  if ((a.has_lines() && b.has_lines()) || fewer.empty() || added > most_added ||
      is_in_other_function || !may_be_one(a, b) || !one_starts_the_other(fewer, more) ||
      (a.types == b.types && !one_starts_the_other(a.parameters, b.parameters)))
    return std::nullopt;
  return {{-added, a.path == b.path ? 1 : 0, a.arguments == b.arguments ? 1 : 0}};
}

} // namespace

const Measure other_template_parameters{argument_features, with_other_parameters};
const Measure other_template_values{argument_features, with_other_values};
const Measure like_source_or_name{source_and_name_features, by_source_or_name};
const Measure like_statements{[](const Candidate &c) { return c.lines.without_names; },
                              by_statements};
const Measure like_parameters{parameter_features, by_parameters};

bool differ_at(const Candidate &a, const Candidate &b, size_t position) {
  const auto [fewer, more] = by_length(a.arguments, b.arguments);
  return fewer.size() != more.size() && position <= fewer.size() &&
         std::equal(fewer.begin(), fewer.begin() + position, more.begin()) &&
         std::equal(fewer.rbegin(), fewer.rend() - position, more.rbegin());
}

} // namespace spillway::pairing
