#include "search/panel.h"

#include "support/error.h"
#include "support/hash.h"
#include "support/parallel.h"
#include "support/progress.h"

namespace spillway {
namespace {

constexpr int leaders_recalled = 8;

Setting setting_of(const Job &job, const Candidate &baseline, double tolerance) {
  const RecordingFile file(job.recording);
  Strings parts{baseline.fingerprint(job), fmt::format("{}", tolerance)};
  for (const Sample &sample : job.samples)
    parts.push_back(
        file.digest(file.recording().kernels.at(sample.kernel).samples.at(sample.index)));
  std::set<std::string> texts; // for OpenCL, a fingerprint covers one file and no header
  if (job.device.api == Api::opencl)
    for (const auto &[name, text] : job.subject.texts) texts.insert(hash_of(text));
  parts.insert(parts.end(), texts.begin(), texts.end());
  return {hash_of(join(parts, " ")), fmt::format("{} ({})", job.device.name, job.device.driver)};
}

} // namespace

Panel::Panel(const Job &job, const Candidate &baseline, double tolerance, Store &store)
    : job_(job), store_(store), setting_(setting_of(job, baseline, tolerance)) {
  std::vector<std::optional<Judge>> started(1 + job.twins.size());
  parallel_for(started.size(), [&](size_t i) {
    try {
      started[i].emplace(job, i == 0 ? job.device : job.twins[i - 1], baseline, tolerance);
    } catch (const Error &error) {
      if (i == 0) throw;
      announce(
          fmt::format("note: device {} is left out: {}", job.twins[i - 1].index, error.what()));
    }
  });
  for (std::optional<Judge> &judge : started)
    if (judge) judges_.push_back(std::move(*judge));
  runs_.resize(judges_.size());
}

Verdict Panel::assess_on(size_t device, const Trail &trail, Effort effort) {
  Measurement measurement{.kernel = job_.subject.source.identifier,
                          .code = trail.candidate.fingerprint(job_),
                          .effort = effort};
  if (auto known = effort == Effort::final ? std::nullopt
                                           : store_.find(setting_, measurement.code, effort)) {
    std::erase_if(known->timings,
                  [&](const auto &timing) { return timing.first >= job_.samples.size(); });
    known->overall = combine_timings(job_, known->timings); // the samples' weights are this run's
    return *known;
  }
  for (const Move &move : trail.plan) measurement.moves.push_back(key_of({move}));
  measurement.verdict = judges_[device].assess(trail.candidate, effort);
  ++runs_[device];
  store_.add(setting_, measurement);
  return measurement.verdict;
}

Verdict Panel::assess(const Trail &trail, Effort effort) { return assess_on(0, trail, effort); }

void Panel::assess_quickly(const std::vector<Trail *> &trails) {
  std::atomic<size_t> next = judges_.size();
  parallel_for(judges_.size(), [&](size_t device) {
    for (size_t i = device; i < trails.size(); i = next++)
      trails[i]->verdict = assess_on(device, *trails[i], Effort::quick);
  });
}

std::vector<Plan> Panel::known_leaders(const std::vector<Plan> &proposals) const {
  std::map<std::string, const Move *> moves;
  for (const Plan &proposal : proposals)
    for (const Move &move : proposal) moves.emplace(key_of({move}), &move);
  std::vector<Plan> plans;
  for (const Strings &keys : store_.best_moves(setting_, leaders_recalled)) {
    Plan &plan = plans.emplace_back();
    for (const std::string &key : keys)
      if (moves.contains(key)) plan.push_back(*moves.at(key));
  }
  return plans;
}

} // namespace spillway
