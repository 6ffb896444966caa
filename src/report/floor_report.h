// A kernel's floor, as `profile` and `tune` both show it.
#pragma once

#include "profile/floor.h"

#include <nlohmann/json_fwd.hpp>

namespace spillway {

/// `program_us` is the time of all the kernel's launches.
std::string floor_text(const Floor &floor, double program_us);
nlohmann::ordered_json floor_json(const Floor &floor, double program_us);

} // namespace spillway
