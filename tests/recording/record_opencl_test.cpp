#include "harness/harness.h"
#include "harness/schedules.h"
#include "tune/workload.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;

class RecordOpenCl : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_clang());
    copy(project_file("tests/data/programs/smooth_host.c"));
    // It needs the program's own first line, its macro and its include folder.
    write("inc/zero.h", "#define ZERO 0.0f\n");
    write("smooth.cl",
          "#include \"zero.h\"\n" + replaced(read_file(case_file("smooth.cl")), "float sum = 0.0f",
                                             "real sum = ZERO * SCALE"));
    compile();
  }

  static void compile(Strings options = {}) {
    options.insert(options.begin(), {*find_clang().path, "-w", "-ffp-contract=off", "-o", "host"});
    append(options, {"smooth_host.c", "-lOpenCL"});
    must_run(options);
  }

  static void record(const Strings &arguments) {
    Strings words{installation_root() / "bin/spillway", "record", "-o", "run.rec", "--", "./host"};
    append(words, arguments);
    EXPECT_THAT(must_run(words), HasSubstr("PASS"));
  }

  /// Holds the constants and an unroll factor to the recorded results, and applies them whether or
  /// not they would win.
  void patch_from_recording() const {
    const Job job = jobs_from_recording(RecordingFile("run.rec"), {}).jobs.at(0);
    const Schedule schedule = first_of({&moves::constants, &moves::unroll}, job.evidence);
    const Verdict verdict = verdict_of(job, schedule);
    EXPECT_EQ(verdict.outcome, Outcome::measured) << verdict.reason;
    write_edits(job.files(), apply_schedule(job.evidence, schedule).edits);
  }
};

TEST_F(RecordOpenCl, LaunchesAreKeptWithTheirSourceOptionsAndTimes) {
  record({"4"});
  const RecordingFile file("run.rec");
  const Recording &recording = file.recording();
  const RecordedKernel &kernel = recording.kernels.at(0);
  EXPECT_EQ(kernel.symbol, "smooth");
  EXPECT_EQ(kernel.launches, 4);
  EXPECT_GT(kernel.gpu_ns, 0);
  EXPECT_EQ(recording.copies, 1);
  const OpenClModule module = OpenClModule::from(file.read(recording.modules.at(kernel.module)));
  EXPECT_EQ(module.source, "typedef float real;\n" + read_file("smooth.cl"));
  EXPECT_THAT(module.options, HasSubstr("SCALE=1"));
  const Launch &launch = kernel.samples.at(0);
  EXPECT_EQ(launch.count, 4);
  EXPECT_EQ(launch.geometry, (Geometry{{2048, 1, 1}, {64, 1, 1}}));
  EXPECT_EQ(launch.opencl.offset[0], 1 << 17);
  EXPECT_EQ(launch.memory_bytes(), 2 << 20);
}

TEST_F(RecordOpenCl, ThePatchedProgramPassesItsOwnCheckHoweverItsKernelWasSaved) {
  write("smooth.cl", "\xEF\xBB\xBF" + replaced(read_file("smooth.cl"), "\n", "\r\n"));
  record({"4", "whole"});
  patch_from_recording();
  EXPECT_THAT(read_file("smooth.cl"), HasSubstr("#pragma unroll 8\r\n"));
  for (const char *radius : {"4", "3"}) EXPECT_EQ(must_run({"./host", radius}), "PASS\n");
}

TEST_F(RecordOpenCl, AKernelInARawStringIsPatchedThere) {
  write("kernels.h", "static const char *const SOURCE_TEXT = R\"cl(\n" +
                         read_file(case_file("smooth.cl")) +
                         ")cl\";\n#define SOURCE SOURCE_TEXT\n");
  compile({"-include", "kernels.h"});
  record({"4"});
  patch_from_recording();
  EXPECT_THAT(read_file("kernels.h"), HasSubstr("smooth_body(out, in, 262144, 4);"));
  compile({"-include", "kernels.h"});
  for (const char *radius : {"4", "3"}) EXPECT_EQ(must_run({"./host", radius}), "PASS\n");
}

TEST_F(RecordOpenCl, WhatCannotBeReplayedOrFoundIsRefusedByName) {
  record({"4", "hard"});
  std::map<std::string, std::string> reasons;
  for (const TunedKernel &kernel :
       jobs_from_recording(RecordingFile("run.rec"), {.kernel_pattern = "*"}).kernels)
    reasons[kernel.name] = kernel.skipped;
  EXPECT_EQ(reasons.at("smooth"), "");
  EXPECT_THAT(reasons.at("pictured"), HasSubstr("an image"));
  EXPECT_THAT(reasons.at("overlapping"), HasSubstr("sub-buffers that overlap"));
  EXPECT_THAT(reasons.at("held"), HasSubstr("user event"));
  EXPECT_THAT(reasons.at("quoted"), HasSubstr("word for word"));
}

TEST_F(RecordOpenCl, ASourceThatChangedOrHasATwinIsNotGuessed) {
  record({"4"});
  write("old/smooth.cl", read_file("smooth.cl"));
  EXPECT_THAT(error_of({"tune", "run.rec"}), HasSubstr("each of old/smooth.cl, smooth.cl"));
  write("smooth.cl", replaced(read_file("smooth.cl"), "sum +=", "sum -="));
  EXPECT_THAT(error_of({"tune", "run.rec", "--source", "smooth.cl"}),
              HasSubstr("smooth.cl does not hold"));
}

// With one thread, PoCL runs callbacks where it runs kernels, so a wait for either could never end.
TEST_F(RecordOpenCl, AProgramMayEnqueueFromACallback) {
  copy(project_file("tests/data/programs/callback_host.c"));
  must_run({*find_clang().path, "-w", "callback_host.c", "-o", "host", "-lOpenCL"});
  const Exit exit = run({.arguments = {installation_root() / "bin/spillway", "record", "-o",
                                       "run.rec", "--", "./host"},
                         .environment = {{"POCL_MAX_PTHREAD_COUNT", "1"}},
                         .timeout_seconds = 120});
  ASSERT_THAT(exit.output, HasSubstr("count 25600128")) << exit.describe();
  EXPECT_EQ(RecordingFile("run.rec").recording().kernels.size(), 4);
}

TEST_F(RecordOpenCl, TheLayerHasTheEntryPointsOfOldAndNewLoaders) {
  const std::string symbols = must_run(
      {"llvm-nm-22", "--dynamic", "--defined-only", installed_part("libspillway-opencl-layer.so")});
  for (const char *name :
       {"clGetLayerInfo\n", "clInitLayer\n", "clInitLayerWithProperties\n", "clDeinitLayer\n"})
    EXPECT_THAT(symbols, HasSubstr(name));
}

TEST_F(RecordOpenCl, OneCommandTunesTheProgram) {
  const json all = report({"tune", "--budget", "4", "--apply", "--verify-with",
                           "./host 4 && ./host 2", "--", "./host", "4"});
  EXPECT_EQ(all.at("kernels").at(0).at("verified"),
            all.at("patch").get<std::string>().empty() ? json() : json("bitwise"));
  EXPECT_GT(all.at("kernel_us"), 0);
  EXPECT_EQ(all.at("user_check").is_null(), all.at("patch").get<std::string>().empty());
  EXPECT_EQ(must_run({"./host", "5"}), "PASS\n");
}

} // namespace
} // namespace spillway
