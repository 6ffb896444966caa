// What most files include and instantiate. A template that is instantiated in a precompiled header
// is not instantiated again for each file, by the compiler or by clang-tidy. Nothing calls this.
#pragma once

#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"

#include <llvm/ADT/StringExtras.h>

#include <deque>
#include <fstream>
#include <mutex>

namespace spillway::precompiled {

template <typename... Types> void copy_and_move(Types &...values) {
  ((values = Types(values), values = Types(std::move(values))), ...);
}

template <typename... Types> void in_containers(Types &...values) {
  const auto one = []<typename T>(T &value) {
    std::vector<T> list{value};
    std::optional<T> maybe = value;
    list.push_back(*maybe);
    list.push_back(std::move(*maybe));
    list.emplace_back();
    append(list, list);
    copy_and_move(list, maybe);
  };
  (one(values), ...);
}

template <typename... Types> void as_keys(Types &...values) {
  const auto one = []<typename T>(T &value) {
    std::set<T> set{value};
    std::map<T, T> map{{value, value}};
    if (!set.contains(map[value]) && contains(std::vector<T>{value}, value)) set.insert(value);
    copy_and_move(set, map);
  };
  (one(values), ...);
}

inline std::string common_types(std::string text, std::string_view view, fs::path path, int small,
                                int64_t large, size_t size, double real) {
  in_containers(text, view, path, small, large, size, real);
  as_keys(text, view, path, small, size);
  return fmt::format("{}{}{}{}{}{}{}{}", text, view, "", text.c_str(), small, large, size, real) +
         fmt::format("{}", text) + fmt::format("{}{}", text, text) + fmt::format("{}", small);
}

} // namespace spillway::precompiled
