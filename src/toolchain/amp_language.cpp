#include "toolchain/amp_language.h"

namespace spillway {

fs::path amp_plugin() { return installed_part("libspillway-amp-plugin.so"); }

Strings amp_language_arguments(AmpSide side, const std::string &unit_symbol) {
  return {"-x", "cuda", side == AmpSide::host ? "--offload-host-only" : "--offload-device-only",
          "--offload-arch=" + std::string(default_amp_target), "-nogpuinc", "-nogpulib",
          "--cuda-path-ignore-env", "-Wno-unknown-cuda-version", "-Wno-cuda-compat",
          // Other people's headers must see plain C++, and the same on both sides.
          "-U__CUDA__", "-U__CUDA_ARCH__", "-U__NVPTX__", "-U__PTX__",
          // Clang's own headers, without its CUDA versions of the standard library's.
          "-nobuiltininc", "-idirafter", installed_part("clang/include"),
          // As Visual C++ does, which the source was written for.
          "-fms-extensions", "-fms-compatibility", "-fms-compatibility-version=19.29",
          "-fno-strict-aliasing", "-fno-strict-return", "-fdelayed-template-parsing",
          // That mode would hide from glibc and libstdc++ what compiler this is.
          "-fgnuc-version=4.2.1", "-fms-define-stdc", "-Wno-address-of-temporary",
          "-Wno-typename-missing", "-Wno-invalid-source-encoding",
          "-Wno-delayed-template-parsing-in-cxx20", "-Wno-microsoft", "-Wno-register",
          "-Wno-c++11-narrowing", "-Wno-dynamic-exception-spec", "-D__SPILLWAY_AMP__",
          "-DSPILLWAY_AMP_UNIT=" + unit_symbol, "-isystem", installed_part("amp"), "-include",
          installed_part("amp/spillway/amp/prelude.h")};
}

} // namespace spillway
