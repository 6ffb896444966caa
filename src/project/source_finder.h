#pragma once

#include "project/embedding.h"
#include "project/project.h"
#include "support/error.h"
#include "toolchain/build.h"
#include "toolchain/compile_database.h"

#include <deque>

namespace spillway {

/// A unit with its unedited build.
struct Baseline {
  Unit unit;
  Build build;
  double build_seconds = 0;
  Embedding embedding; ///< for OpenCL, and for CUDA in a string
  /// With separate compilation: the unit's own cubin, then those that `build` is linked with.
  Strings objects;

  /// Whether it has, byte for byte, the code that `module` has for the kernel.
  bool rebuilds(const Kernel &recorded, std::string_view module) const;
  /// Leaves the compiler only the string, if the kernel is in one.
  BuildOptions masked(BuildOptions options) const;
  /// The unit, made to include what the program puts before the file's text. `scratch` holds that.
  Unit with_text_before(const TempDir &scratch) const;
};

/// With all that `tune` can edit.
Program program_of(const Baseline &baseline, const std::optional<Target> &target);

/// No file of the project defines the kernel, so it is likely a library's.
class SourceNotFound : public InputError {
  using InputError::InputError;
};

/// Finds the source and the options that a recorded kernel was built from.
class SourceFinder {
public:
  /// `source` is the user's `--source`, or empty.
  SourceFinder(fs::path source, CompilerOptions options);

  /// A rebuild whose code for the kernel is, byte for byte, that of the recorded `module`.
  /// Throws InputError with what was tried and what to pass.
  const Baseline &find(const std::string &symbol, std::string_view module);
  /// Of a baseline that `find` gave; read once.
  const Program &program_for(const Baseline &baseline);
  const Project &project() const { return project_; }

private:
  struct Attempt {
    Baseline baseline;
    std::string compile_error;
  };

  std::vector<fs::path> likely_sources(const std::string &identifier, std::string_view module);
  std::vector<Unit> units_for(const fs::path &source) const;
  std::vector<Baseline> homes_for(const std::string &identifier, std::string_view module);
  std::optional<std::string> object_defining(const std::string &symbol, const Baseline &user) const;
  void link(Baseline &baseline) const;
  const Attempt &attempt(const Baseline &home);

  fs::path source_;
  CompilerOptions options_;
  Project project_;
  std::vector<Unit> database_;
  std::deque<Attempt> attempts_;
  std::map<const Baseline *, Program> programs_;
};

} // namespace spillway
