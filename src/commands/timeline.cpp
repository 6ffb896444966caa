#include "commands/commands.h"
#include "commands/input_files.h"
#include "support/naming_file.h"
#include "support/output_file.h"

#include <unistd.h>

namespace spillway {
namespace {

void export_trace(const RunTimeline &timeline, const std::string &file) {
  const TempDir staging = naming_file(file, [&] { return TempDir(staging_folder_for(file)); });
  std::ofstream out(staging / "trace");
  write_trace_events(timeline, out);
  if (!out.flush()) throw InputError("cannot write {}: {}", file, std::strerror(errno));
  move_to_output(staging / "trace", file);
}

} // namespace

void run_timeline(const TimelineArguments &arguments) {
  if (arguments.program.empty())
    throw InputError("name the program after --, as in: spillway timeline -- ./program");
  for (const std::string &file : {arguments.output.file, arguments.trace_file}) claim_output(file);
  protect_program(arguments.program);
  const RunTimeline timeline = trace_program(arguments.program, STDERR_FILENO);
  arguments.output.report(timeline);
  if (!arguments.trace_file.empty()) export_trace(timeline, arguments.trace_file);
}

} // namespace spillway
