#include "report/json_values.h"

namespace spillway {
namespace {

Json figures_json(const FitFigures &figures) {
  Json all = resources_json(figures.resources);
  all.update({{"waves", figures.waves},
              {"instructions", figures.instructions},
              {"estimated_work", figures.work > 0 ? Json(figures.work) : Json()}});
  if (figures.simd_width > 0) all["simd_width"] = figures.simd_width;
  return all;
}

Json fitting_json(const Fitting &fitting) {
  const auto number = [](const std::optional<int> &value) { return value ? Json(*value) : Json(); };
  const Budget &budget = fitting.budget;
  return {{"budget",
           {{"registers", number(budget.registers)},
            {"scalar_registers", number(budget.scalar_registers)},
            {"waves", number(budget.waves)},
            {"no_spills", budget.no_spills},
            {"simd_width", number(fitting.simd_width)}}},
          {"met", fitting.after.holds},
          {"costly", fitting.is_costly()},
          {"route", route_names.at(fitting.route)},
          {"moves", moves_json(fitting.moves)},
          {"vendor_cap", figures_json(fitting.vendor_cap)},
          {"patched", figures_json(fitting.patched)},
          {"after", figures_json(fitting.after)},
          {"in_the_way", fitting.in_the_way ? snapshot_json(*fitting.in_the_way) : Json()},
          {"compiles", fitting.compiles},
          {"notes", fitting.notes}};
}

} // namespace

std::string to_json_text(const FitReport &report) {
  const auto kernel_json = [&](const FittedKernel &one) {
    Json kernel{{"name", one.kernel.name},
                {"symbol", one.kernel.symbol},
                {"target", one.target.name},
                {"block", one.launch.block},
                {"before", figures_json(one.before)}};
    kernel.update(fitting_json(one.fitting));
    if (report.is_sweep) kernel["sweep"] = list_of(one.sweep, fitting_json);
    return kernel;
  };
  const Patch &patch = report.result.patch;
  return document(list_of(report.result.kernels, kernel_json),
                  {{"patch", patch.text}, {"patch_folder", patch.folder.string()}});
}

} // namespace spillway
