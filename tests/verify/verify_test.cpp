// `verify` from end to end, on OpenCL programs.
#include "harness/verify_fixture.h"
#include "tune/whole_program.h"
#include "tune/workload.h"

namespace spillway {
namespace {

using nlohmann::json;
using testing::ContainsRegex;

class Verify : public VerifyFixture {
protected:
  Verify() {
    for (const char *file : {"Makefile", "app.c", "host.h", "kernels.cl"}) copy(data(file));
  }

  /// On few samples, which keeps the runs short.
  json verified_small(const std::string &patch, Strings options = {},
                      const std::map<std::string, std::string> &environment = {}) const {
    append(options, {patch, "--", "./app", "4096"});
    return verified(options, environment);
  }

  /// Has the program write its results to the file that `path`, an expression, names.
  static void make_it_write(const std::string &path) {
    edit({{"app.c", "  printf(",
           "  FILE *file = fopen(" + path +
               ", \"w\");\n"
               "  for (int i = 0; file && i < n; i++) fprintf(file, \"%.6f\\n\", signal[i]);\n"
               "  printf("}});
  }

  const std::string wrong_sign = data("wrong-sign.patch");
  const std::string wrong_steps = data("wrong-steps.patch");
};

// A machine that is shared may hide a gain, so only the benchmarks require one.
const std::vector<VerifyCase> given_patches{
    {"faster-fused", "^(faster|same)"},
    {"faster-wrap", "^(faster|same)"},
    {"slower-wait", "^slower"},
    {"wrong-overrun", "^wrong: ./app 100003: .* writes bytes 0 to 11[45] past the end of buffer 2"},
    {"wrong-precision", "^wrong: ./app: element [0-9]+ of buffer 1"},
    {"wrong-race", "^wrong: ./app: element"},
    {"wrong-readback", "^unverified: ./app: the original gets 1048576 bytes back from buffer 1"},
    {"wrong-scale", "^wrong: ./app with larger values: element 0 "},
    {"wrong-sign", "^wrong: ./app with other signs"},
    {"wrong-size", "^wrong: ./app 100003: element"},
    {"wrong-steps", "^wrong: ./app: element 0 "},
};

class GivenPatch : public Verify, public testing::WithParamInterface<VerifyCase> {};

TEST_P(GivenPatch, GetsItsVerdict) {
  const json found =
      verified({data(GetParam().name + ".patch"), "--also", "100003", "--", "./app"});
  EXPECT_THAT(verdict_of(found), ContainsRegex(GetParam().verdict));
  const bool was_timed = found.at("verdict") != "wrong" && found.at("verdict") != "unverified";
  EXPECT_EQ(found.at("results"), was_timed ? json("bitwise") : json());
  EXPECT_EQ(found.at("device_speedup").is_number(), was_timed);
}

INSTANTIATE_TEST_SUITE_P(Each, GivenPatch, testing::ValuesIn(given_patches), VerifyCase::name_of);

TEST_F(Verify, AWrongResultIsPlacedByItsBuffersLinesAndBothValues) {
  const json found = verified_small(wrong_steps, {"--build", "cc -g app.c -o app -lOpenCL"});
  const json &mismatch = found.at("runs").at(0).at("mismatch");
  EXPECT_EQ(mismatch.at("allocated_at"),
            R"([{"file": "host.h", "line": 27}, {"file": "app.c", "line": 9}])"_json);
  EXPECT_EQ(mismatch.at("copied_at"), R"([{"file": "app.c", "line": 15}])"_json);
  EXPECT_EQ(mismatch.at("element"), 0);
  EXPECT_EQ(mismatch.at("compared"), 4096);
  // A step less leaves out one factor of 0.99, among smaller changes.
  EXPECT_NEAR(std::stod(mismatch.at("original").get<std::string>()) /
                  std::stod(mismatch.at("patched").get<std::string>()),
              0.99, 0.005);
}

TEST_F(Verify, ASecondAttemptNeitherBuildsNorRunsTheOriginalUntilItChanges) {
  write_file(outside / "gain.h", "#define GAIN 1\n");
  edit({{"app.c", "#include \"host.h\"", "#include \"host.h\"\n#include \"../gain.h\""},
        {"app.c", "/ 16777216.0f", "/ 16777216.0f * GAIN"}});
  const auto cached = [&](const char *steps) {
    return verified_small(patch_of({{"app.c", "step < 4", steps}})).at("cached");
  };
  EXPECT_EQ(cached("step < 3"), R"({"build": false, "runs": 0})"_json);
  EXPECT_EQ(cached("step < 2"), R"({"build": true, "runs": 3})"_json);
  write_file(outside / "gain.h", "#define GAIN 0.5f\n");
  EXPECT_EQ(cached("step < 2"), R"({"build": false, "runs": 0})"_json);
}

class Confined : public Verify, public testing::WithParamInterface<const char *> {};

TEST_P(Confined, AProgramThatWritesToAbsolutePathsKeepsItsRealOutput) {
  const fs::path elsewhere = outside / "results.txt";
  make_it_write("argv[2]");
  edit({{"app.c", "  start(",
         fmt::format("  const char *logs[] = {{{:?}, {:?}}};\n"
                     "  for (int i = 0; i < 2; i++) remove(logs[i]), fclose(fopen(logs[i], "
                     "\"w\"));\n  start(",
                     (outside / "log").string(), (folder / "log").string())}});
  for (const fs::path &file : {elsewhere, outside / "log", folder / "log"})
    write_file(file, "real");
  const json found = verified({patch_of({{"app.c", "signal[i]);", "signal[i] + (i == 6));"}}),
                               "--output", elsewhere, "--", "./app", "4096", elsewhere},
                              {{"SPILLWAY_CONFINEMENT", GetParam()}});
  for (const fs::path &file : {elsewhere, outside / "log", folder / "log"})
    EXPECT_EQ(read_file(file), "real");
  if (found.at("confinement") != GetParam()) GTEST_SKIP() << "this system does not allow it";
  EXPECT_THAT(verdict_of(found), ContainsRegex("^wrong: .*line 7 of .*results.txt is `1.4"));
}

TEST_P(Confined, ACMakeBuildFolderIsBuiltWithItsOptions) {
  fs::remove("Makefile");
  write("CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(app C)\nadd_executable(app app.c)\n"
        "target_link_libraries(app OpenCL m)\ntarget_compile_definitions(app PRIVATE "
        "STEPS=${STEPS})\n");
  edit({{"app.c", "step < 4", "step < STEPS"}});
  must_run({SPILLWAY_CMAKE, "-B", "out", "-DSTEPS=3"});
  must_run({SPILLWAY_CMAKE, "--build", "out"});
  const json found =
      verified({patch_of({{"app.c", "step < STEPS", "step < (STEPS == 3 ? 2 : STEPS)"}}), "--",
                "out/app", "4096"},
               {{"SPILLWAY_CONFINEMENT", GetParam()}});
  if (found.at("confinement") != GetParam()) GTEST_SKIP() << "this system does not allow it";
  EXPECT_EQ(found.at("build"), "cmake --build out");
  EXPECT_EQ(found.at("verdict"), "wrong");
}

INSTANTIATE_TEST_SUITE_P(By, Confined, testing::Values("mounts", "landlock"),
                         [](const auto &info) { return info.param; });

TEST_F(Verify, WithoutConfinementNothingRunsUnlessTheUserAsks) {
  make_it_write("\"../unconfined\"");
  const std::map<std::string, std::string> none{{"SPILLWAY_CONFINEMENT", "none"}};
  const json refused = verified_small(patch_of({{"app.c", "step < 4", "step < 3"}}), {}, none);
  EXPECT_THAT(verdict_of(refused), ContainsRegex("^unverified: nothing was run.*--unconfined"));
  EXPECT_THAT(refused.at("runs"), IsEmpty());
  const json asked = verified_small(outside / "own.patch", {"--unconfined"}, none);
  EXPECT_EQ(asked.at("verdict"), "wrong");
  EXPECT_THAT(asked.at("notes").dump(), HasSubstr("not confined"));
}

TEST_F(Verify, WithNoPatchItJudgesTheUncommittedChangesOfALoneSource) {
  fs::remove("Makefile");
  must_run({"git", "init", "-q"});
  must_run({"git", "add", "."});
  must_run({"git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-qm",
            "start"});
  apply(read_file(wrong_steps));
  const json found = verified({"--", "./app", "4096"});
  EXPECT_THAT(found.at("build").get<std::string>(), ContainsRegex("^cc .*app.c"));
  EXPECT_THAT(verdict_of(found), HasSubstr("wrong: ./app 4096: element 0"));
}

TEST_F(Verify, AHeaderThatTheMakefileForgetsIsCompiledAllTheSame) {
  edit({{"Makefile", "app: app.c host.h", "app: app.c"}});
  must_run({"make"});
  EXPECT_EQ(verified_small(patch_of({{"host.h", "sizeof n, &n", "sizeof n, &(int){n - 1}"}}))
                .at("verdict"),
            "wrong");
}

TEST_F(Verify, APatchThatNeverRanIsUnverified) {
  write("spare.c", "int spare = 1;\n");
  EXPECT_THAT(verdict_of(verified_small(patch_of({{"spare.c", "1", "2"}}))),
              ContainsRegex("^unverified: neither the build .* nor the program read spare.c"));
  EXPECT_THAT(verdict_of(verified_small(
                  patch_of({{"app.c", "  start(", "#ifdef OTHER\n  n = 0;\n#endif\n  start("}}))),
              ContainsRegex("^unverified: the patch leaves the code that ran as it was"));
}

TEST_F(Verify, AChangeToAKernelOrABranchThatIsNotUsedIsUnverified) {
  write("kernels.cl",
        read_file("kernels.cl") + "__kernel void spare(__global float *v) { *v = 1; }\n");
  edit({{"kernels.cl", "  float sum = 0;\n",
         "  float sum = 0;\n#ifdef BIAS\n  sum = 5;\n#else\n  sum = 0.0f;\n#endif\n"}});
  EXPECT_THAT(verdict_of(verified_small(patch_of({{"kernels.cl", "*v = 1", "*v = 2"}}))),
              HasSubstr("unverified: the patch changes or adds spare"));
  EXPECT_THAT(verdict_of(verified_small(patch_of({{"kernels.cl", "sum = 5", "sum = 6"}}))),
              HasSubstr("unverified: the patch changes kernels.cl only in an #if branch"));
  EXPECT_THAT(verdict_of(verified_small(
                  patch_of({{"kernels.cl", "sum = 0.0f", "sum = in[i] > 0 && in[i] < 1e-5f"}}))),
              HasSubstr("wrong: ./app 4096 with smaller values"));
}

TEST_F(Verify, AHeaderThatMakeGeneratesFromAKernelIsMadeAgain) {
  write("Makefile", "app: app.c text.h\n\tcc app.c -o app -lOpenCL\n"
                    "text.h: kernels.cl\n\tsed 's/.*/\"&\\\\n\"/' kernels.cl > text.h\n");
  edit({{"host.h", "source = text;", "source =\n#include \"text.h\"\n;"}});
  must_run({"make"});
  EXPECT_EQ(verified_small(data("wrong-precision.patch")).at("verdict"), "wrong");
}

TEST_F(Verify, ACopyThatIsNeverWaitedForIsWrongHoweverSoonItEnds) {
  const std::string patch =
      patch_of({{"app.c", "level, CL_TRUE", "level, CL_FALSE"},
                {"app.c", "  printf(", "  system(\"sleep 0.2\");\n  printf("}});
  EXPECT_THAT(verdict_of(verified_small(patch)),
              HasSubstr("wrong: ./app 4096: the patched program never waits for its copy from "
                        "buffer 1 (16384 bytes, argument 2 of rectify)"));
}

TEST_F(Verify, WhatTheHostDoesWithTheResultsCountsToo) {
  EXPECT_THAT(
      verdict_of(verified_small(patch_of({{"app.c", "signal[n / 2]", "2 * signal[n / 2]"}}))),
      ContainsRegex("^unverified: .* prints `level 1.0` where the original prints `level 0.5`"));
  EXPECT_THAT(
      verdict_of(
          verified_small(patch_of({{"app.c", "signal[n / 2]);", "signal[n / 2]);\n  return 3;"}}))),
      ContainsRegex("^wrong: .* exited with status 3, and the original exited with status 0"));
}

TEST_F(Verify, ALaunchErrorThatTheProgramIgnoresIsWrong) {
  const std::string patch = patch_of({{"app.c", "  printf(",
                                       "  clEnqueueTask(queue, clCreateKernel(program, \"smooth\", "
                                       "NULL), 0, NULL, NULL);\n  printf("}});
  EXPECT_THAT(verdict_of(verified_small(patch)),
              ContainsRegex("^wrong: .* a launch fails with OpenCL error -52"));
}

TEST_F(Verify, APatchThatReliesOnZeroedMemoryIsWrong) {
  const std::string patch = patch_of(
      {{"app.c", "  for (int step", "  launch(\"add\", level, scratch, n);\n  for (int step"},
       {"kernels.cl", "__kernel void smooth(",
        "__kernel void add(__global float *out, __global const float *in, int n) {\n"
        "  out[get_global_id(0)] += in[get_global_id(0)];\n}\n__kernel void smooth("}});
  EXPECT_THAT(verdict_of(verified_small(patch)),
              HasSubstr("wrong: ./app 4096 with new memory not zeroed"));
}

// Each is wrong only for negative input, so it gets that far only if the rest is found equal.
TEST_F(Verify, CopiesMayBeCutUpAndMapped) {
  const Replacement no_magnitude{"kernels.cl", "fabs(in[i])", "in[i]"};
  const Replacement in_halves{
      "host.h", "clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, bytes, data, 0, NULL, NULL);",
      "for (size_t at = 0; at < bytes; at += bytes / 2)\n"
      "    clEnqueueWriteBuffer(queue, buffer, CL_FALSE, at, bytes / 2, (char *)data + at, 0, "
      "NULL, NULL);"};
  const Replacement mapped{
      "app.c",
      "clEnqueueReadBuffer(queue, level, CL_TRUE, 0, n * sizeof(float), signal, 0, NULL, NULL);",
      "for (int at = 0; at < n; at += n / 4)\n"
      "    __builtin_memcpy(signal + at, clEnqueueMapBuffer(queue, level, CL_TRUE, CL_MAP_READ, 4 "
      "* at, n, 0, NULL, NULL, NULL), n);"};
  const json found = verified_small(patch_of({no_magnitude, in_halves, mapped}));
  EXPECT_THAT(verdict_of(found), HasSubstr("wrong: ./app 4096 with other signs"));
}

TEST_F(Verify, WorkMovedToTheHostCannotBeShownRightOnVariedData) {
  const std::string patch = patch_of(
      {{"app.c", "  start(", "  for (int i = 0; i < n; i++) signal[i] *= 0.99f;\n  start("},
       {"app.c", "launch(\"rectify\", scratch, level, n);",
        "if (step) launch(\"rectify\", scratch, level, n);\n    else clEnqueueCopyBuffer(queue, "
        "level, scratch, 0, 0, 4 * n, 0, NULL, NULL);"}});
  const json found = verified_small(patch);
  EXPECT_EQ(found.at("runs").at(0).at("outcome"), "bitwise");
  EXPECT_THAT(verdict_of(found),
              ContainsRegex("^unverified: .* the patch changes what is uploaded"));
}

TEST_F(Verify, ASumInAnotherOrderNeedsAToleranceAndAVariationCanBeRuledOut) {
  const std::string patch =
      patch_of({{"kernels.cl", "int d = 0; d < 32; d++", "int d = 31; d >= 0; d--"},
                {"kernels.cl", "fabs(in[i])", "in[i]"}});
  EXPECT_THAT(verdict_of(verified_small(patch)), HasSubstr("wrong: ./app 4096: element"));
  const json found =
      verified_small(patch, {"--tolerance", "1e-5", "--skip", "signs", "--seed", "7"});
  EXPECT_EQ(found.at("results"), "tolerance");
  EXPECT_EQ(found.at("seed"), 7);
  EXPECT_EQ(found.at("runs").at(2).at("outcome"), "left_out");
}

TEST_F(Verify, AnOriginalThatDrawsNewDataEachTimeIsUnverified) {
  edit({{"app.c", "  start(",
         "  for (int i = 0; i < n; i++) signal[i] *= 1 + arc4random_uniform(9);\n  start("},
        {"kernels.cl", "fmin(sum / 32, 2.0f)", "sum / 32"}});
  EXPECT_THAT(verdict_of(verified_small(patch_of({{"kernels.cl", "sum / 32", "sum * 0.03125f"}}))),
              ContainsRegex("^unverified: .*differ from run to run.*fixed seed"));
}

TEST_F(Verify, SeedsThatAProgramAsksTheSystemForAreFixed) {
  write("seed.cpp",
        R"(#include <chrono>
#include <random>
extern "C" unsigned seed() {
  srand(std::chrono::system_clock::now().time_since_epoch().count());
  return rand() + std::random_device()();
})");
  write("Makefile", "app: app.c\n\tc++ -x c app.c -x c++ seed.cpp -o app -lOpenCL\n");
  edit({{"app.c", "  start(",
         "  unsigned seed(void);\n  srand(seed());\n"
         "  for (int i = 0; i < n; i++) signal[i] *= rand() % 9;\n  start("}});
  const json found = verified_small(wrong_steps);
  EXPECT_THAT(verdict_of(found), ContainsRegex("^wrong: ./app 4096: element"));
  EXPECT_THAT(found.at("notes").dump(), HasSubstr("all runs were given the same"));
}

TEST_F(Verify, APythonScriptGetsTheExtensionThatSetupBuilds) {
  edit({{"app.c", "int main(", "int run("}});
  fs::remove("Makefile");
  write("setup.py", R"(import subprocess
ext_modules = subprocess.run("cc -shared -fPIC app.c -o app.so -lOpenCL".split(), check=True)
)");
  write("app.so", "");
  write("run.py", R"(import ctypes, random
steps = random.random()
ctypes.CDLL("./app.so").run(2, (ctypes.c_char_p * 2)(b"", b"%d" % (4096 + 4096 * steps)))
)");
  const json found = verified({wrong_steps, "--", "/usr/bin/python3", "run.py"});
  EXPECT_EQ(found.at("build"), "/usr/bin/python3 setup.py build_ext --inplace");
  EXPECT_THAT(verdict_of(found), ContainsRegex("^wrong: .*run.py: element"));
}

TEST_F(Verify, OnlyAChangedSourceIsCompiledAgain) {
  write("other.c", "int other;\n");
  write("Makefile", "app: app.o other.o\n\tcc $^ -o $@ -lOpenCL\n"
                    "other.o: other.c\n\tgrep -q 'step < 4' app.c && cc -c $<\n");
  EXPECT_THAT(verdict_of(verified_small(wrong_steps)),
              ContainsRegex("^wrong: ./app 4096: element"));
}

TEST_F(Verify, BadInputEndsWithStatus2) {
  const auto error = [&](const std::string &patch) {
    return error_of({"verify", patch, "--", "./app", "64"});
  };
  EXPECT_THAT(error("missing.patch"), HasSubstr("cannot read missing.patch"));
  EXPECT_THAT(error_of({"verify", wrong_sign}), HasSubstr("name the program after --"));
  EXPECT_THAT(error(patch_of({{"app.c", "step < 4", "step < four"}})),
              ContainsRegex("the patched program does not build(.|\n)*four"));
  EXPECT_THAT(error(patch_of({{"kernels.cl", "sum / 32", "total / 32"}})),
              ContainsRegex("kernels do not build(.|\n)*total"));
  EXPECT_THAT(error_of({"verify", wrong_sign, "--output", "none.bin", "--", "./app", "64"}),
              HasSubstr("the original does not write none.bin"));
  edit({{"app.c", "  start(", "  return puts(\"no licence\"), 1;\n  start("}});
  EXPECT_THAT(error(wrong_sign),
              HasSubstr("the original fails: ./app 64 exited with status 1\n  no licence"));
  edit({{"app.c", "  start(", "  (start("}});
  EXPECT_THAT(error(wrong_sign), HasSubstr("the original does not build"));
}

using TuneProgram = Verify;

// With its divisor known, the kernel is several times as fast on any processor.
TEST_F(TuneProgram, FindsAWinnerAndRunsTheRebuiltProgram) {
  edit({{"kernels.cl", "for (int d = 0; d < 32; d++) sum += in[(i + d) % n];",
         "for (int d = 0; d < 32; d++) sum += in[(i + d) * 0x9e3779b97f4a7c15ul % (ulong)n % "
         "(ulong)n];"}});
  must_run({"make"});
  const json all = report(
      {"tune", "--budget", "6", "--kernel", "smooth", "--also", "1003", "--", "./app", "65536"});
  const json &kernel = all.at("kernels").at(0);
  EXPECT_THAT(kernel.at("moves"), Not(IsEmpty()));
  EXPECT_EQ(kernel.at("verified"), "bitwise");
  EXPECT_THAT(all.at("patch").get<std::string>(), HasSubstr("n == 65536"));
  EXPECT_THAT(verdict_of(all.at("program")), ContainsRegex("^(faster|same)"));
  EXPECT_EQ(all.at("program").at("runs").at(1).at("arguments"), json{"1003"});
}

TEST_F(TuneProgram, AddsTheLaunchesOfItsOtherRunsAtHalfTheWeight) {
  must_run({"make"});
  for (const std::string size : {"4096", "1003"})
    must_run(
        {installation_root() / "bin/spillway", "record", "-o", size + ".rec", "--", "./app", size});
  const Job job = jobs_from_recording(RecordingFile("4096.rec"),
                                      {.kernel_pattern = "smooth", .other_runs = {"1003.rec"}})
                      .jobs.at(0);
  ASSERT_EQ(job.samples.size(), 2);
  EXPECT_NEAR(job.samples[1].weight / job.samples[0].weight, 0.5, 0.01);
  EXPECT_THAT(propose(moves::multiples, job.evidence).schedules, IsEmpty());
}

TEST_F(TuneProgram, ReportsTheKernelsThatAreDoneWhenItIsStopped) {
  edit({{"kernels.cl", "for (int d = 0; d < 32; d++) sum += in[(i + d) % n];", "sum += in[i];"}});
  must_run({"make"});
  const Exit stopped = run({.arguments = {"sh", "-c", R"sh(
      "$0" tune --general --kernel '*' --apply --format json -o report.json -- ./app 4096 2>log &
      while kill -0 $! && [ "$(grep -c ': tuning on' log)" != 2 ]; do sleep 0.05; done
      kill $!; wait $!)sh",
                                          installation_root() / "bin/spillway"}});
  EXPECT_THAT(stopped.describe(), HasSubstr("143")) << read_file("log");
  const json all = json::parse(read_file("report.json"));
  EXPECT_EQ(all.at("interrupted"), true);
  EXPECT_GT(all.at("kernels").at(0).at("candidates").at("measured"), 0);
  EXPECT_THAT(all.at("kernels").at(0).at("tried").dump(), Not(HasSubstr("n = 4096")));
  EXPECT_THAT(all.at("kernels").at(1).at("skipped").dump(), HasSubstr("interrupted"));
  EXPECT_THAT(read_file("kernels.cl"), Not(HasSubstr("_body")));
}

TEST_F(TuneProgram, WithdrawsThePatchOfTheKernelThatBreaksTheProgram) {
  TuneResult result;
  for (const auto &[name, replacement] :
       {std::pair<const char *, Replacement>{"rectify", {"kernels.cl", "fabs(in[i])", "in[i]"}},
        {"smooth", {"kernels.cl", "sum / 32", "sum * 0.03125f"}}}) {
    const Edits edits = edits_of({replacement}, result.originals);
    result.kernels.push_back(
        {.name = name, .place = edits[0].span, .moves = {{.move = &moves::constants}}});
    result.kernel_patches.push_back({name, edits[0].span, edits});
    append(result.edits, edits);
  }
  result.patch = unified_diff(result.originals, result.edits);
  EXPECT_THAT(check_whole_program(result, {}).reason, HasSubstr("no program"));

  const ProgramCheck check = check_whole_program(result, {.program = {"./app", "4096"}});
  EXPECT_THAT(result.kernels[0].withdrawn, HasSubstr("wrong: ./app 4096 with other signs"));
  EXPECT_THAT(result.kernels[0].moves, IsEmpty());
  EXPECT_THAT(result.patch.text, Not(HasSubstr("+  if (i < n)")));
  EXPECT_THAT(result.kernels[1].withdrawn, Not(HasSubstr("wrong")));
  EXPECT_EQ(result.patch.text.empty(), !check.verification);
}

} // namespace
} // namespace spillway
