#include "verify/sanitizer.h"

namespace spillway {
namespace {

/// It slows a kernel a hundred times, and a program's first launches mostly show its faults.
constexpr double least_seconds = 10;
constexpr double times_a_plain_run = 3;
constexpr int launches_for_races = 16;
constexpr size_t most_racechecks = 4;
constexpr const char *log_name = "sanitizer.log";

} // namespace

std::string first_sanitizer_error(std::string_view log) {
  std::string error;
  for (std::string_view line : lines_of(log)) {
    const auto said = match("^=+ (.*)$", line);
    const bool continues = !said.empty() && !match("^ +(at|by|and) ", said[1]).empty();
    if (!error.empty() && !continues) break;
    if (!error.empty())
      error += fmt::format(" {}", trim(said[1]));
    else if (!said.empty() &&
             !match("^(Invalid |Error: |Malloc/Free |Barrier error|Fatal)", said[1]).empty())
      error = said[1];
  }
  return error;
}

RunRequest sanitizer_request(const Workspace &workspace, const InputCheck &check,
                             const fs::path &sanitizer, const std::string &tool,
                             const Strings &kernels) {
  RunRequest request = check.request();
  request.tool = {sanitizer,       "--tool", tool,         "--report-api-errors",       "no",
                  "--print-limit", "8",      "--log-file", workspace.run_file(log_name)};
  for (const std::string &name : std::set(kernels.begin(), kernels.end()))
    append(request.tool, {"--kernel-name", "kns=" + name});
  request.timeout_seconds = least_seconds + (times_a_plain_run * check.original().seconds);
  return request;
}

std::vector<RunRequest> racecheck_requests(const Workspace &workspace, const InputCheck &check,
                                           const fs::path &sanitizer, const Strings &kernels) {
  const auto request_for = [&](const Strings &names) {
    return sanitizer_request(workspace, check, sanitizer, "racecheck", names);
  };
  Strings rare;
  Strings frequent;
  for (const std::string &name : std::set(kernels.begin(), kernels.end())) {
    int64_t launches = 0;
    size_t symbols = 0;
    for (const auto &[symbol, time] : check.patched().trace.kernels)
      if (symbol.find(name) != symbol.npos) {
        launches += time.launches;
        ++symbols;
      }
    // The first launches of a name with several kernels may all be of one.
    (symbols == 1 && launches > launches_for_races ? frequent : rare).push_back(name);
  }
  if (frequent.empty() || frequent.size() > most_racechecks) return {request_for(kernels)};
  std::vector<RunRequest> requests;
  if (!rare.empty()) requests.push_back(request_for(rare));
  for (const std::string &name : frequent)
    append(requests.emplace_back(request_for({name})).tool,
           {"--launch-count", std::to_string(launches_for_races)});
  return requests;
}

InputResult sanitize(Workspace &workspace, RunRequest request) {
  const std::string tool = request.tool.at(2);
  const auto error_in = [](const Run &run) {
    const fs::path log = *run.folder / log_name;
    return fs::exists(log) ? first_sanitizer_error(read_file(log)) : "";
  };
  InputResult result{.arguments = request.arguments, .tool = tool, .outcome = InputResult::clean};
  const Run patched = workspace.run(Side::patched, request);
  const std::string error = error_in(patched);
  if (error.empty() && patched.exit.timed_out)
    return result.ends(
        InputResult::left_out,
        fmt::format("it found no error in {:.0f} s, and was stopped", patched.seconds));
  if (error.empty())
    return patched.exit.ok() ? result
                             : result.ends(InputResult::left_out,
                                           "under it the program " + patched.exit.describe());
  request.timeout_seconds *= 2;
  const Run original = workspace.run(Side::original, request);
  if (!error_in(original).empty())
    return result.ends(InputResult::left_out,
                       "it reports on the original too: " + error_in(original));
  return result.ends(InputResult::wrong, "compute-sanitizer reports: " + error);
}

} // namespace spillway
