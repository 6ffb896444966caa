#include "commands/commands.h"
#include "replay/record_program.h"
#include "search/store.h"
#include "support/error.h"
#include "support/progress.h"

namespace spillway {
namespace {

TuneResult tune_program(const TuneArguments &arguments) {
  const TempDir scratch;
  announce(fmt::format("recording {}", arguments.program.front()));
  // All kernels are kept, even with --kernel: an edit reaches every instantiation of a template.
  for (const std::string &note :
       record_program({.command = arguments.program, .output = scratch / "recording"}))
    announce("note: " + note);
  return tune_recording(scratch / "recording", arguments.options);
}

void require_sound(const TuneArguments &arguments) {
  if (arguments.input.empty() == arguments.program.empty())
    throw InputError(
        "tune takes one of a recording, a launch file, or -- and a program with its arguments");
  std::vector<fs::path> taken{arguments.input,
                              arguments.program.empty() ? "" : arguments.program.front()};
  for (const std::string &output : {arguments.options.store.string(), arguments.patch_file,
                                    arguments.t4_file, arguments.output.file}) {
    require_safe_output(output, taken);
    taken.emplace_back(output);
  }
  for (const fs::path &file : {arguments.options.source, fs::path(arguments.input)})
    if (!file.empty() && !fs::is_regular_file(file))
      throw InputError("{}: no such file", file.string());
  const Store checked(arguments.options.store); // before the program runs, not after
}

TuneResult tune_input(const TuneArguments &arguments) {
  const std::string &input = arguments.input;
  if (input.empty()) return tune_program(arguments);
  if (looks_like_recording(input)) return tune_recording(input, arguments.options);
  if (extension_of(input) == ".toml") return tune_launch_file(input, arguments.options);
  throw InputError("{} is neither a recording nor a launch file (.toml). A program goes after --, "
                   "and a kernel's "
                   "source needs a launch file that says how to run it",
                   input);
}

void deliver(TuneReport &report, const TuneArguments &arguments) {
  const TuneResult &result = report.result;
  if (!arguments.t4_file.empty()) write_file(arguments.t4_file, to_t4_text(result));
  if (!arguments.verify_with.empty() && !result.edits.empty())
    report.check = check_patched_copy(arguments.verify_with, result.originals, result.edits,
                                      result.patch.folder);
  // An empty patch is written too, so that an older one is not taken for this run's.
  if (!arguments.patch_file.empty())
    write_file(arguments.patch_file, report.is_rejected() ? "" : result.patch.text);
  if (!arguments.apply || report.is_rejected()) return;
  write_edits(result.originals, result.edits);
  report.applied = true;
}

} // namespace

void run_tune(const TuneArguments &arguments) {
  require_sound(arguments);
  if (arguments.slurm.wanted) return tune_on_slurm(arguments);
  TuneReport report{.result = tune_input(arguments), .patch_file = arguments.patch_file};
  try {
    deliver(report, arguments);
  } catch (const std::runtime_error &) {
    arguments.output.report(report); // the search is not lost
    throw;
  }
  arguments.output.report(report);
  if (report.is_rejected()) throw Unmet{};
}

} // namespace spillway
