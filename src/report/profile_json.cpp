#include "machine/symbol.h"
#include "report/floor_report.h"
#include "report/json_values.h"

namespace spillway {
namespace {

Json tally_json(const Tally &tally, int wave_size) {
  Json mix;
  for (size_t i = 0; i < work_names.size(); ++i) mix[work_names.at(i)] = tally.mix.at(i);
  return {{"executions", tally.executions},
          {"instructions", tally.instructions()},
          {"estimated_machine_instructions", tally.slots},
          {"lane_utilization", tally.lane_utilization(wave_size)},
          {"divergent_branches", tally.divergent},
          {"machine_divergent_branches",
           tally.machine_divergent ? Json(*tally.machine_divergent) : Json()},
          {"bank_conflict_ways", tally.conflict_ways().value_or(1)},
          {"bank_turns", tally.turns},
          {"bank_conflicts", tally.turns - tally.fewest_turns},
          {"sectors_per_request", tally.sectors_per_request().value_or(0)},
          {"global_requests", tally.requests},
          {"sectors", tally.sectors},
          {"mix", mix}};
}

Json measured_json(const Profile &profile) {
  const Measured &measured = *profile.measured;
  const auto rate = [&](double amount, double ceiling) {
    return Json{{"achieved", 1e6 * amount / measured.microseconds}, {"ceiling", 1e6 * ceiling}};
  };
  const DeviceCeilings &most = measured.ceilings;
  return {{"time_us", measured.microseconds},
          {"instructions_per_cycle", profile.total.slots / measured.cycles()},
          {"bytes_per_second", rate(profile.bytes_moved(), most.bytes_per_us)},
          {"float_flops", rate(profile.total.flops, most.flops_per_us)},
          {"double_flops", rate(profile.total.double_flops, most.double_flops_per_us)},
          {"region", measured.region ? Json{{"share", measured.region->share},
                                            {"overhead", measured.region->overhead}}
                                     : Json()}};
}

Json profile_json(const Profile &profile) {
  Json all{{"name", profile.name},
           {"symbol", profile.symbol},
           {"target", profile.target.name},
           {"skipped", text_or_null(profile.skipped)}};
  if (!profile.skipped.empty()) return all;
  const int wave = profile.rules.wave_size;
  const auto row = [&](const auto &one) { return placed(one.place, tally_json(one.tally, wave)); };
  const Diagnosis &verdict = profile.diagnosis;
  all.update({{"simulated", !profile.measured},
              {"launch", profile.launch > 0 ? Json(profile.launch) : Json()},
              {"grid", profile.geometry.grid},
              {"block", profile.geometry.block},
              {"wave_size", wave},
              {"measured", profile.measured ? measured_json(profile) : Json()},
              {"floor", profile.measured ? floor_json(profile.floor(), profile.time_in_program_us())
                                         : Json()},
              {"verdict",
               {{"limit", limit_names.at(verdict.limit)},
                {"text", verdict.text},
                {"lines", list_of(verdict.lines, [](const Location &at) { return placed(at); })}}},
              {"total", tally_json(profile.total, wave)},
              {"lines", list_of(profile.lines, row)},
              {"without_line", tally_json(profile.without_line, wave)},
              {"loops", list_of(profile.loops, row)},
              {"findings", list_of(profile.findings, finding_json)},
              {"notes", profile.notes}});
  return all;
}

} // namespace

std::string to_json_text(const ProfileResult &result) {
  return document(list_of(result.kernels, profile_json), {{"device", text_or_null(result.device)}});
}

} // namespace spillway
