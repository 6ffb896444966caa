// What libspillway-nvrtc-log.so, inside a program, and Spillway agree on.
#pragma once

namespace spillway {

/// Names a folder, which gets a file with this extension for each program that NVRTC compiles.
constexpr const char *nvrtc_log_variable = "SPILLWAY_NVRTC_LOG";
constexpr const char *nvrtc_log_extension = ".nvrtc";

/// Such a file is a series of fields: one of these letters, a text, and a zero byte. Recordings
/// hold them as they are.
enum class NvrtcField : char {
  library = 'L',
  directory = 'D',
  source = 'S',
  header_name = 'H',
  header_text = 'T',
  name_expression = 'E',
  option = 'O',
};

} // namespace spillway
