// A source that the program compiles when it runs has been read, whichever parts of it are used.
#pragma once

#include "support/text.h"
#include "verify/change.h"

#include <set>

namespace spillway {

/// The kernels that hold all of the change, if none of them is `launched` or called. Else nothing.
Strings idle_kernels_changed(const Change::Texts &texts, const std::set<std::string> &launched);

/// The patched text with an `#error` before each changed line, if all of them stand in an `#if`. A
/// program that still runs with it compiles none of them.
std::optional<std::string> with_changes_made_errors(const Change::Texts &texts);

} // namespace spillway
