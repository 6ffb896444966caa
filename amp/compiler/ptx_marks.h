// What a back end tells the driver, in comments of its PTX.
#pragma once

namespace spillway::amp {

/// See wide_accesses.cpp.
constexpr const char *aligned_elements_mark = "// Assumes that elements are aligned.";

} // namespace spillway::amp
