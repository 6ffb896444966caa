#pragma once

namespace spillway {

/// Names the file to which libspillway-file-log.so adds the path of each file that is read, each
/// followed by a zero byte.
constexpr const char *file_log_variable = "SPILLWAY_FILE_LOG";

} // namespace spillway
