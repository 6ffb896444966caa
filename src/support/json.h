// JSON that comes from outside. The library copies and compares by recursion, so depth has a limit.
#pragma once

#include <nlohmann/json.hpp>

namespace spillway {

/// The value of any key named `skipped` is left out. Throws InputError past the limit, and
/// otherwise as the library does.
nlohmann::json parse_json(std::string_view text, std::string_view skipped = {});
/// Null for what is no MessagePack.
nlohmann::json parse_message_pack(std::string_view bytes);

} // namespace spillway
