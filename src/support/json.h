// JSON that comes from outside. The library copies and compares by recursion, so depth has a limit.
#pragma once

#include <nlohmann/json.hpp>

namespace spillway {

struct JsonRules {
  bool whole_numbers = false; ///< the library would make an integer of any float, however large
  std::string_view skipped;   ///< a key whose values are left out
};

/// Throws InputError for what breaks the limit or the rules, and otherwise as the library does.
nlohmann::json parse_json(std::string_view text, const JsonRules &rules = {});
/// Its numbers must be whole. Null for what is no MessagePack.
nlohmann::json parse_message_pack(std::string_view bytes);

} // namespace spillway
