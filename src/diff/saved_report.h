// Reads back what `explain --format json` wrote, as far as `diff` needs it.
#pragma once

#include "checks/explain_report.h"

namespace spillway {

/// As against a source, a binary, a folder or a compilation database.
bool is_saved_report(const fs::path &file);

/// Throws InputError.
ExplainReport read_saved_report(const fs::path &file);

} // namespace spillway
