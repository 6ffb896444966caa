// Builds and runs the original and the patched program, each in a scratch copy of the user's
// folders.
#pragma once

#include "support/error.h"
#include "verify/recipe.h"
#include "verify/sandbox.h"
#include "verify/trace.h"
#include "verify/tree_cache.h"

namespace spillway {

enum class Side : uint8_t { original, patched };

/// The patch is at fault, and not the original or its build.
class PatchDoesNotBuild : public InputError {
  using InputError::InputError;
};

struct RunRequest {
  Strings arguments; ///< after the program's name
  Orders orders;
  /// Runs the program in the observer's place.
  Strings tool;
  double timeout_seconds = std::numeric_limits<double>::infinity();
  /// Which of several alike runs of the original this is, if the cache may keep it.
  std::optional<int> number;
  FileTexts replaced; ///< for this run
};

struct Run {
  Exit exit; ///< with the last lines that it printed
  double seconds = 0;
  bool is_timed = false;
  std::string printed; ///< its standard output
  RunTrace trace;
  std::vector<std::optional<MappedFile>> outputs; ///< beside the options' own
  std::set<fs::path> read;
  std::map<fs::path, std::string> written; ///< in the copy, each with a hash
  std::shared_ptr<const TempDir> folder;
};

class Workspace {
public:
  Workspace(const VerifyOptions &options, const Change &change, Confinement confinement);

  /// Throws InputError if either does not build.
  void build();
  /// Leaves the copy as that build does, and gives the variables that lead a program to it.
  std::map<std::string, std::string> build_patched_alone();
  /// Runs the first build that calls a GPU compiler, and gives those calls as they were logged.
  Strings watch_build();
  /// Each starts from the files as its build left them.
  Run run(Side side, const RunRequest &request);
  /// Makes at once runs that `run` is about to be asked for, since a short one is mostly its
  /// driver's start. They share the copy, so the program must write no file there.
  void run_ahead(Side side, const std::vector<RunRequest> &requests);

  Confinement confinement() const { return confinement_; }
  const BuildRecipe &recipe() const { return recipes_.at(chosen_); }
  const Made &built(Side side) const { return sides_.at(static_cast<size_t>(side)).built; }
  const FileTree &tree(Side side) const { return sides_.at(static_cast<size_t>(side)).tree; }
  /// The user's path of what a program saw there.
  fs::path users_path(const fs::path &seen) const { return copy_.users(seen); }
  std::string in_users_paths(const std::string &text) const;
  /// Outside a mount namespace, the user's paths in a word become those of the copy.
  std::string relocated(std::string text) const;
  bool holds(const fs::path &users) const { return copy_.holds(users); }
  /// A file that a tool may write during a run, and that the run's `folder` then has.
  fs::path run_file(std::string_view name) const { return scratch_ / "run" / name; }

  bool fixes_seeds = false; ///< later runs get the same random seeds
  bool build_was_cached = false;
  int cached_runs = 0;

private:
  struct State {
    FileTree tree;
    Made built;
    std::string key;
  };

  State &state(Side side) { return sides_.at(static_cast<size_t>(side)); }
  FileTree sources_of(Side side, const BuildRecipe &recipe) const;
  std::string build_key(const BuildRecipe &recipe, const FileTree &sources) const;
  /// What went wrong, if anything.
  std::optional<std::string> try_build(Side side, const BuildRecipe &recipe, FileTree sources);
  void build_original();
  bool build_patched_from_objects();
  void add_preload(SandboxJob &job, const char *library) const;
  void keep_extension_builds(Side side);
  std::map<std::string, std::string> relocated_environment(const fs::path &directory) const;
  SandboxJob job_for(Side side, Strings arguments, const fs::path &directory,
                     const std::string &name = "run") const;
  SandboxJob job_for(Side side, const RunRequest &request, const std::string &name) const;
  std::string key_of(Side side, const RunRequest &request) const;
  std::set<fs::path> files_read(const fs::path &folder) const;
  void run_anew(Side side, const RunRequest &request, const fs::path &folder);

  const VerifyOptions &options_;
  const Change &change_;
  Confinement confinement_;
  std::vector<BuildRecipe> recipes_;
  size_t chosen_ = 0;
  std::vector<fs::path> roots_;
  TempDir scratch_;
  ScratchCopy copy_;
  FileTree users_;
  std::array<State, 2> sides_;
  std::map<std::string, std::string> injection_;
  std::map<std::string, std::shared_ptr<TempDir>> ahead_; ///< by the key of the request
  int kept_extensions_ = 0;
};

} // namespace spillway
