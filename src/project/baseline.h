#pragma once

#include "project/embedding.h"
#include "toolchain/build.h"

namespace spillway {

/// A unit with its unedited build.
struct Baseline {
  Unit unit;
  Build build;
  double build_seconds = 0;
  Embedding embedding; ///< for a source that the program compiles as it runs
  /// With separate compilation: the unit's own cubin, then those that `build` is linked with.
  Strings objects;
  /// Holds the texts that the program gave to NVRTC and that are no file's.
  std::shared_ptr<const TempDir> scratch;

  bool has_host_code() const { return !embedding.is_in_string() && !uses_nvrtc(unit); }
  /// Whether it has, byte for byte, the code that `module` has for the kernel.
  bool rebuilds(const Kernel &recorded, std::string_view module) const;
  /// Leaves the compiler only the string, if the kernel is in one, and what the program put after.
  BuildOptions masked(BuildOptions options) const;
  /// The unit, made to include what the program puts before the file's text. `folder` holds that.
  Unit with_text_before(const TempDir &folder) const;
  /// Whether a patch can change this place.
  bool can_edit(const Span &place, const FileTexts &texts) const;
};

constexpr std::string_view name_expression_option = "--name-expression=";

/// With all that `tune` can edit. Where the kernel is in a string, the rest of that file is blank.
Program program_of(const Baseline &baseline, const std::optional<Target> &target);

} // namespace spillway
