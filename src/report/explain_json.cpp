#include "analysis/slow_compile.h"
#include "machine/symbol.h"
#include "report/json_values.h"

namespace spillway {
namespace {

Json next_json(const NextStep &next) {
  Json step{{"waves", next.waves}};
  for (const auto &[name, allowed] : {std::pair{"registers", next.registers},
                                      {"scalar_registers", next.scalar_registers},
                                      {"shared_bytes", next.shared_bytes},
                                      {"barriers", next.barriers},
                                      {"block_threads", next.block_threads}})
    if (allowed) step[name] = *allowed;
  return step;
}

Json occupancy_json(const Explanation &one) {
  const Occupancy &occupancy = one.occupancy;
  return {{"waves", occupancy.waves},
          {"max_waves", occupancy.max_waves},
          {"limiter", limiter_names.at(static_cast<size_t>(occupancy.limiter))},
          {"next", occupancy.next ? next_json(*occupancy.next) : Json()},
          {"block", one.launch.block},
          {"block_from", origin_names.at(one.launch.origin)},
          {"dynamic_shared_bytes", one.launch.dynamic_shared_bytes}};
}

/// What it takes, beside the resources, to work occupancy out for another launch.
Json usage_json(const Explanation &one) {
  return {{"wave_size",
           one.kernel.wave_size > 0 ? one.kernel.wave_size : one.target.architecture.wave_size},
          {"barriers", one.kernel.barriers},
          {"cu_mode", one.kernel.cu_mode},
          {"shared_granule", one.kernel.shared_granule}};
}

Json line_json(const ListedLine &line) {
  return placed(line.location,
                {{"source", line.text},
                 {"ir", line.ir},
                 {"ir_positions", line.ir_positions},
                 {"machine", list_of(line.machine, [](const ListedInstruction &i) {
                    return Json{{"offset", i.offset},
                                {"position", i.position},
                                {"text", i.text},
                                {"live", i.live ? Json(i.live->registers) : Json()},
                                {"scalar_live", i.live ? Json(i.live->scalar_registers) : Json()}};
                  })}});
}

Json holder_json(const Holder &holder) {
  Json all{{"name", holder.name.text}};
  all.update(placed(holder.name.made,
                    {{"kind", value_kind_names.at(static_cast<size_t>(holder.kind))},
                     {"registers", holder.registers},
                     {"named_by", quality_names.at(holder.name.quality)},
                     {"cheap_registers", holder.cheap},
                     {"next_use", holder.next_use.line == 0 ? Json() : placed(holder.next_use)}}));
  return all;
}

void add_registers(Json &kernel, const RegisterReport &report) {
  kernel["peak"] = snapshot_json(report.peak);
  kernel["peak"]["gap"] = {{"in_library_calls", report.gap.in_library_calls},
                           {"scattered", report.gap.scattered},
                           {"unused", report.gap.unused}};
  if (report.at) kernel["at"] = snapshot_json(*report.at);
  kernel["pressure"] = list_of(report.lines, [](const LinePressure &line) {
    return placed(line.place, {{"live", line.most.registers},
                               {"scalar_live", line.most.scalar_registers},
                               {"instructions", line.instructions},
                               {"source", text_or_null(line.source)}});
  });
}

Json with_packing(Json all, const Packing &packing) {
  if (packing.bundles > 0)
    all.update({{"operations", packing.operations},
                {"bundles", packing.bundles},
                {"ops_per_bundle", packing.ops_per_bundle()}});
  return all;
}

Json loop_json(const LoopReport &loop) {
  const std::array requests{Json(), Json("full"), Json(loop.request.count)};
  const Json all = placed(loop.place, {{"column", loop.place.column},
                                       {"requested", requests.at(loop.request.kind)},
                                       {"unrolled", loop.copies ? Json(*loop.copies) : Json()},
                                       {"unrolled_by_assembler", loop.copies_by_assembler},
                                       {"fate", fate_names.at(loop.fate)},
                                       {"instructions", loop.instructions},
                                       {"instructions_per_iteration",
                                        loop.copies ? Json(loop.instructions_per_trip()) : Json()},
                                       {"registers", loop.registers},
                                       {"source", text_or_null(loop.source)}});
  return with_packing(all, loop.packing);
}

Json unrolling_json(const UnrollComparison &comparison) {
  return placed(comparison.trials.at(0).loop.place,
                {{"recommended", comparison.recommended},
                 {"reason", comparison.reason},
                 {"trials", list_of(comparison.trials, [](const UnrollTrial &trial) {
                    return with_packing({{"factor", trial.factor},
                                         {"loop", loop_json(trial.loop)},
                                         {"resources", resources_json(trial.kernel.resources)},
                                         {"waves", trial.waves},
                                         {"instructions", trial.kernel.instructions}},
                                        trial.kernel.packing);
                  })}});
}

Json cost_json(const Cost &cost) {
  return {{"stage", cost.name}, {"seconds", cost.seconds}, {"peak_bytes", cost.peak_bytes}};
}

Json build_json(const BuildCost &build) {
  return {{"name", build.name},
          {"target", build.target},
          {"stages", list_of(build.stages, cost_json)},
          {"size",
           {{"code_bytes", build.size.code},
            {"debug_bytes", build.size.debug},
            {"other_bytes", build.size.other}}}};
}

Json callee_json(const Callee &callee) {
  return {{"name", name_of(callee.symbol)},      {"symbol", callee.symbol},
          {"instructions", callee.instructions}, {"frame_bytes", callee.frame_bytes},
          {"recursive", callee.recursive},       {"unlinked", callee.unlinked}};
}

Json folded_json(const FoldedFinding &one) {
  Json all = finding_json(*one.finding);
  all["target"] = one.kernels[0]->target.name;
  all["kernels"] =
      list_of(one.kernels, [](const Explanation *kernel) { return kernel->kernel.name; });
  return all;
}

Json left_out_json(const LeftOut &part) {
  return {{"file", part.file}, {"kind", left_out_names.at(part.kind)}, {"cause", part.cause}};
}

} // namespace

Json summary_json(const Explanation &one) {
  Json kernel{
      {"name", one.kernel.name}, {"symbol", one.kernel.symbol}, {"target", one.target.name}};
  kernel.update(placed(one.place, {{"resources", resources_json(one.kernel.resources)},
                                   {"occupancy", occupancy_json(one)},
                                   {"instructions", one.kernel.instructions}}));
  if (one.kernel.unbounded_stack) kernel["unbounded_stack"] = true;
  if (!one.kernel.callees.empty()) kernel["callees"] = list_of(one.kernel.callees, callee_json);
  if (!one.origin.empty()) kernel["origin"] = one.origin;
  if (const int width = simd_width_of(one.target, one.kernel); width > 0)
    kernel["simd_width"] = width;
  return with_packing(std::move(kernel), one.kernel.packing);
}

Json explanation_json(const Explanation &one) {
  Json kernel = summary_json(one);
  kernel.update({{"code_hash", one.kernel.code_hash},
                 {"parameter_bytes", one.kernel.parameter_bytes},
                 {"usage", usage_json(one)},
                 {"from_source", one.from_source},
                 {"notes", one.notes}});
  if (one.registers) add_registers(kernel, *one.registers);
  if (one.code_was_read) {
    kernel["loops"] = list_of(one.loops, loop_json);
    kernel["findings"] = list_of(one.findings, finding_json);
  }
  if (one.unrolling) kernel["unroll"] = unrolling_json(*one.unrolling);
  if (one.compile_cost) {
    const LoopReport *loop = loop_behind_size(one);
    kernel["compile_time"] = cost_json(*one.compile_cost);
    kernel["compile_time"]["loop"] = loop != nullptr ? placed(loop->place) : Json();
  }
  if (!one.listing.empty()) kernel["listing"] = list_of(one.listing, line_json);
  return kernel;
}

Json placed(const Location &place, const Json &more) {
  Json all{{"file", place.line == 0 ? Json() : Json(shown_path(place.file))}, {"line", place.line}};
  all.update(more);
  return all;
}

Json finding_json(const Finding &finding) {
  Json all{{"check", finding.check}, {"severity", severity_names.at(finding.severity)}};
  all.update(placed(finding.place, {{"column", finding.column},
                                    {"message", finding.message},
                                    {"cost", finding.cost},
                                    {"help", finding.help},
                                    {"weight", std::round(1e4 * finding.weight) / 1e4},
                                    {"source", finding.source}}));
  return all;
}

Json snapshot_json(const Snapshot &snapshot) {
  return placed(snapshot.place,
                {{"offset", snapshot.offset},
                 {"live", snapshot.live.registers},
                 {"holders", list_of(snapshot.holders, holder_json)},
                 {"scalar_live", snapshot.live.scalar_registers},
                 {"scalar_holders", list_of(snapshot.scalar_holders, holder_json)}});
}

std::string to_json_text(const ExplainReport &report) {
  Json more{{"skipped", list_of(report.skipped, [](const LeftOut &part) { return part.text(); })},
            {"left_out", list_of(report.skipped, left_out_json)}};
  if (!report.summary_only)
    more["findings"] = list_of(folded_findings(report.kernels), folded_json);
  if (!report.kernel_pattern.empty()) more["kernel_pattern"] = report.kernel_pattern;
  if (!report.builds.empty()) more["builds"] = list_of(report.builds, build_json);
  if (report.gate) more["gate"] = gate_json(*report.gate);
  return document(list_of(report.kernels, explanation_json), more);
}

std::string to_json_text(const CheckPages &pages) {
  return document(Json::array(), {{"checks", list_of(pages.checks, [](const Check *check) {
                                     return Json{{"check", check->name},
                                                 {"summary", check->summary},
                                                 {"page", trim(check->page)}};
                                   })}});
}

} // namespace spillway
