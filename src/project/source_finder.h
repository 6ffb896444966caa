#pragma once

#include "project/baseline.h"
#include "project/known_builds.h"
#include "project/project.h"
#include "recording/recording.h"
#include "support/error.h"
#include "toolchain/compile_database.h"

#include <deque>
#include <mutex>

namespace spillway {

/// No file of the project defines the kernel, so it is likely a library's.
class SourceNotFound : public InputError {
  using InputError::InputError;
};

/// Runs the project's build, where that does no harm, to see how it calls the compiler.
struct BuildWatcher {
  std::function<std::vector<CompileCommand>()> watch;
  bool comes_before_guesses = false;
};

/// Finds the source and the options that a recorded kernel was built from. `find` and `program_for`
/// are safe to call from many threads.
class SourceFinder {
public:
  /// `source` is the user's `--source`, or empty.
  SourceFinder(fs::path source, CompilerOptions options, BuildWatcher watcher = {});

  /// A rebuild whose code for the kernel is, byte for byte, that of the recorded `module`.
  /// Throws InputError with what was tried and what to pass.
  const Baseline &find(const std::string &symbol, std::string_view module,
                       const fs::path &origin = {}, const Strings &nvrtc_programs = {});
  const Baseline &find(const RecordingFile &file, const RecordedKernel &kernel);
  /// Of a baseline that `find` gave; read once.
  const Program &program_for(const Baseline &baseline);
  const Project &project() const { return project_; }

private:
  /// Where the options come from, in the order in which they are tried.
  enum class Lead { nvrtc, build_records, first_guess, watched_build, guesses };

  struct Wanted {
    const std::string &symbol;
    std::string identifier;
    std::string_view bytes;
    Binary module;
    const Strings &nvrtc_programs;
  };
  struct Home {
    Baseline baseline;
    std::string options_from;
  };
  struct Attempt {
    explicit Attempt(Home wanted) : home(std::move(wanted)) {}

    Home home;
    std::once_flag built, parsed;
    std::string compile_error;
    Program program;
  };

  void take_in_builds();
  std::vector<fs::path> likely_sources(const Wanted &wanted);
  std::vector<Home> known_homes(const Wanted &wanted);
  std::vector<Home> guessed_homes(const Wanted &wanted);
  std::vector<Home> nvrtc_homes(const Wanted &wanted);
  std::vector<Home> homes_by(Lead lead, const Wanted &wanted);
  std::optional<std::string> object_defining(const std::string &symbol, const Baseline &user);
  void link(Baseline &baseline);
  const Attempt &attempt(const Home &home);
  [[noreturn]] void give_up(const Wanted &wanted, const std::vector<const Attempt *> &tried) const;

  fs::path source_;
  CompilerOptions options_;
  BuildWatcher watcher_;
  std::recursive_mutex mutex_; ///< for all below
  Project project_;
  KnownBuilds builds_;
  std::map<std::pair<std::string, std::string>, std::vector<Baseline>> nvrtc_homes_;
  std::deque<Attempt> attempts_;
};

} // namespace spillway
