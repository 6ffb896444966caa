#include "runner/record_program.h"

#include "recording/libraries.h"
#include "recording/nvrtc_log.h"
#include "recording/recorder_failure.h"
#include "runner/runner.h"
#include "support/error.h"
#include "support/naming_file.h"
#include "toolchain/tools.h"

#include <csignal>

namespace spillway {
namespace {

/// Each process that used a GPU leaves a .rec file.
std::multimap<int64_t, fs::path> recordings_by_gpu_time(const fs::path &folder,
                                                        const std::string &program,
                                                        const Exit &exit,
                                                        const std::string &no_cuda) {
  std::multimap<int64_t, fs::path> found;
  bool unfinished = false;
  for (const fs::path &file : fs::directory_iterator(folder)) {
    if (file.extension() != ".rec") continue;
    try {
      const RecordingFile recorded(file);
      if (!recorded.recording().kernels.empty())
        found.emplace(recorded.recording().kernel_ns(), file);
    } catch (const InputError &) {
      unfinished = true;
    }
  }
  if (!found.empty()) return found;
  if (unfinished)
    throw InputError("{} {} before its recording was complete; it must end through exit() or by "
                     "returning from main",
                     program, exit.describe());
  refuse_idle_program(program, exit, no_cuda);
}

InjectionEnvironment opencl_injection() {
  const std::string own_layer = installed_part("libspillway-opencl-layer.so");
  const auto layers = environment("OPENCL_LAYERS");
  return {{{"OPENCL_LAYERS", layers ? own_layer + ":" + *layers : own_layer}}};
}

void add_cuda_injection(InjectionEnvironment &all) {
  all.variables[recorder_cupti_variable] = find_cupti().require();
  all.variables["CUDA_INJECTION64_PATH"] = installed_part("libspillway-recorder.so");
}

void log_nvrtc(Command &command, const fs::path &folder) {
  // LD_AUDIT is a list with colons, and the installation may have one in its path.
  const fs::path library = installed_part("libspillway-nvrtc-log.so");
  if (library.string().find(':') != std::string::npos) return;
  const auto others = environment("LD_AUDIT");
  command.environment["LD_AUDIT"] = library.string() + (others ? ":" + *others : "");
  command.environment[nvrtc_log_variable] = folder;
  command.environment["CUPY_CACHE_IN_MEMORY"] = "1"; // or it would compile nothing
}

} // namespace

void require_program(const std::string &program) {
  if (find_on_path(program)) return;
  if (fs::is_regular_file(program))
    throw InputError("cannot run {}: {}", program,
                     program.find('/') == std::string::npos ? "write it as ./" + program
                                                            : "it is not executable");
  throw InputError("cannot run {}: no such program", program);
}

void refuse_idle_program(const std::string &program, const Exit &exit, const std::string &no_cuda) {
  throw InputError(
      "{} {} and launched no CUDA kernel, nor an OpenCL one through a loader that takes layers{}",
      program, exit.describe(), no_cuda.empty() ? "" : ". " + no_cuda);
}

InjectionEnvironment injection_environment() {
  InjectionEnvironment all = opencl_injection();
  try {
    choose_device(Api::cuda, "");
    add_cuda_injection(all);
  } catch (const MissingTool &error) {
    if (std::ranges::count(list_devices().devices, Api::opencl, &DeviceInfo::api) == 0) throw;
    all.no_cuda = error.what();
  }
  return all;
}

InjectionEnvironment unchecked_injection_environment() {
  InjectionEnvironment all = opencl_injection();
  try {
    add_cuda_injection(all);
  } catch (const MissingTool &error) {
    all.no_cuda = error.what();
  }
  return all;
}

Strings record_program(const RecordRequest &request) {
  const std::string &program = request.command.at(0);
  require_program(program);
  const std::string failed =
      fmt::format("cannot record {}", request.name.empty() ? program : "to " + request.name);
  const TempDir folder(fs::absolute(request.output).parent_path());
  naming_file(failed, [&] { reserve_recorder_failure(folder.path()); });
  const auto [variables, no_cuda] = injection_environment(); // fails before the program runs
  Command command{.arguments = request.command, .environment = variables};
  command.environment[recorder_folder_variable] = folder.path();
  command.environment[recorder_kernel_variable] = request.kernel_pattern;
  if (request.own_names) KernelChoice::leave_own_names(folder.path(), *request.own_names);
  if (no_cuda.empty()) log_nvrtc(command, folder.path());
  const Exit exit = run_in_foreground(command, request.program_output);

  if (const std::string failure = recorder_failure(folder.path()); !failure.empty())
    throw InputError("{}: {}", failed, failure);
  if (exit.signal == SIGXFSZ)
    throw InputError("{}: {} passed the limit on a file's size (ulimit -f)", failed, program);
  const auto recordings = recordings_by_gpu_time(folder.path(), program, exit, no_cuda);
  fs::rename(recordings.rbegin()->second, request.output);
  Strings notes;
  if (!exit.ok()) notes.push_back(fmt::format("{} {}", program, exit.describe()));
  if (recordings.size() > 1)
    notes.push_back(fmt::format("{} processes used the GPU; the recording is of the busiest",
                                recordings.size()));
  return notes;
}

} // namespace spillway
