#include "toolchain/cuda_releases.h"

#include "support/text.h"

#include <fmt/format.h>

#include <map>

namespace spillway {
namespace {

/// The chips that some toolkit from 12.0 on lacks.
const std::map<std::string, const char *> releases{{"sm_70", "CUDA 12"},
                                                   {"sm_72", "CUDA 12"},
                                                   {"sm_88", "CUDA 13.0 or later"},
                                                   {"sm_100", "CUDA 12.8 or later"},
                                                   {"sm_101", "CUDA 12.8 or 12.9"},
                                                   {"sm_103", "CUDA 12.9 or later"},
                                                   {"sm_110", "CUDA 13.0 or later"},
                                                   {"sm_120", "CUDA 12.8 or later"},
                                                   {"sm_121", "CUDA 12.9 or later"}};

} // namespace

std::string toolkits_for(const Target &target) {
  const std::string chip = chip_of(target.name);
  if (target.name.ends_with('f') && (chip == "sm_100" || chip == "sm_101" || chip == "sm_120"))
    return chip == "sm_101" ? "CUDA 12.9" : "CUDA 12.9 or later";
  return releases.contains(chip) ? releases.at(chip) : "CUDA 12 or later";
}

std::string advice_on_refused_target(std::string_view message, const Target &target) {
  // nvcc, ptxas, NVRTC and Clang in turn. With `-gencode` it may be the PTX's that is refused.
  const auto refused = match("Unsupported gpu architecture '[a-z]+_([0-9]+[af]?)'|"
                             "'sm_([0-9]+[af]?)' is not defined for option 'gpu-name'|"
                             "invalid value for --gpu-architecture|is supported by CUDA versions",
                             message);
  if (refused.empty() || target.vendor() != Vendor::nvidia) return "";
  if (const std::string named = fmt::format("sm_{}{}", refused[1], refused[2]);
      named != "sm_" && named != target.name)
    return "";
  const std::string chip = chip_of(target.name);
  if (!releases.contains(chip)) return ""; // every toolkit has it, but not with that suffix
  return fmt::format("\nThis CUDA toolkit does not have {}. {} does{}: name its nvcc in "
                     "SPILLWAY_NVCC or with --compiler",
                     target.name, toolkits_for(target),
                     chip == "sm_101"   ? ", and CUDA 13 calls that chip sm_110"
                     : chip == "sm_110" ? ", and CUDA 12 calls that chip sm_101"
                                        : "");
}

} // namespace spillway
