#include "commands/commands.h"
#include "replay/record_program.h"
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

TuneResult tune_input(const TuneArguments &arguments) {
  const std::string &input = arguments.input;
  if (input.empty() == arguments.program.empty())
    throw InputError(
        "tune takes one of a recording, a launch file, or -- and a program with its arguments");
  const fs::path &source = arguments.options.source;
  if (!source.empty() && !fs::is_regular_file(source))
    throw InputError("{}: no such file", source.string());
  if (input.empty()) return tune_program(arguments);
  if (!fs::is_regular_file(input)) throw InputError("{}: no such file", input);
  if (looks_like_recording(input)) return tune_recording(input, arguments.options);
  if (extension_of(input) == ".toml") return tune_launch_file(input, arguments.options);
  throw InputError("{} is neither a recording nor a launch file (.toml). A program goes after --, "
                   "and a kernel's "
                   "source needs a launch file that says how to run it",
                   input);
}

} // namespace

void run_tune(const TuneArguments &arguments) {
  const fs::path program = arguments.program.empty() ? "" : arguments.program.front();
  require_safe_output(arguments.output.file, {arguments.input, program, arguments.patch_file});
  require_safe_output(arguments.patch_file, {arguments.input, program});
  TuneReport report{.result = tune_input(arguments), .patch_file = arguments.patch_file};
  // An empty patch is written too, so that an older one is not taken for this run's.
  if (!arguments.patch_file.empty()) write_file(arguments.patch_file, report.result.patch.text);
  try {
    if (arguments.apply) write_edits(report.result.originals, report.result.edits);
    report.applied = arguments.apply;
  } catch (const Error &) {
    arguments.output.report(report); // the search is not lost
    throw;
  }
  arguments.output.report(report);
}

} // namespace spillway
