// What libspillway-build-watch.so, inside a build, and Spillway agree on.
#pragma once

namespace spillway {

/// Names a folder, which gets a file for each call of a GPU compiler. That has the working
/// directory, NVCC_PREPEND_FLAGS, NVCC_APPEND_FLAGS, the compiler and its arguments, each followed
/// by a zero byte.
constexpr const char *build_watch_variable = "SPILLWAY_WATCH_BUILD";

} // namespace spillway
