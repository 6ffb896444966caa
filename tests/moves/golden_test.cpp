// Each move's whole edit. The first line of tests/golden/NAME.before.* names the steps, and
// NAME.after.* is what they make of it. A second line may give the grid, the block and the value of
// each integer. With SPILLWAY_UPDATE_GOLDEN set, the test writes that file.
#include "fit/binary_evaluator.h"
#include "harness/moves_fixture.h"
#include "moves/hints/register_cap.h"
#include "moves/hints/shared_spilling.h"
#include "moves/hints/simd_width.h"
#include "moves/kernel/demote.h"
#include "moves/launch/general_tier.h"
#include "moves/launch/least_grid.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

std::vector<fs::path> befores(const std::string &extension) {
  std::vector<fs::path> files;
  for (const fs::path &file : fs::directory_iterator(project_file("tests/golden")))
    if (file.string().ends_with(".before" + extension)) files.push_back(file.filename());
  std::ranges::sort(files);
  return files;
}

/// What the moves propose, and what `fit` or the search adds by itself.
Schedule every_step(Evidence &evidence) {
  crowd(evidence);
  if (evidence.launches.empty()) evidence.launches = {{.geometry = {.block = {256, 1, 1}}}};
  Schedule all = demotion(evidence, {}, {{256, 1, 1}, 16 << 10}, 200);
  for (const Schedule &proposal : propose_moves(evidence).schedules) append(all, proposal);
  for (const Assumption &assumption : {Assumption{"n", false, 8}, {"at", true, 65536}}) try {
      if (const auto step = assume(evidence, assumption)) all.push_back(*step);
    } catch (const InputError &) {
      continue; // this kernel changes its `n`
    }
  Evidence as_hip = evidence;
  as_hip.language = Language::hip;
  if (const auto bounds = bounds_step(as_hip, 256)) all.push_back(*bounds);
  append(all, {shared_spilling_step(evidence), scalar_cap_step(evidence, 40),
               simd_width_step(evidence, 8), least_grid_step(*evidence.source.name, 64),
               general_tier_step(evidence.source.name.value())});
  return all;
}

class Golden : public Moves {
protected:
  /// Returns the file as it has become.
  std::string expect_after(const fs::path &before, Evidence &evidence) {
    const std::string text = read_file(before);
    const Schedule all = every_step(evidence);
    Strings known;
    for (const Step &step : all) known.push_back(step.description);
    Schedule schedule;
    for (const llvm::StringRef wanted : llvm::split(lines_of(text).at(0).substr(3), "; ")) {
      const auto step = std::ranges::find(all, wanted.str(), &Step::description);
      if (step == all.end())
        throw Error("{} has no `{}`, but\n{}", before.string(), wanted.str(), join(known, "\n"));
      shown.insert(schedule.emplace_back(*step).move->name);
    }
    const std::string after = patched_with(evidence, schedule);
    const fs::path file =
        project_file("tests/golden") / replaced(before.string(), ".before", ".after");
    if (environment("SPILLWAY_UPDATE_GOLDEN")) write_file(file, after);
    EXPECT_EQ(after, read_file(file));
    return after;
  }

  /// They share one unit, which compiles once.
  void expect_cuda_files() {
    std::string includes;
    for (const fs::path &file : befores(".cu")) {
      copy(project_file("tests/golden") / file);
      includes += fmt::format("#include \"{}\"\n", file.string());
    }
    read(includes);
    FileTexts afters;
    std::string restructured;
    for (const fs::path &file : befores(".cu")) {
      const std::string text = read_file(file);
      const std::string name(
          match(R"(__global__ void (__launch_bounds__\(256\) )?([a-z_]+))", text).at(2));
      if (const auto launch = match("launched as ([0-9]+) x ([0-9]+) with ([0-9]+)", text);
          launch.empty()) {
        select(name, {{100, 1, 1}, {256, 1, 1}},
               {name == "raise_all" ? std::bit_cast<int32_t>(2.0F) : 16});
      } else {
        select(name, {{*parse_integer(launch[1]), 1, 1}, {*parse_integer(launch[2]), 1, 1}},
               {*parse_integer(launch[3])});
        job.evidence.multiprocessors = 132;
        restructured += fmt::format("#include \"{}\"\n", file.string());
      }
      afters[file] = expect_after(file, job.evidence);
    }
    for (const auto &[file, text] : afters) write(file, text);
    EXPECT_EQ(
        must_run({*find_nvcc().path, "-arch=sm_90", "-c", "main.cu", "-o", outside / "main.o"}),
        "");
    const Unit as_hip = unit_for(write("waves.hip", restructured), {}, Language::hip);
    EXPECT_GE(build(as_hip, find_target("gfx942")).binary.kernels.size(),
              2 * lines_of(restructured).size() - 1); // a resized grid needs no second kernel
  }

  void expect_opencl_file(const fs::path &file) {
    copy(project_file("tests/golden") / file);
    const Unit unit = unit_for(file, {}, Language::opencl);
    const Target target = find_target("gfx942");
    const Compiled compiled{unit, build(unit, target, {.with_remarks = true}),
                            read_source_model(unit, target, Detail::outline_and_pragmas)};
    const Edits none;
    Evidence evidence = fit_jobs(compiled, none, {.sweep = true}).at(0).evidence;
    evidence.program = read_program(unit, target);
    write(file, expect_after(file, evidence));
    EXPECT_EQ(build(unit, target).binary.kernels.size(), 1);
  }

  std::set<std::string_view> shown;
};

TEST_F(Golden, EveryMoveMakesItsEditAndThatBuilds) {
  REQUIRE_TOOL(find_nvdisasm());
  REQUIRE_TOOL(find_hip());
  REQUIRE_TOOL(find_amd_device_libraries("gfx942"));
  expect_cuda_files();
  for (const fs::path &file : befores(".cl")) expect_opencl_file(file);
  for (const Move *move : all_moves()) // the rest edit nothing themselves
    EXPECT_EQ(shown.contains(move->name),
              move->apply != nullptr && move != &moves::assembler_options)
        << move->name;
}

} // namespace
} // namespace spillway
