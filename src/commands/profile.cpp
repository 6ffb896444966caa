#include "commands/commands.h"

namespace spillway {

void run_profile(const ProfileArguments &arguments) {
  const Launches &launches = arguments.launches;
  launches.require_sound("profile", arguments.options.source, arguments.options.compiler,
                         {arguments.output.file});
  const TempDir scratch;
  arguments.output.report(
      launches.is_launch_file()
          ? profile_launch_file(launches.input, arguments.options)
          : profile_recording(launches.recording(scratch, arguments.options.source,
                                                 arguments.options.compiler,
                                                 arguments.options.kernel_pattern),
                              arguments.options));
}

} // namespace spillway
