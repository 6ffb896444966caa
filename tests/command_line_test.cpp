#include "harness.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using CommandLine = InFolder;

TEST_F(CommandLine, BadUsageExitsWithTwo) {
  EXPECT_THAT(error_of({}), HasSubstr("--help"));
  EXPECT_THAT(error_of({"explian", "k.cu"}), HasSubstr("did you mean explain?"));
  EXPECT_THAT(error_of({"explain", "k.cu", "--format", "xml"}), HasSubstr("--format"));
  EXPECT_THAT(error_of({"tune"}), HasSubstr("a recording, a launch file, or --"));
  EXPECT_THAT(error_of({"tune", "k.toml", "--budget", "-3"}), HasSubstr("above 0"));
  EXPECT_THAT(error_of({"tune", write("k.cu", "")}), HasSubstr("needs a launch file"));
  EXPECT_THAT(error_of({"tune", "--", "./absent"}),
              HasSubstr("cannot run ./absent: no such program"));
  EXPECT_THAT(error_of({"tune", "k.toml", "--patch", "absent/k.patch"}),
              HasSubstr("cannot write absent/k.patch"));
  EXPECT_THAT(error_of({"record", "-o", "run.rec"}), HasSubstr("name the program after --"));
}

TEST_F(CommandLine, WithoutAnyDeviceAProgramIsNotRun) {
  const std::string error = error_of({"record", "-o", "run.rec", "--", "touch", "ran"},
                                     {{"CUDA_VISIBLE_DEVICES", "-1"}, {"OCL_ICD_VENDORS", folder}});
  EXPECT_THAT(error, testing::AnyOf(HasSubstr("NVIDIA GPU"), HasSubstr("built without CUDA")));
  EXPECT_TRUE(fs::is_empty(folder));
}

TEST_F(CommandLine, DoctorSaysHowToGetWhatIsMissing) {
  const Exit exit =
      spillway({"doctor"}, {{"SPILLWAY_NVCC", "/absent"}, {"OCL_ICD_VENDORS", folder}});
  EXPECT_TRUE(exit.ok());
  EXPECT_THAT(exit.output,
              testing::ContainsRegex("missing +nvcc +to compile CUDA: install the CUDA toolkit"));
  EXPECT_THAT(exit.output, testing::ContainsRegex("missing +OpenCL .*pocl-opencl-icd"));
  EXPECT_THAT(report({"doctor"}).at("devices").dump(), HasSubstr(R"("api":"opencl")"));
}

TEST_F(CommandLine, AnInterruptLeavesNothingBehind) {
  copy(case_file("smooth.cl"));
  copy(case_file("smooth.toml"));
  fs::create_directory(outside / "tmp");
  const Exit exit =
      run({.arguments = {"timeout", "--foreground", "--preserve-status", "--signal=INT", "2",
                         installation_root() / "bin/spillway", "tune", "smooth.toml", "--apply"},
           .environment = {{"TMPDIR", outside / "tmp"}}});
  EXPECT_EQ(exit.status, 130) << exit.output;
  EXPECT_TRUE(fs::is_empty(outside / "tmp"));
  EXPECT_EQ(read_file("smooth.cl"), read_file(case_file("smooth.cl")));
}

TEST_F(CommandLine, AnInstallationWorksAfterItIsMoved) {
  must_run({SPILLWAY_CMAKE, "--install", installation_root(), "--prefix", outside / "first"});
  fs::rename(outside / "first", outside / "moved here");
  const std::string program = outside / "moved here/bin/spillway";
  // It has none of the parts that ./dev downloads, so libclc stands in unless ROCm is installed.
  const std::string text =
      must_run({program, "explain", case_file("smooth.cl"), "--target", "gfx1100"});
  EXPECT_THAT(text, HasSubstr("smooth  gfx1100"));
  if (!environment("ROCM_PATH") && !fs::exists("/opt/rocm"))
    EXPECT_THAT(text, HasSubstr("built with libclc"));
  // This error needs the runner, and Clang's own headers for the parse.
  copy(case_file("smooth.cl"));
  write("k.toml", replaced(read_file(case_file("smooth.toml")), "{ int = 4 }", "{ float = 4 }"));
  EXPECT_THAT(run({.arguments = {program, "tune", "k.toml"}}).output,
              HasSubstr("takes `int radius`"));
  for (const char *file : {"bin/spillway", "bin/spillway-runner"})
    EXPECT_THAT(must_run({"ldd", outside / "moved here" / file}),
                Not(testing::ContainsRegex("LLVM|clang|stdc|zstd|fmt|OpenCL|cuda")));
}

} // namespace
} // namespace spillway
