#include "verify/verify.h"
#include "commands/commands.h"

namespace spillway {

void run_verify(VerifyArguments arguments) {
  VerifyOptions &options = arguments.options;
  if (options.program.empty())
    throw InputError("name the program after --, as in: spillway verify faster.patch -- ./program");
  for (fs::path &output : options.outputs) output = fs::weakly_canonical(fs::absolute(output));
  std::vector<fs::path> inputs{arguments.patch, options.program[0]};
  append(inputs, options.outputs);
  require_safe_output(arguments.output.file, inputs);
  const Verification verification = verify(
      arguments.patch.empty() ? change_from_git() : change_from_patch(arguments.patch), options);
  arguments.output.report(verification);
  if (!verification.passes()) throw Unmet{};
}

} // namespace spillway
