#pragma once

#include "report/text_layout.h"
#include "support/unified_diff.h"

namespace spillway {

/// The patch, and what to do with it. `file` is where it was written, if anywhere.
std::string patch_text(const Patch &patch, const fs::path &file, bool applied, const Style &style);

} // namespace spillway
