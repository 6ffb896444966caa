// Reads the TOML files that users write. Each error names the file and the line.
#pragma once

#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "support/toml_library.h"

#include <map>

namespace spillway::toml_file {

template <typename... Args>
[[noreturn]] void fail(const toml::node &at, fmt::format_string<Args...> format, Args &&...args) {
  throw InputError("{}:{}: {}", *at.source().path, at.source().begin.line,
                   fmt::format(format, std::forward<Args>(args)...));
}

/// A table whose keys are taken in any letter case.
class Fields {
public:
  explicit Fields(const toml::table &table) : table_(table) {
    for (const auto &[key, value] : table)
      if (!values_.emplace(lower_case(key.str()), &value).second)
        fail(value, "'{}' is given twice", lower_case(key.str()));
  }

  void allow_only(const Strings &keys) const {
    for (const auto &[key, value] : values_)
      if (!contains(keys, key)) fail(*value, "unknown key '{}'; {}", key, suggest(key, keys));
  }

  const toml::node *find(const std::string &key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? nullptr : found->second;
  }

  const toml::node &at(const std::string &key) const {
    if (find(key) == nullptr) fail(table_, "'{}' is missing", key);
    return *find(key);
  }

  std::string text(const std::string &key) const {
    if (!at(key).is_string() || trim(at(key).as_string()->get()).empty())
      fail(at(key), "'{}' must be text in quotes", key);
    return at(key).as_string()->get();
  }

private:
  const toml::table &table_;
  std::map<std::string, const toml::node *> values_;
};

inline int64_t integer_in(const toml::node &node, std::string_view what, int64_t low,
                          int64_t high) {
  const bool fits =
      node.is_integer() || (node.is_number() && std::abs(node.value_or(0.0)) < 0x1p63);
  const auto value = fits ? node.value<int64_t>() : std::nullopt;
  if (!value || *value < low || *value > high)
    fail(node, "{} must be a whole number from {} to {}", what, low, high);
  return *value;
}

inline void require_known_version(const Fields &fields, std::string_view kind, int newest) {
  if (const toml::node *version = fields.find("version"))
    if (integer_in(*version, "'version'", 1, INT32_MAX) > newest)
      fail(*version, "this Spillway reads {}s up to version {}", kind, newest);
}

/// A single value stands for a list of one.
inline std::vector<const toml::node *> items_of(const toml::node &node) {
  if (!node.is_array()) return {&node};
  std::vector<const toml::node *> items;
  for (const toml::node &item : *node.as_array()) items.push_back(&item);
  return items;
}

/// `kind` is what people call the file, such as "launch file".
inline toml::table parse(const fs::path &file, std::string_view kind) {
  constexpr uint64_t largest = 1 << 20;
  if (fs::is_regular_file(file) && fs::file_size(file) > largest)
    throw InputError("{} is larger than a {} may be (1 MiB)", file.string(), kind);
  const std::string text = read_file(file);
  if (text.find('\0') != std::string::npos)
    throw InputError("{} is not UTF-8 text, as TOML must be; if it is UTF-16, save it as UTF-8",
                     file.string());
  // Each dot of a key is a level, which toml++ does not limit and frees by recursion.
  if (std::ranges::count(text, '.') > 20000)
    throw InputError("{} has more dots than a {} may have (20,000)", file.string(), kind);
  try {
    return toml::parse(text, file.string());
  } catch (const toml::parse_error &error) {
    throw InputError("{}:{}: not valid TOML: {}", file.string(), error.source().begin.line,
                     error.description());
  }
}

} // namespace spillway::toml_file
