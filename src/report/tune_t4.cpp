// The results schema of the auto-tuning community's T4 format, version 1.0.0.
#include "report/json_values.h"
#include "runner/runner.h"

namespace spillway {
namespace {

/// A parameter is a kind of move at a place.
std::string parameter_of(const Step &step) {
  const Span &place = step.place();
  return place.file.empty()
             ? std::string(step.move->kind)
             : fmt::format("{} at {}:{}", step.move->kind, display_path(place.file), place.line);
}

const char *invalidity_of(const Evaluation &tried) {
  const Verdict &verdict = tried.verdict;
  if (verdict.outcome != Outcome::failed)
    return verdict.outcome == Outcome::measured ? "correct" : "correctness";
  return tried.code.empty() ? "compile" : verdict.reason == hang_message ? "timeout" : "runtime";
}

Json result_json(const TunedKernel &kernel, const Evaluation &tried, Json configuration) {
  std::map<std::string, Strings> chosen;
  for (const Step &step : tried.schedule) chosen[parameter_of(step)].push_back(step.description);
  configuration["kernel"] = kernel.name;
  for (const auto &[parameter, values] : chosen) configuration[parameter] = join(values, ", ");
  const bool right = tried.verdict.outcome == Outcome::measured;
  const double milliseconds = tried.verdict.overall.candidate_us / 1000;
  Json measurements = Json::array();
  if (right) {
    measurements.push_back({{"name", "time"}, {"value", milliseconds}, {"unit", "ms"}});
    measurements.push_back({{"name", "speedup"}, {"value", tried.verdict.speedup()}, {"unit", ""}});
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
    for (const Evaluation &tried : kernel.tried)
      for (const Step &step : tried.schedule) unchanged[parameter_of(step)] = "none";
  Json results = Json::array();
  for (const TunedKernel &kernel : result.kernels) {
    if (!kernel.skipped.empty()) continue;
    results.push_back(result_json(
        kernel, {.verdict = {.overall = {kernel.timing.baseline_us, kernel.timing.baseline_us}}},
        unchanged));
    for (const Evaluation &tried : kernel.tried)
      results.push_back(result_json(kernel, tried, unchanged));
  }
  const Json all{{"schema_version", "1.0.0"},
                 {"metadata", {{"timeunit", "milliseconds"}, {"device", result.device}}},
                 {"results", results}};
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace spillway
