#pragma once

#include "recording/recording.h"
#include "support/process.h"

#include <map>

namespace spillway {

/// The environment through which the recorder, inside the program, gets its orders.
constexpr const char *recorder_folder_variable = "SPILLWAY_RECORD_FOLDER";
constexpr const char *recorder_cupti_variable = "SPILLWAY_RECORD_CUPTI";
constexpr const char *recorder_kernel_variable = "SPILLWAY_RECORD_KERNEL";

/// What has the drivers load Spillway's libraries into a program.
struct InjectionEnvironment {
  std::map<std::string, std::string> variables;
  std::string no_cuda; ///< why CUDA is not followed, if it is not
};

/// Throws MissingTool if there is no device of either kind.
InjectionEnvironment injection_environment();
/// The same without looking for devices, which takes as long as a short program.
InjectionEnvironment unchecked_injection_environment();

/// Throws InputError if it cannot be started.
void require_program(const std::string &program);
/// For a program that left nothing to go by.
[[noreturn]] void refuse_idle_program(const std::string &program, const Exit &exit,
                                      const std::string &no_cuda);

struct RecordRequest {
  Strings command;
  fs::path output;
  std::string name;           ///< of the file that the user asked for, if any
  std::string kernel_pattern; ///< others are timed, and their memory is not kept
  /// The names in the user's sources. A package's kernel that has another keeps no memory either.
  std::optional<Strings> own_names;
  int program_output = 2; ///< the descriptor that takes the program's standard output
};

/// Runs the program once with the recorder injected. Returns what the user should know of the run.
/// `output` is replaced only by a complete recording.
Strings record_program(const RecordRequest &request);

} // namespace spillway
