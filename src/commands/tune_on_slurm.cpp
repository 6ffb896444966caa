// `tune --slurm`. Each step is a job that runs this same program, so the machine that submits them
// needs no GPU. The jobs meet in a folder under the current one, which all nodes must see.
#include "commands/commands.h"
#include "evaluate/store.h"
#include "support/error.h"
#include "support/interrupt.h"
#include "support/progress.h"

#include <llvm/ADT/ScopeExit.h>

#include <unistd.h>

namespace spillway {
namespace {

constexpr const char *meeting_place = ".spillway-slurm";

/// The user's words reach it as arguments, and are never part of its text.
constexpr const char *shard_script = R"(#!/bin/sh
folder=$1 shards=$2
shift 2
exec "$@" --shard "$SLURM_ARRAY_TASK_ID,$shards" --store "$folder/$SLURM_ARRAY_TASK_ID.sqlite"
)";

using Names = std::initializer_list<std::string_view>;
const Names own_options{"INPUT", "--slurm", "--shards", "--slurm-flags", "--store"};
const Names result_options{"--patch",       "--apply", "--format", "--color", "--output",    "--t4",
                           "--verify-with", "--build", "--also",   "--skip",  "--unconfined"};

fs::path made_meeting_place() {
  fs::create_directory(meeting_place);
  return meeting_place;
}

class Cluster {
public:
  explicit Cluster(const TuneArguments &arguments)
      : arguments_(arguments), store_(arguments.options.store) {}

  int tune() try {
    gather(); // what a run that was killed left behind
    const std::string input =
        arguments_.launches.program.empty() ? arguments_.launches.input : record();
    search(input);
    gather();
    const int status = confirm(input);
    gather();
    return status;
  } catch (const Interrupted &) {
    const InterruptHold hold;
    run({.arguments = {"scancel", "--name", job_name_, "--me"}});
    gather();
    throw;
  }

private:
  Strings submit(const char *program, const Strings &own) const {
    Strings words{program, "--quiet", "--ntasks=1"};
    append(words, arguments_.slurm.flags);
    append(words, {"--job-name", job_name_});
    append(words, own);
    return words;
  }

  Strings tune_command(const std::string &input, bool with_results) const {
    Strings words{self_, "tune", input};
    for (const Strings &option : arguments_.given)
      if (!contains(own_options, option[0]) &&
          (with_results || !contains(result_options, option[0])))
        append(words, option);
    return words;
  }

  fs::path seeded_store(const std::string &name) const {
    const fs::path file = folder_ / (name + ".sqlite");
    if (!arguments_.options.store.empty()) Store(file).merge(arguments_.options.store);
    return file;
  }

  void gather() {
    std::error_code gone; // another run may be ending
    for (fs::recursive_directory_iterator entry(meeting_place, gone), end; entry != end;
         entry.increment(gone))
      if (entry->path().extension() == ".sqlite") store_.merge(entry->path());
  }

  std::string record() const {
    const fs::path recording = folder_ / "run.rec";
    Strings words = submit("srun", {self_, "record", "-o", recording, "--"});
    append(words, arguments_.launches.program);
    if (const Exit exit = run_in_foreground({.arguments = words}, STDERR_FILENO); !exit.ok())
      throw InputError("the job that records {} {}", arguments_.launches.program[0],
                       exit.describe());
    return recording;
  }

  void search(const std::string &input) const {
    const int shards = arguments_.slurm.shards;
    for (int shard = 0; shard < shards; ++shard) seeded_store(std::to_string(shard));
    write_file(folder_ / "shard.sh", shard_script);
    // Slurm expands a `%` in the name of a log, so that name is relative.
    Strings words =
        submit("sbatch", {"--wait", fmt::format("--array=0-{}", shards - 1), "--output",
                          fs::path(meeting_place) / job_name_ / "%a.log", folder_ / "shard.sh",
                          folder_.path(), std::to_string(shards)});
    append(words, tune_command(input, false));
    announce(fmt::format("submitting {} to Slurm as {}", count_of(shards, "shard"), job_name_));
    const Exit exit = run({.arguments = words});
    if (exit.ok()) return;
    if (!trim(exit.output).empty())
      throw InputError("sbatch {}:\n{}", exit.describe(), trim(exit.output));
    announce("note: not every shard finished; what they measured is kept");
  }

  int confirm(const std::string &input) {
    const fs::path merged = seeded_store("merged");
    Store all(merged);
    for (int shard = 0; shard < arguments_.slurm.shards; ++shard)
      all.merge(folder_ / fmt::format("{}.sqlite", shard));
    Strings words = submit("srun", tune_command(input, true));
    append(words, {"--store", merged, "--"});
    append(words, arguments_.verify.program);
    announce("timing the finalists on one device");
    const Exit exit = run_in_foreground({.arguments = words}, STDOUT_FILENO);
    if (exit.signal != 0 || exit.status > 128)
      throw InputError("the job that times the finalists {}", exit.describe());
    return exit.status;
  }

  const TuneArguments &arguments_;
  Store store_;
  TempDir folder_{made_meeting_place()};
  std::string job_name_ = folder_.path().filename();
  std::string self_ = fs::read_symlink("/proc/self/exe");
};

} // namespace

void tune_on_slurm(const TuneArguments &arguments) {
  for (const char *program : {"sbatch", "srun"})
    if (!find_on_path(program))
      throw MissingTool("--slurm needs Slurm's {}, which is not on the PATH", program);
  const llvm::scope_exit tidy([] { rmdir(meeting_place); });
  if (const int status = Cluster(arguments).tune(); status != 0) throw Unmet{status};
}

} // namespace spillway
