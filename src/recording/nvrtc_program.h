#pragma once

#include "support/files.h"
#include "support/text.h"

namespace spillway {

/// All that a program gave to NVRTC for one compile.
struct NvrtcProgram {
  fs::path library;
  fs::path directory;
  std::string source;
  std::vector<std::pair<std::string, std::string>> headers; ///< each name with its text
  Strings name_expressions;                                 ///< the templates to instantiate
  Strings options;

  /// From the fields of nvrtc_log.h. Throws InputError for others.
  static NvrtcProgram from(std::string_view bytes);
};

/// The latest few logs in `folder` whose source, headers or name expressions have this name. A
/// program that includes the kernel from a file may name it nowhere, so those follow.
Strings nvrtc_programs_naming(const std::string &identifier, const fs::path &folder);

} // namespace spillway
