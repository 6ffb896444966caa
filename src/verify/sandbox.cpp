#include "verify/sandbox.h"

#include "support/clock.h"
#include "support/error.h"
#include "support/process_watch.h"
#include "verify/file_hooks.h"

#include <nlohmann/json.hpp>

#include <csignal>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace spillway {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SandboxJob, confinement, writable, folder, input, outputs,
                                   arguments, directory, environment)

namespace {

constexpr int not_found_status = 127;

[[noreturn]] void become_command(const SandboxJob &job) {
  const auto redirect = [](const fs::path &file, int flags, int descriptor) {
    dup2(open(file.c_str(), flags | O_CLOEXEC, 0600), descriptor);
  };
  redirect(job.input, O_RDONLY, STDIN_FILENO);
  redirect(job.folder / "stdout", O_WRONLY | O_CREAT, STDOUT_FILENO);
  redirect(job.folder / "stderr", O_WRONLY | O_CREAT, STDERR_FILENO);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  for (const auto &[name, value] : job.environment) setenv(name.c_str(), value.c_str(), 1);
  try {
    fs::current_path(job.directory);
    become(job.arguments);
  } catch (const std::exception &) {
    fmt::print(stderr, "cannot run {}: {}\n", job.arguments[0], std::strerror(errno));
  }
  _exit(not_found_status);
}

std::optional<fs::file_time_type> last_written(const fs::path &file) {
  std::error_code missing;
  const auto time = fs::last_write_time(file, missing);
  return missing ? std::nullopt : std::optional(time);
}

/// Prints the wait status and the seconds.
void run_and_report(const SandboxJob &job) {
  std::vector<std::optional<fs::file_time_type>> before;
  std::ranges::transform(job.outputs, std::back_inserter(before), last_written);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const Stopwatch watch;
  const pid_t child = fork();
  if (child == 0) become_command(job);
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0)
    throw Error("cannot start a process: {}", std::strerror(errno));
  const double seconds = watch.seconds();
  if (waitpid(-1, nullptr, WNOHANG) >= 0) // it left processes behind
    for (const int member : family_of(getpid()))
      if (member != getpid()) kill(member, SIGKILL);
  // An older file of that name is no result of this run.
  for (size_t i = 0; i < job.outputs.size(); ++i) {
    const fs::path kept = job.folder / fmt::format("output-{}", i);
    const fs::path diverted = fs::path(job.environment.at(diverted_folder_variable)) /
                              replaced(job.outputs[i], "/", {&diverted_slash, 1});
    if (last_written(diverted))
      fs::copy_file(diverted, kept);
    else if (fs::is_regular_file(job.outputs[i]) && last_written(job.outputs[i]) != before[i])
      fs::copy_file(job.outputs[i], kept);
  }
  fmt::print("{}\n", nlohmann::json::array({status, seconds}).dump());
}

Exit run_helper(const SandboxJob &job, double timeout_seconds) {
  const std::vector<uint8_t> bytes = nlohmann::json::to_cbor(job); // paths need not be UTF-8
  write_file(job.folder / "job", {reinterpret_cast<const char *>(bytes.data()), bytes.size()});
  return run({.arguments = {installed_part("spillway-sandbox"), job.folder / "job"},
              .timeout_seconds = timeout_seconds});
}

/// Whether a command can write where it should, and leaves no mark where it should not.
bool works(Confinement confinement) {
  const TempDir scratch;
  const fs::path inside = scratch / "inside";
  fs::create_directory(inside);
  const Exit exit = run_helper({.confinement = confinement,
                                .writable = {{inside, inside}},
                                .folder = inside,
                                .arguments = {"touch", inside / "mark", scratch / "mark"},
                                .directory = inside},
                               60);
  return exit.ok() && fs::exists(inside / "mark") && !fs::exists(scratch / "mark");
}

} // namespace

Confinement available_confinement(Confinement wanted) {
  const std::string best = lower_case(environment("SPILLWAY_CONFINEMENT").value_or("mounts"));
  if (best != "mounts" && best != "landlock" && best != "none")
    throw InputError("SPILLWAY_CONFINEMENT takes mounts, landlock or none, and not '{}'", best);
  if (best == "mounts" && wanted == Confinement::mounts && works(Confinement::mounts))
    return Confinement::mounts;
  return best != "none" && works(Confinement::landlock) ? Confinement::landlock : Confinement::none;
}

SandboxExit run_in_sandbox(const SandboxJob &job, double timeout_seconds) {
  const Exit helper = run_helper(job, timeout_seconds);
  if (helper.timed_out) return {{.timed_out = true}, timeout_seconds};
  if (!helper.ok())
    throw InputError("{} cannot be run in a sandbox: {}", job.arguments[0],
                     helper.output.empty() ? helper.describe() : trim(helper.output));
  const auto reply = nlohmann::json::parse(lines_of(helper.output).back());
  return {exit_from(reply.at(0)), reply.at(1)};
}

int serve_sandbox(const fs::path &job_file) try {
  const SandboxJob job = nlohmann::json::from_cbor(read_file(job_file));
  if (job.confinement == Confinement::mounts) confine_by_mounts(job);
  if (job.confinement == Confinement::landlock) confine_by_landlock(job);
  run_and_report(job);
  return 0;
} catch (const std::exception &error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}

} // namespace spillway
