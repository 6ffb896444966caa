#include "commands/commands.h"
#include "search/launcher.h"
#include "support/error.h"
#include "support/progress.h"

namespace spillway {
namespace {

void require_success(const Exit &exit) {
  if (!exit.ok()) throw Unmet{exit.signal != 0 ? 128 + exit.signal : exit.status};
}

void pass_through(const Strings &command) {
  require_success(run_in_foreground({.arguments = command}, STDOUT_FILENO));
}

/// A build system must not take an older output for this build's.
[[noreturn]] void fail(const CompilerCommand &command, const std::string &reason) {
  if (fs::is_regular_file(command.output)) fs::remove(command.output);
  announce(trim(reason));
  throw Unmet{};
}

} // namespace

void run_cc(const CcArguments &arguments) {
  if (arguments.command.empty())
    throw InputError("cc takes -- and then a compiler with its arguments");
  if (const std::string program = fs::path(arguments.command[0]).filename();
      !arguments.options.budget.empty() && !match("^(ocloc|glslang|glslc|dxc)", program).empty())
    throw InputError("cc cannot keep a budget through {}: it works with nvcc, Clang and hipcc",
                     program);
  CompilerCommand command = read_compiler_command(arguments.command);
  if (arguments.options.budget.empty())
    std::erase_if(command.units, std::not_fn(may_have_budget_pragma));
  if (command.units.empty()) become(arguments.command);

  FitOptions options = arguments.options;
  options.pragmas_win = true;
  options.with_passes = false;
  BuildEdits found;
  try {
    found = edits_for_build(command, options);
  } catch (const CompileError &) {
    pass_through(arguments.command); // so that the error is in the compiler's own words
    if (fs::is_regular_file(command.output)) fs::remove(command.output);
    throw;
  }
  if (found.failure) fail(command, failures_text(*found.failure));

  if (found.edits.edited.empty()) {
    pass_through(arguments.command);
  } else {
    const Exit exit = run_with_edits(command, found.edits);
    if (!exit.output.empty()) announce(trim(exit.output));
    require_success(exit);
  }
  if (const Strings broken = broken_promises(found.promises, command.output); !broken.empty())
    fail(command, "spillway: error: " + join(broken, "\n"));
}

} // namespace spillway
