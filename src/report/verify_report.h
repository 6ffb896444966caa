// A verification as `verify` shows it, and as `tune` does for its own patch.
#pragma once

#include "report/text_layout.h"
#include "verify/verification.h"

#include <nlohmann/json_fwd.hpp>

namespace spillway {

std::string to_text(const Verification &verification, const Style &style);
std::string to_brief_text(const Verification &verification, const Style &style);
std::string to_json_text(const Verification &verification);
nlohmann::ordered_json verification_json(const Verification &verification);

} // namespace spillway
