// Finds the vendors' tools. The user's own come first, then those that `./dev` installed.
#pragma once

#include "support/files.h"

namespace spillway {

struct Tool {
  std::string name;
  std::string purpose;
  std::string remedy;
  std::optional<fs::path> path;

  /// Throws MissingTool with the remedy.
  const fs::path &require() const;
};

Tool find_nvcc();
Tool find_ptxas();
Tool find_nvdisasm();
Tool find_cupti();
Tool find_compute_sanitizer();
Tool find_clang();
/// The one release of Clang that can load the C++ AMP plugin.
Tool find_amp_clang();
/// The folder of ROCm's bitcode libraries. With a chip, only one that supports it.
Tool find_amd_device_libraries(const std::string &chip = "");
/// With one of AMD's VLIW chips, its own library.
Tool find_libclc(const std::string &chip = "");
/// The folder that holds `include/hip`.
Tool find_hip();
Tool find_glslang();
/// `spirv-dis`, beside which `spirv-as` and `spirv-val` lie.
Tool find_spirv_tools();
/// The library of Mesa's Vulkan driver for AMD.
Tool find_radv();
Tool find_ocloc();

/// The toolkit that an nvcc belongs to.
fs::path cuda_root(const fs::path &nvcc);

/// Whether a header belongs to a compiler or the system, and not to the user.
bool is_system_path(const fs::path &file);

} // namespace spillway
