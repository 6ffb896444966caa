#include "recording/cuda/origin.h"

#include "support/files.h"
#include "support/text.h"

#include <array>
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <span>

namespace spillway {

std::string launching_file() {
  std::array<void *, 64> frames{};
  for (void *address : std::span(frames).first(backtrace(frames.data(), frames.size()))) {
    Dl_info info{};
    link_map *module = nullptr;
    if (dladdr1(address, &info, reinterpret_cast<void **>(&module), RTLD_DL_LINKMAP) == 0) continue;
    if (!match(R"((^|/)lib(spillway-recorder|cupti|cuda|cudart)[-.][^/]*$)", module->l_name)
             .empty())
      continue;
    std::error_code gone;
    return fs::canonical(*module->l_name != '\0' ? module->l_name : "/proc/self/exe", gone);
  }
  return "";
}

} // namespace spillway
