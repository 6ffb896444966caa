#pragma once

#include "support/files.h"
#include "support/text.h"

namespace spillway {

/// The architecture that kernels are built for when none is named. Its PTX runs on every later one.
constexpr std::string_view default_amp_target = "sm_75";

/// What Clang loads to compile it.
fs::path amp_plugin();

enum class AmpSide { host, kernels };

/// The options with which Clang, given the front end of amp/compiler, reads C++ AMP.
Strings amp_language_arguments(AmpSide side, const std::string &unit_symbol);

} // namespace spillway
