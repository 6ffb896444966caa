// ROCm's device libraries are the same for every chip, but for one file that holds its number. So
// a release that predates a chip can serve it, with the file of an older one.
#pragma once

#include "support/files.h"

namespace spillway {

/// The chip itself, unless the libraries that are installed lack it and have one that stands in.
std::string library_chip_for(const std::string &chip);

/// Clang insists on the chip's own file, so it is shown `folder`, which is filled with links.
void link_stand_in_libraries(const std::string &chip, const fs::path &folder);

} // namespace spillway
