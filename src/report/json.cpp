#include "report/floor_report.h"
#include "report/json_values.h"

namespace spillway {
namespace {

const char *class_name(MoveClass move_class) {
  constexpr std::array names{"exact", "reordered", "lossy", "assumed", "advice"};
  return names.at(static_cast<size_t>(move_class));
}

Json tried_json(const Evaluation &tried) {
  constexpr std::array outcomes{"measured", "failed", "wrong"};
  const Verdict &verdict = tried.verdict;
  return {{"moves", list_of(tried.schedule, [](const Step &step) { return step.description; })},
          {"outcome", outcomes.at(static_cast<size_t>(verdict.outcome))},
          {"speedup", verdict.outcome == Outcome::measured ? Json(verdict.speedup()) : Json()},
          {"reason", text_or_null(verdict.reason)}};
}

Json refused_json(const RefusedMove &refused) {
  return {{"move", refused.move->name}, {"reason", refused.reason}};
}

Json advice_json(const Advice &advice) {
  return {{"moves", moves_json(advice.moves)},
          {"class", class_name(advice.move_class)},
          {"speedup", advice.speedup},
          {"error", advice.error},
          {"conditions", advice.conditions}};
}

Json tuned_json(const TuneResult &result, const TunedKernel &kernel) {
  const CandidateCounts &counts = kernel.candidates;
  const char *verified =
      kernel.comparison.verdict == Comparison::identical ? "bitwise" : "tolerance";
  return {{"name", kernel.name},
          {"symbol", kernel.symbol},
          {"target", kernel.target},
          {"share", kernel.share},
          {"skipped", text_or_null(kernel.skipped)},
          {"baseline_us", kernel.timing.baseline_us},
          {"best_us", kernel.timing.candidate_us},
          {"speedup", kernel.timing.speedup()},
          {"speedup_interval", {kernel.timing.lowest_speedup, kernel.timing.highest_speedup}},
          {"general_speedup", kernel.general_speedup},
          {"moves", moves_json(kernel.moves)},
          {"unpatched", kernel.unpatched ? tried_json(*kernel.unpatched) : Json()},
          {"refused", list_of(kernel.refused, refused_json)},
          {"verified", kernel.moves.empty() ? Json() : Json(verified)},
          {"withdrawn", text_or_null(kernel.withdrawn)},
          {"verified_on", kernel.checks},
          {"largest_error", kernel.comparison.error},
          {"baseline_spread", kernel.spread},
          {"floor", kernel.floor ? floor_json(*kernel.floor, result.time_left_us(kernel)) : Json()},
          {"before", kernel.before ? resources_json(*kernel.before) : Json()},
          {"after", kernel.after ? resources_json(*kernel.after) : Json()},
          {"candidates",
           {{"measured", counts.measured},
            {"reused", counts.reused},
            {"failed", counts.failed},
            {"wrong", counts.wrong}}},
          {"advice", list_of(kernel.advice, advice_json)},
          {"notes", kernel.notes},
          {"tried", list_of(kernel.tried, tried_json)}};
}

Json user_check_json(const UserCheck &check) {
  constexpr std::array outcomes{"passed", "failed", "fails_without_patch"};
  return {{"command", check.command},
          {"outcome", outcomes.at(check.outcome)},
          {"failure", text_or_null(check.failure)}};
}

Json recorded_json(const RecordSummary::Row &kernel) {
  return {{"name", kernel.name},
          {"symbol", kernel.symbol},
          {"target", kernel.target},
          {"launches", kernel.launches},
          {"gpu_us", kernel.gpu_us},
          {"share", kernel.share},
          {"recorded_launches", kernel.samples},
          {"skipped", text_or_null(kernel.refusal)}};
}

Json part_json(const Checkup::Part &part) {
  return {{"name", part.tool.name},
          {"path", part.tool.path ? Json(part.tool.path->string()) : Json()},
          {"version", text_or_null(part.version)},
          {"purpose", part.tool.purpose},
          {"remedy", part.tool.remedy}};
}

Json device_json(const DeviceInfo &device) {
  return {{"api", device.api == Api::cuda ? "cuda" : "opencl"},
          {"name", device.name},
          {"target", text_or_null(device.target)},
          {"gpu", device.is_gpu},
          {"memory_bytes", device.memory_bytes}};
}

} // namespace

std::string json_text(const Json &all) {
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string document(Json kernels, const Json &more) {
  Json all{{"schema", json_schema}};
  all["kernels"] = std::move(kernels);
  all.update(more);
  return json_text(all);
}

Json moves_json(const Schedule &schedule) {
  return list_of(schedule, [](const Step &step) {
    const Span &place = step.place();
    return Json{{"kind", step.move->kind},
                {"class", class_name(step.move_class)},
                {"description", step.description},
                {"file", place.file.empty() ? Json() : Json(display_path(place.file))},
                {"line", place.line}};
  });
}

Json resources_json(const Resources &resources) {
  return {{"registers", resources.registers},
          {"scalar_registers", resources.scalar_registers},
          {"shared_bytes", resources.shared_bytes},
          {"stack_bytes", resources.stack_bytes},
          {"spill_bytes", resources.spill_bytes}};
}

std::string to_json_text(const RecordSummary &summary) {
  return document(list_of(summary.kernels, recorded_json), {{"device", summary.device},
                                                            {"kernel_us", summary.kernel_us},
                                                            {"copy_us", summary.copy_us},
                                                            {"copies", summary.copies},
                                                            {"notes", summary.notes}});
}

std::string to_json_text(const Checkup &checkup) {
  return document(Json::array(), {{"tools", list_of(checkup.parts, part_json)},
                                  {"devices", list_of(checkup.devices.devices, device_json)}});
}

std::string to_json_text(const TuneReport &report) {
  const TuneResult &result = report.result;
  return document(
      list_of(result.kernels,
              [&](const TunedKernel &kernel) { return tuned_json(result, kernel); }),
      {{"device", result.device},
       {"kernel_us", result.kernel_ns / 1e3},
       {"copy_us", result.copy_ns / 1e3},
       {"speedup", result.speedup()},
       {"seconds", result.seconds},
       {"interrupted", result.signal != 0},
       {"program",
        report.program.verification ? verification_json(*report.program.verification) : Json()},
       {"program_reason", text_or_null(report.program.reason)},
       {"from", report.from ? verification_json(*report.from) : Json()},
       {"user_check", report.check ? user_check_json(*report.check) : Json()},
       {"patch", report.is_rejected() ? "" : result.patch.text},
       {"patch_folder", result.patch.folder.string()}});
}

} // namespace spillway
