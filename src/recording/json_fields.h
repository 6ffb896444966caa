// Types that both a recording's manifest and the runner's protocol hold.
#pragma once

#include "recording/recording.h"
#include "support/error.h"

#include <nlohmann/json.hpp>

namespace spillway {

inline void to_json(nlohmann::json &out, Api api) { out = api == Api::cuda ? "cuda" : "opencl"; }

inline void from_json(const nlohmann::json &in, Api &api) {
  if (in != "cuda" && in != "opencl") throw InputError("its API is unknown");
  api = in == "cuda" ? Api::cuda : Api::opencl;
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Geometry, grid, block)

} // namespace spillway
