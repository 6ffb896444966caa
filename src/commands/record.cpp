#include "commands/commands.h"
#include "commands/input_files.h"
#include "machine/symbol.h"
#include "runner/record_program.h"
#include "support/error.h"
#include "support/naming_file.h"
#include "support/output_file.h"

#include <unistd.h>

namespace spillway {

void run_record(const RecordArguments &arguments) {
  if (arguments.program.empty())
    throw InputError("name the program after --, as in: spillway record -o run.rec -- ./program");
  claim_output(arguments.recording);
  protect_program(arguments.program);
  OutputOptions output = arguments.output;
  const bool takes_stdout = Destination(arguments.recording).descriptor == STDOUT_FILENO;
  if (takes_stdout) output.file = "/dev/stderr";
  const TempDir staging = naming_file(
      arguments.recording, [&] { return TempDir(staging_folder_for(arguments.recording)); });
  // The program keeps its standard output, unless that must carry JSON or the recording alone.
  const Strings notes = record_program(
      {.command = arguments.program,
       .output = staging / "recording",
       .name = arguments.recording,
       .kernel_pattern = arguments.kernel_pattern,
       .program_output = output.format == "json" || takes_stdout ? STDERR_FILENO : STDOUT_FILENO});
  const RecordingFile file(staging / "recording");
  require_kernel_match(arguments.kernel_pattern, file.recording().symbols());
  RecordSummary summary = summarize_recording(file, notes);
  summary.file = arguments.recording;
  move_to_output(file.path(), arguments.recording);
  output.report(summary);
}

} // namespace spillway
