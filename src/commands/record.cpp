#include "commands/commands.h"
#include "machine/symbol.h"
#include "replay/record_program.h"
#include "support/error.h"

#include <unistd.h>

namespace spillway {

void run_record(const RecordArguments &arguments) {
  if (arguments.program.empty())
    throw InputError("name the program after --, as in: spillway record -o run.rec -- ./program");
  require_safe_output(arguments.recording, {arguments.program.front()});
  // The program keeps its standard output, unless that must carry JSON alone.
  const Strings notes = record_program(
      {.command = arguments.program,
       .output = arguments.recording,
       .kernel_pattern = arguments.kernel_pattern,
       .program_output = arguments.output.format == "json" ? STDERR_FILENO : STDOUT_FILENO});
  const RecordingFile file(arguments.recording);
  require_kernel_match(arguments.kernel_pattern, file.recording().symbols());
  arguments.output.report(summarize_recording(file, notes));
}

} // namespace spillway
