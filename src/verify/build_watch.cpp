#include "verify/build_watch.h"

#include "support/progress.h"
#include "verify/workspace.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

/// A call as build_watch_protocol.h has it.
std::vector<CompileCommand> commands_of(const std::string &call, const Workspace &workspace) try {
  Strings fields;
  for (const llvm::StringRef field : llvm::split(llvm::StringRef(call).drop_back(), '\0'))
    fields.push_back(workspace.in_users_paths(field.str()));
  if (fields.size() < 5) return {};
  Strings arguments{fields[3]};
  const bool is_nvcc = arguments[0].ends_with("nvcc");
  if (is_nvcc) append(arguments, split_arguments(fields[1]));
  arguments.insert(arguments.end(), fields.begin() + 4, fields.end());
  if (is_nvcc) append(arguments, split_arguments(fields[2]));
  std::vector<CompileCommand> commands = commands_in(arguments, fields[0]);
  for (CompileCommand &command : commands) command.unit.flags.has_those_of_environment = true;
  return commands;
} catch (const InputError &) {
  return {}; // it names an options file that the build has removed again
}

} // namespace

std::vector<CompileCommand> watch_build(const VerifyOptions &options) try {
  const Confinement confinement = available_confinement();
  if (options.program.empty() || (confinement == Confinement::none && !options.unconfined))
    return {};
  const Change none{.folder = fs::current_path()};
  Workspace workspace(options, none, confinement);
  std::vector<CompileCommand> commands;
  for (const std::string &call : workspace.watch_build())
    append(commands, commands_of(call, workspace));
  return commands;
} catch (const InputError &error) {
  announce(fmt::format("note: its build cannot be watched: {}", error.what()));
  return {};
}

} // namespace spillway
