// The results schema of the auto-tuning community's T4 format, version 1.0.0.
#include "replay/runner.h"
#include "report/json_values.h"

namespace spillway {
namespace {

/// A parameter is a kind of move at a place.
std::string parameter_of(const Move &move) {
  return move.place ? fmt::format("{} at {}:{}", move.kind, display_path(move.place->file),
                                  move.place->line)
                    : move.kind;
}

const char *invalidity_of(const CandidateResult &tried) {
  if (tried.outcome != CandidateResult::failed)
    return tried.outcome == CandidateResult::measured ? "correct" : "correctness";
  return !tried.built ? "compile" : tried.reason == hang_message ? "timeout" : "runtime";
}

Json result_json(const TunedKernel &kernel, const CandidateResult &tried, Json configuration) {
  std::map<std::string, Strings> chosen;
  for (const Move &move : tried.moves) chosen[parameter_of(move)].push_back(move.description);
  configuration["kernel"] = kernel.name;
  for (const auto &[parameter, values] : chosen) configuration[parameter] = join(values, ", ");
  const bool right = tried.outcome == CandidateResult::measured;
  const double milliseconds = tried.microseconds / 1000;
  Json measurements = Json::array();
  if (right) {
    measurements.push_back({{"name", "time"}, {"value", milliseconds}, {"unit", "ms"}});
    measurements.push_back({{"name", "speedup"}, {"value", tried.speedup}, {"unit", ""}});
  }
  return {{"configuration", std::move(configuration)},
          {"objectives", Json::array({"time"})},
          {"times", {{"runtimes", right ? Json::array({milliseconds}) : Json::array()}}},
          {"invalidity", invalidity_of(tried)},
          {"correctness", right ? 1 : 0},
          {"measurements", std::move(measurements)}};
}

} // namespace

std::string to_t4_text(const TuneResult &result) {
  Json unchanged{{"kernel", ""}};
  for (const TunedKernel &kernel : result.kernels)
    for (const CandidateResult &tried : kernel.tried)
      for (const Move &move : tried.moves) unchanged[parameter_of(move)] = "none";
  Json results = Json::array();
  for (const TunedKernel &kernel : result.kernels) {
    if (!kernel.skipped.empty()) continue;
    results.push_back(result_json(kernel, {.microseconds = kernel.timing.baseline_us}, unchanged));
    for (const CandidateResult &tried : kernel.tried)
      results.push_back(result_json(kernel, tried, unchanged));
  }
  const Json all{{"schema_version", "1.0.0"},
                 {"metadata", {{"timeunit", "milliseconds"}, {"device", result.device}}},
                 {"results", results}};
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace spillway
