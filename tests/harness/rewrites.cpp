#include "harness/rewrites.h"

#include "emulator/launch.h"
#include "harness/random_kernel.h"
#include "harness/schedules.h"
#include "moves/hints/register_cap.h"
#include "moves/hints/shared_spilling.h"
#include "moves/kernel/demote.h"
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

std::vector<Schedule> plans_for(const Evidence &evidence, int cap) {
  std::vector<Schedule> plans = propose_relief(evidence);
  Schedule together;
  for (const Schedule &plan : plans)
    if (refusal_of(evidence, combine(together, plan)).empty()) together = combine(together, plan);
  plans.push_back(combine(together, demotion(evidence, together, {block, room_bytes}, 12)));
  plans.push_back(demotion(evidence, {}, {block, room_bytes}, 200));
  plans.push_back({*assume(evidence, {"m", false, emulator::trips}),
                   *assume(evidence, {"id", true, emulator::threads})});
  for (const Step &spelling : cap_spellings(evidence, cap, volume(block)))
    plans.push_back({spelling});
  if (evidence.target->vendor() == Vendor::nvidia)
    plans.push_back({*cap_by_bounds(evidence, cap, volume(block)), shared_spilling_step(evidence)});
  return plans;
}

} // namespace

Rewrites::Rewrites(unsigned seed, Language language, const std::string &target,
                   const std::string &compiler)
    : compiled_(compile(seed, language, target, compiler)),
      jobs_(fit_jobs(compiled_, none_, {.budget = {.registers = 32, .block = block}})) {
  const Evidence &evidence = jobs_.at(0).evidence;
  for (const Schedule &plan : plans_for(evidence, 48)) all.push_back({plan});
  if (evidence.by_nvcc) return;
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
      apply_edits(compiled_.source.texts, apply_schedule(jobs_[0].evidence, one.plan).edits);
  return edited.empty() ? read_file(compiled_.unit->source) : edited.begin()->second;
}

namespace {

Rewrites::Made described(const Schedule &plan, std::string code) {
  Rewrites::Made made{std::move(code)};
  for (const Step &step : plan) {
    made.kinds.emplace_back(step.move->kind);
    made.description += step.description + "; ";
  }
  return made;
}

} // namespace

Rewrites::Made Rewrites::llvm_ir(const One &one) const {
  Made made = described(one.plan, BinaryEvaluator(jobs_[0], jobs_[0].budget).ir_with(one.plan));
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
    return described(one.plan,
                     BinaryEvaluator(jobs_[0], jobs_[0].budget).build_with(one.plan).bytes);
  Made made = llvm_ir(one);
  const Build built = build_from_llvm_ir(made.code, *compiled_.unit, compiled_.build, {});
  made.code = built.bytes;
  made.ptx = built.ir;
  return made;
}

} // namespace spillway
