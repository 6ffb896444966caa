#pragma once

#include "machine/disassembly.h"
#include "timeline/traced_run.h"

#include <functional>

namespace spillway {

struct KernelPtx {
  std::shared_ptr<const Disassembly> module;
  std::string symbol; ///< in that, where one with internal linkage may have another
};

/// Nothing for a kernel whose PTX cannot be had, as a library's.
using PtxFinder = std::function<std::optional<KernelPtx>(const LoggedKernel &)>;

/// Takes the PTX that the program's own files hold. Else it compiles the kernel's source: CUDA as
/// `tune` finds it, and OpenCL C with Clang. After a while it compiles no more.
PtxFinder ptx_finder_for(const TracedRun &run);

} // namespace spillway
