#include "machine/symbol.h"
#include "report/json_values.h"
#include "report/verify_report.h"

namespace spillway {
namespace {

template <typename T> Json value_or_null(const std::optional<T> &value) {
  return value ? Json(*value) : Json();
}

Json mismatch_json(const Mismatch &mismatch) {
  const auto lines = [](const std::vector<Location> &places) {
    return list_of(places, [](const Location &place) { return placed(place); });
  };
  return {{"buffer", value_or_null(mismatch.buffer)},
          {"buffer_bytes", mismatch.buffer_bytes},
          {"allocated_at", lines(mismatch.allocated_at)},
          {"copied_at", lines(mismatch.copied_at)},
          {"output", text_or_null(mismatch.output)},
          {"element", value_or_null(mismatch.element)},
          {"line", value_or_null(mismatch.line)},
          {"original", text_or_null(mismatch.original)},
          {"patched", text_or_null(mismatch.patched)},
          {"differing", mismatch.differing},
          {"compared", mismatch.compared},
          {"largest_error", mismatch.largest_error}};
}

Json input_json(const InputResult &input) {
  return {{"arguments", input.arguments},
          {"variation", input.variation != DataVariation::none
                            ? Json(DataVariation::names.at(input.variation))
                            : Json()},
          {"tool", text_or_null(input.tool)},
          {"outcome", InputResult::outcome_names.at(input.outcome)},
          {"reason", text_or_null(input.reason)},
          {"largest_error", input.largest_error},
          {"mismatch", input.mismatch ? mismatch_json(*input.mismatch) : Json()}};
}

void add_speedups(Json &all, const std::optional<Speeds> &speeds) {
  for (const auto &[name, member] : {std::pair{"device", &Speeds::device},
                                     {"kernel", &Speeds::kernels},
                                     {"run", &Speeds::run},
                                     {"wall", &Speeds::wall}}) {
    const Speedup one = speeds.value_or(Speeds{}).*member;
    all[fmt::format("{}_speedup", name)] = speeds ? Json(one.value) : Json();
    all[fmt::format("{}_speedup_interval", name)] = speeds ? Json{one.lowest, one.highest} : Json();
    all[fmt::format("{}_us", name)] =
        speeds ? Json{{"original", one.original_us}, {"patched", one.patched_us}} : Json();
  }
  all["timed_pairs"] = speeds ? speeds->pairs : 0;
}

} // namespace

Json verification_json(const Verification &verification) {
  constexpr std::array confinements{"mounts", "landlock", "none"};
  Json all{{"verdict", Verification::verdict_names.at(verification.verdict)},
           {"reason", verification.reason},
           {"results", verification.results_match()
                           ? Json(verification.is_bitwise() ? "bitwise" : "tolerance")
                           : Json()}};
  add_speedups(all, verification.speeds);
  const auto file_json = [](const auto &file) {
    return Json{{"file", display_path(file.first)}, {"evidence", file.second}};
  };
  const auto kernel_json = [&](const VerifiedKernel &kernel) {
    return Json{
        {"name", kernel.name},
        {"symbol", kernel.symbol},
        {"target", verification.device},
        {"launches", {{"original", kernel.launches[0]}, {"patched", kernel.launches[1]}}},
        {"us", {{"original", kernel.microseconds[0]}, {"patched", kernel.microseconds[1]}}}};
  };
  all.update(
      {{"runs", list_of(verification.inputs, input_json)},
       {"seed", verification.seed},
       {"build", text_or_null(verification.build)},
       {"patched_files", list_of(verification.evidence, file_json)},
       {"confinement", confinements.at(static_cast<size_t>(verification.confinement))},
       {"cached", {{"build", verification.cached_build}, {"runs", verification.cached_runs}}},
       {"notes", verification.notes},
       {"kernels", list_of(verification.kernels, kernel_json)}});
  return all;
}

std::string to_json_text(const Verification &verification) {
  return document(Json::array(), verification_json(verification));
}

} // namespace spillway
