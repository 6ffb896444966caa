#include "commands/commands.h"
#include "commands/input_files.h"
#include "evaluate/store.h"
#include "runner/record_program.h"
#include "support/escapes.h"
#include "support/interrupt.h"
#include "support/progress.h"
#include "tune/starting_patch.h"
#include "verify/build_watch.h"
#include "verify/verify.h"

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

VerifyOptions verify_options(const TuneArguments &arguments) {
  VerifyOptions verify = arguments.verify;
  verify.tolerance = arguments.options.tolerance;
  verify.compiler = arguments.options.compiler;
  return verify;
}

TuneResult tune_on_top_of(const Change &start, TuneArguments arguments) {
  TuneOptions &options = arguments.options;
  options.store = options.store.empty() ? "" : fs::absolute(options.store);
  TuneResult result;
  {
    const PatchedCopy copy(start, verify_options(arguments));
    options.source = copy.inside(options.source);
    options.compiler.database = copy.inside(options.compiler.database);
    arguments.verify.build = copy.inside(arguments.verify.build);
    for (Strings *words :
         {&arguments.launches.program, &arguments.verify.program, &options.compiler.arguments})
      for (std::string &word : *words) word = copy.inside(word);
    for (Strings &words : arguments.verify.also)
      for (std::string &word : words) word = copy.inside(word);
    result = tune_input(arguments);
    leave_copy(result, copy);
  }
  result.start = start;
  result.write_patch();
  return result;
}

/// A patch that is not right is no ground to search on, and the program is not run with it
/// unconfined.
TuneReport search(const TuneArguments &arguments) {
  if (arguments.from.empty()) return {tune_input(arguments), arguments.patch_file};
  const Change start = change_from_patch(arguments.from);
  for (const auto &[file, texts] : start.files) require_not_output(file);
  announce("verifying " + arguments.from);
  TuneReport report{.patch_file = arguments.patch_file,
                    .from = verify(start, verify_options(arguments))};
  if (!report.starts_badly()) report.result = tune_on_top_of(start, arguments);
  return report;
}

/// After an interrupt the patch stands on the replays alone, and is shown and saved but not
/// applied.
void check(TuneReport &report, const TuneArguments &arguments) try {
  TuneResult &result = report.result;
  if (result.signal != 0) throw Interrupted{result.signal};
  report.program = check_whole_program(result, verify_options(arguments), report.from);
  if (!arguments.verify_with.empty() && !result.patch.text.empty())
    report.check = check_patched_copy(arguments.verify_with, result.change());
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
  apply_change(result.change());
  report.applied = true;
}

} // namespace

void run_tune(const TuneArguments &arguments) {
  arguments.launches.require_sound(
      "tune", arguments.options.source, arguments.options.compiler,
      {arguments.options.store, arguments.patch_file, arguments.t4_file, arguments.output.file});
  if (!arguments.from.empty() && (arguments.launches.program.empty() || arguments.slurm.wanted))
    throw InputError("--from builds and records the patched program itself, so it takes -- and a "
                     "program, with no recording, launch file or --slurm");
  require_not_output(arguments.from);
  protect(arguments.verify);
  protect_program(split_arguments(arguments.verify_with));
  // A bad store is refused before the program runs. An empty file would become a store, and may
  // yet turn out to be a header.
  if (const fs::path &store = arguments.options.store;
      !fs::is_regular_file(store) || !fs::is_empty(store))
    const Store checked(store);
  if (arguments.slurm.wanted) return tune_on_slurm(arguments);
  TuneReport report = search(arguments);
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
