#include "analysis/study.h"

namespace spillway {

BuildStudy::BuildStudy(const Build &built, const SourceModel &model)
    : build(built), source(model), machine(disassemble(built)),
      ptx(built.target.vendor() == Vendor::nvidia ? list_ir(built) : Disassembly{}) {}

KernelStudy::KernelStudy(const BuildStudy &shared, const Kernel &kernel)
    : facts(shared.build, kernel, shared.machine, shared.ptx, shared.source, files), namer(facts),
      pressure(facts), loops(study_loops(facts, pressure)) {}

void KernelStudy::describe(Explanation &explanation, const ExplainOptions &options) const {
  const auto peak = pressure.peak();
  if (!peak) return;
  explanation.code_was_read = true;
  if (explanation.place.line == 0) explanation.place = facts.kernel_line();
  // The source of an older binary may have changed since, and is then not parsed.
  const auto source_at = [&](const Location &place) {
    return facts.routines.empty() ? "" : std::string(trim(facts.files.text_at(place)));
  };
  for (const StudiedLoop &loop : loops)
    explanation.loops.emplace_back(loop.report).source = source_at(loop.report.place);
  if (!facts.code.has_operands()) return;
  RegisterReport report{
      .peak = pressure.snapshot(*peak, namer), .gap = pressure.gap(), .lines = pressure.by_line()};
  for (LinePressure &line : report.lines) line.source = source_at(line.place);
  Resources tight = facts.kernel.resources;
  const int reserved = facts.code.vendor == Vendor::nvidia ? 2 : 0;
  tight.registers -= report.gap.scattered + std::max(0, report.gap.unused - reserved);
  report.waves_without_gap = explanation.occupancy_with(tight).waves;
  std::vector<int> named;
  for (int i = 0; options.at && i < facts.code.size(); ++i)
    if (facts.is_reachable(i) && std::ranges::any_of(facts.chain_of(i), [&](const Location &at) {
          return options.at->means(at);
        }))
      named.push_back(i);
  if (const auto fullest = pressure.peak_among(named)) {
    report.at = pressure.snapshot(*fullest, namer);
    const Location &line = *std::ranges::find_if(
        facts.chain_of(*fullest), [&](const Location &at) { return options.at->means(at); });
    report.at->place = {line.file, line.line};
  }
  explanation.registers = std::move(report);
}

} // namespace spillway
