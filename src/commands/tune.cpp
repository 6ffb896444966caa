#include "commands/commands.h"
#include "commands/input_files.h"
#include "evaluate/store.h"
#include "runner/record_program.h"
#include "support/escapes.h"
#include "support/interrupt.h"
#include "support/progress.h"
#include "verify/build_watch.h"

namespace spillway {
namespace {

/// The runs that `--also` names. One that cannot be recorded is left to `verify`, which says why.
std::vector<fs::path> record_other_runs(const TuneArguments &arguments, const TempDir &scratch) {
  std::vector<fs::path> recordings;
  if (arguments.launches.program.empty()) return recordings;
  for (Strings command : arguments.verify.also) try {
      command.insert(command.begin(), arguments.launches.program.front());
      announce("recording " + join(command, " "));
      const fs::path file = scratch / fmt::format("also{}", recordings.size());
      record_program({.command = command, .output = file});
      recordings.push_back(file);
    } catch (const InputError &error) {
      announce(fmt::format("note: {}", error.what()));
    }
  return recordings;
}

TuneResult tune_input(const TuneArguments &arguments) {
  const Launches &launches = arguments.launches;
  if (launches.is_launch_file()) return tune_launch_file(launches.input, arguments.options);
  const TempDir scratch;
  TuneOptions options = arguments.options;
  const fs::path recording =
      launches.recording(scratch, options.source, options.compiler, options.kernel_pattern);
  options.watcher = {[&] { return watch_build(arguments.verify); },
                     !arguments.verify.build.empty()};
  if (!launches.program.empty())
    options.record_whole = [&](const std::string &symbol, const fs::path &output) {
      record_program({.command = launches.program, .output = output, .kernel_pattern = symbol});
    };
  options.other_runs = record_other_runs(arguments, scratch);
  return tune_recording(recording, options);
}

/// After an interrupt the patch stands on the replays alone, and is shown and saved but not
/// applied.
void check(TuneReport &report, const TuneArguments &arguments) try {
  TuneResult &result = report.result;
  if (result.signal != 0) throw Interrupted{result.signal};
  VerifyOptions verify = arguments.verify;
  verify.tolerance = arguments.options.tolerance;
  verify.compiler = arguments.options.compiler;
  report.program = check_whole_program(result, verify);
  if (!arguments.verify_with.empty() && !result.edits.empty())
    report.check = check_patched_copy(arguments.verify_with, result.originals, result.edits,
                                      result.patch.folder);
} catch (const Interrupted &interrupted) {
  report.result.signal = interrupted.signal;
  if (!report.program.verification) report.program.reason = "the run was interrupted";
}

void deliver(TuneReport &report, const TuneArguments &arguments) {
  const TuneResult &result = report.result;
  if (!arguments.t4_file.empty()) write_claimed(arguments.t4_file, printable(to_t4_text(result)));
  // An empty patch is written too, so that an older one is not taken for this run's.
  if (!arguments.patch_file.empty())
    write_claimed(arguments.patch_file, report.is_rejected() ? "" : result.patch.text);
  if (!arguments.apply || report.is_rejected() || result.signal != 0) return;
  write_edits(result.originals, result.edits);
  report.applied = true;
}

} // namespace

void run_tune(const TuneArguments &arguments) {
  arguments.launches.require_sound(
      "tune", arguments.options.source, arguments.options.compiler,
      {arguments.options.store, arguments.patch_file, arguments.t4_file, arguments.output.file});
  protect(arguments.verify);
  protect_program(split_arguments(arguments.verify_with));
  // A bad store is refused before the program runs. An empty file would become a store, and may
  // yet turn out to be a header.
  if (const fs::path &store = arguments.options.store;
      !fs::is_regular_file(store) || !fs::is_empty(store))
    const Store checked(store);
  if (arguments.slurm.wanted) return tune_on_slurm(arguments);
  TuneReport report{.result = tune_input(arguments), .patch_file = arguments.patch_file};
  std::optional<InterruptHold> hold; // an interrupt must not cost the report
  try {
    check(report, arguments);
    hold.emplace();
    deliver(report, arguments);
  } catch (const std::runtime_error &) {
    arguments.output.report(report); // the search is not lost
    throw;
  }
  arguments.output.report(report);
  if (report.result.signal != 0) throw Interrupted{report.result.signal};
  if (report.is_rejected()) throw Unmet{};
}

} // namespace spillway
