#include "rewrites.h"

#include "emulator/launch.h"
#include "moves/variant.h"
#include "random_kernel.h"
#include "toolchain/inputs.h"

#include <fmt/format.h>

namespace spillway {
namespace {

constexpr Dim3 block{emulator::block_x, emulator::block_y, 1};
constexpr int room_bytes = 24 << 10;

Compiled compile(unsigned seed, Language language, const std::string &target,
                 const std::string &compiler) {
  const fs::path file = fmt::format("sample{}.{}", seed,
                                    language == Language::opencl ? "cl"
                                    : language == Language::hip  ? "hip"
                                                                 : "cu");
  write_file(file, random_kernel(seed, language));
  Unit unit = *find_inputs(file, {target}, {}).all.at(0).unit;
  unit.compiler = compiler;
  unit.flags.others.emplace_back(uses_nvcc(unit) ? "-fmad=false" : "-ffp-contract=off");
  const Target chip = find_target(target);
  return {unit,
          build(unit, chip, {.with_ir = chip.vendor() == Vendor::nvidia, .with_remarks = true}),
          read_source_model(unit, chip, Detail::outline_and_pragmas)};
}

std::vector<Plan> plans_for(const Subject &subject, int cap) {
  std::vector<Plan> plans = propose_relief(subject);
  Plan together;
  for (const Plan &plan : plans)
    if (realize(subject, combine(together, plan))) together = combine(together, plan);
  plans.push_back(combine(together, demotion(subject, together, {block, room_bytes}, 12)));
  plans.push_back(demotion(subject, {}, {block, room_bytes}, 200));
  plans.push_back({*assume(subject, {"m", false, emulator::trips}),
                   *assume(subject, {"id", true, emulator::threads})});
  for (const Move &spelling : cap_spellings(subject, cap, volume(block)))
    plans.push_back({spelling});
  if (subject.target->vendor() == Vendor::nvidia)
    plans.push_back({*cap_by_bounds(subject, cap, volume(block)), shared_spilling(subject)});
  return plans;
}

} // namespace

Rewrites::Rewrites(unsigned seed, Language language, const std::string &target,
                   const std::string &compiler)
    : compiled_(compile(seed, language, target, compiler)),
      jobs_(fit_jobs(compiled_, none_, {.budget = {.registers = 32, .block = block}})) {
  const Subject &subject = jobs_.at(0).subject;
  for (const Plan &plan : plans_for(subject, 48)) all.push_back({plan});
  if (subject.by_nvcc) return;
  const int threads = static_cast<int>(volume(block));
  for (const PassOptions &passes : {PassOptions{20, true, 0},
                                    {60, false, 8},
                                    {15, false, 0, room_bytes, threads},
                                    {25, true, 2, 4096, threads},
                                    {200, true, 5, room_bytes, threads}})
    all.push_back({{}, passes});
}

std::string Rewrites::source(const One &one) const {
  const FileTexts edited =
      apply_edits(compiled_.source.texts, realize(jobs_[0].subject, one.plan).value().edits);
  return edited.empty() ? read_file(compiled_.unit->source) : edited.begin()->second;
}

namespace {

Rewrites::Made described(const Plan &plan, std::string code) {
  Rewrites::Made made{std::move(code)};
  for (const Move &move : plan) {
    made.kinds.push_back(move.kind);
    made.description += move.description + "; ";
  }
  return made;
}

} // namespace

Rewrites::Made Rewrites::llvm_ir(const One &one) const {
  Made made = described(one.plan, FitBuilder(jobs_[0], jobs_[0].budget).ir_with(one.plan));
  if (!one.passes) return made;
  const PassCounts counts =
      run_passes(made.code, "sample", compiled_.build.target.vendor(), *one.passes);
  for (const auto &[kind, count] : {std::pair{"scalar pass", counts.scalarised},
                                    {"recompute pass", counts.recomputed},
                                    {"reload pass", counts.reloaded},
                                    {"demote pass", counts.demoted},
                                    {"array pass", counts.demoted_arrays}})
    if (count > 0) {
      made.kinds.emplace_back(kind);
      made.description += fmt::format("{} on {}; ", kind, count);
    }
  return made;
}

Rewrites::Made Rewrites::binary(const One &one) const {
  if (!one.passes)
    return described(one.plan, FitBuilder(jobs_[0], jobs_[0].budget).build_with(one.plan).bytes);
  Made made = llvm_ir(one);
  const Build built = build_from_llvm_ir(made.code, *compiled_.unit, compiled_.build, {});
  made.code = built.bytes;
  made.ptx = built.ir;
  return made;
}

} // namespace spillway
