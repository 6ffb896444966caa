// What libspillway-file-hooks.so, inside a build or a program, and Spillway agree on.
#pragma once

namespace spillway {

/// Names a file that takes the path of each file that is read, each followed by a zero byte.
constexpr const char *file_log_variable = "SPILLWAY_FILE_LOG";
/// Names a folder that takes the files which the sandbox does not let a program write. Each is
/// named by its absolute path, with `diverted_slash` for each slash.
constexpr const char *diverted_folder_variable = "SPILLWAY_DIVERTED_FILES";
constexpr char diverted_slash = '%';

} // namespace spillway
