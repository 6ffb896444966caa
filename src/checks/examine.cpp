#include "checks/examine.h"

#include "analysis/work.h"
#include "checks/check.h"
#include "support/parallel.h"

#include <numeric>

namespace spillway {
namespace {

constexpr int most_confirming_compiles = 8;

/// What cannot be told of this kernel, and how to get it.
std::optional<std::string> what_is_missing(const Compiled &compiled, const KernelFacts &facts) {
  if (compiled.build.trace_of(facts.kernel.symbol) != nullptr)
    return facts.kernel_line().line == 0 ? "its SPIR-V has no lines: compile that with -g"
                                         : "RADV keeps no lines, so machine code is placed only at "
                                           "the loop that holds it, and values have no names";
  if (facts.kernel_line().line == 0)
    return fmt::format(
        "the binary has no line tables for it: build with {} for lines, names and loops",
        compiled.build.target.vendor() == Vendor::nvidia ? "-lineinfo" : "-gline-tables-only");
  if (facts.in_library)
    return "it is a library's kernel, so its values have no names, and only your own lines are "
           "checked";
  const SourceKernel *source = compiled.source.find(facts.kernel.symbol);
  if (!compiled.unit)
    return fmt::format("explain its source for {}unroll factors and the remaining checks",
                       facts.routines.empty() ? "names, " : "");
  if (!facts.routines.empty() && !facts.code.has_operands())
    return "live registers are not traced on this chip, so it has no holders, and fewer checks";
  if (!facts.routines.empty()) return std::nullopt;
  const std::string why = source != nullptr && !source->parse_error.empty()
                              ? source->parse_error
                              : compiled.source.first_error;
  return fmt::format("its values have no names and some checks are left out, since {}",
                     why.empty() ? "Clang did not find it in the source"
                                 : "Clang cannot parse it: " + why);
}

std::optional<int> width_parameter_of(const SourceKernel *source) {
  if (source == nullptr || source->launches.empty()) return std::nullopt;
  const std::optional<int> first = source->launches[0].width_argument;
  return std::ranges::count(source->launches, first, &OwnLaunch::width_argument) ==
                 std::ssize(source->launches)
             ? first
             : std::nullopt;
}

} // namespace

void examine(const Compiled &compiled, const ExplainOptions &options,
             std::vector<Explanation> &kernels) {
  if (kernels.empty()) return;
  const Build &build = compiled.build;
  const BuildStudy shared(build, compiled.source);
  const Disassembly listed_ir = options.with_listing ? list_ir(build) : Disassembly{};
  std::optional<IrModule> ir;
  if (!build.ir.empty()) ir.emplace(build.ir, build.target.vendor());
  const std::string unoptimised = unoptimising_option(compiled);
  int compiles_left = most_confirming_compiles;
  std::map<std::string, std::optional<OtherBuild>> other_builds;
  const auto examine_kernel = [&](size_t index) {
    Explanation &one = kernels[index];
    const KernelStudy study(shared, one.kernel);
    study.describe(one, options);
    const BlockShape block{one.launch.block, one.launch.origin < AssumedLaunch::launch_bounds,
                           one.kernel.wave_size > 0 ? one.kernel.wave_size
                                                    : one.target.architecture.wave_size,
                           width_parameter_of(compiled.source.find(one.kernel.symbol))};
    const int compiles_before = compiles_left;
    const std::vector<double> work = work_by_instruction(study);
    one.findings = run_checks({compiled, one, study, study.facts,
                               ir ? ir->study(one.kernel.symbol, block) : IrFacts{}, unoptimised,
                               compiles_left, other_builds, work,
                               std::accumulate(work.begin(), work.end(), 1.0)});
    if (compiles_left < 0 && compiles_left < compiles_before)
      one.notes.emplace_back("the checks that need a compile of their own, such as "
                             "unroll-pressure, were left out here; name this kernel with --kernel");
    if (const auto note = what_is_missing(compiled, study.facts)) one.notes.push_back(*note);
    const auto listed = listed_ir.find(one.kernel.symbol);
    if (options.with_listing)
      one.listing = list_by_source_line(listed == listed_ir.end() ? std::vector<Instruction>{}
                                                                  : listed->second,
                                        study.facts, study.pressure);
  };
  if (ir || compiled.unit) // the kernels then share a module, and the compiles that are left
    for (size_t i = 0; i < kernels.size(); ++i) examine_kernel(i);
  else
    parallel_for(kernels.size(), examine_kernel);
}

} // namespace spillway
