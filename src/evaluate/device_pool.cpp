#include "evaluate/device_pool.h"

#include "support/error.h"
#include "support/hash.h"
#include "support/parallel.h"
#include "support/progress.h"

namespace spillway {
namespace {

constexpr int leaders_recalled = 8;

Setting setting_of(const Job &job, const BuiltCandidate &baseline, double tolerance, bool is_cold) {
  Strings parts{baseline.fingerprint(job), fmt::format("{}", tolerance)};
  for (const Sample &sample : job.samples) {
    const RecordingFile file(sample.recording);
    parts.push_back(
        file.digest(file.recording().kernels.at(sample.kernel).samples.at(sample.index)));
  }
  if (is_cold) parts.emplace_back("cold");
  std::set<std::string> texts; // for OpenCL, a fingerprint covers one file and no header
  if (job.device.api == Api::opencl)
    for (const auto &[name, text] : job.evidence.texts()) texts.insert(hash_of(text));
  parts.insert(parts.end(), texts.begin(), texts.end());
  return {hash_of(join(parts, " ")), fmt::format("{} ({})", job.device.name, job.device.driver)};
}

} // namespace

DevicePool::DevicePool(const Job &job, const BuiltCandidate &baseline, double tolerance,
                       Store &store)
    : job_(job), store_(store) {
  std::vector<std::optional<Tester>> started(1 + job.twins.size());
  parallel_for(started.size(), [&](size_t i) {
    try {
      started[i].emplace(job, i == 0 ? job.device : job.twins[i - 1], baseline, tolerance);
    } catch (const Error &error) {
      if (i == 0) throw;
      announce(
          fmt::format("note: device {} is left out: {}", job.twins[i - 1].index, error.what()));
    }
  });
  for (std::optional<Tester> &tester : started)
    if (tester) testers_.push_back(std::move(*tester));
  runs_.resize(testers_.size());
  setting_ = setting_of(job, baseline, tolerance, own_tester().is_cold());
}

Verdict DevicePool::assess_on(size_t device, const Evaluation &evaluation, Effort effort) {
  Measurement measurement{
      .kernel = job_.evidence.source.identifier, .code = evaluation.code, .effort = effort};
  if (auto known = effort == Effort::final ? std::nullopt
                                           : store_.find(setting_, measurement.code, effort)) {
    std::erase_if(known->timings,
                  [&](const auto &timing) { return timing.first >= job_.samples.size(); });
    known->overall = combine_timings(job_, known->timings); // the samples' weights are this run's
    return *known;
  }
  for (const Step &step : evaluation.schedule) measurement.moves.push_back(key_of(step));
  measurement.verdict = testers_[device].assess(*evaluation.built, evaluation.schedule, effort);
  ++runs_[device];
  store_.add(setting_, measurement);
  return measurement.verdict;
}

void DevicePool::assess(const std::vector<Evaluation *> &evaluations, Effort effort) {
  parallel_for(std::min(testers_.size(), evaluations.size()), [&](size_t device) {
    for (size_t i = device; i < evaluations.size(); i += testers_.size())
      evaluations[i]->verdict = assess_on(device, *evaluations[i], effort);
  });
}

std::vector<Schedule> DevicePool::known_leaders(const std::vector<Schedule> &proposals) const {
  std::map<std::string, const Step *> steps;
  for (const Schedule &proposal : proposals)
    for (const Step &step : proposal) steps.emplace(key_of(step), &step);
  std::vector<Schedule> schedules;
  for (const Strings &keys : store_.best_moves(setting_, leaders_recalled)) {
    Schedule &schedule = schedules.emplace_back();
    for (const std::string &key : keys)
      if (steps.contains(key)) schedule.push_back(*steps.at(key));
  }
  return schedules;
}

} // namespace spillway
