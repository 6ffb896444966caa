#include "harness/harness.h"
#include "harness/opencl_host.h"
#include "harness/schedules.h"
#include "tune/workload.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

class TuneOpenCl : public InFolder {
protected:
  TuneOpenCl() {
    copy(case_file("smooth.cl"));
    copy(case_file("smooth.toml"));
  }

  /// Applies the constants and the first unroll proposal, whether or not they would win.
  void apply_constants_and_unroll(const fs::path &launch_file) const {
    const Job job = jobs_from_launch_file(launch_file, {}, outside / "launch").jobs.at(0);
    const Schedule plan = first_of({&moves::constants, &moves::unroll}, job.evidence);
    apply(unified_diff(job.evidence.texts(), apply_schedule(job.evidence, plan).edits).text);
  }

  static void expect_smooth_unchanged() {
    const std::string original = read_file(case_file("smooth.cl"));
    for (const auto &[size, radius] :
         {std::pair{1048576, 4}, {1048576, 3}, {1000, 4}, {4097, 0}, {77, 20}, {1, 1}}) {
      const std::vector<float> in = random_floats(size);
      std::vector<float> expected(size);
      for (int i = 0; i < size; ++i)
        for (int d = -radius; d <= radius; ++d) expected[i] += in[(i + d + size) % size];
      const size_t global = (size + 31) / 32 * 32;
      EXPECT_TRUE(run_opencl(original, "smooth", in, {size, radius}, global, 32) == expected);
      EXPECT_TRUE(run_opencl(read_file("smooth.cl"), "smooth", in, {size, radius}, global, 32) ==
                  expected)
          << size << ", " << radius;
    }
  }
};

TEST_F(TuneOpenCl, SmoothWithConstantsAndUnrollingGivesTheOriginalsResultsForOtherSizesAndRadii) {
  apply_constants_and_unroll("smooth.toml");
  ASSERT_THAT(read_file("smooth.cl"), HasSubstr("smooth_body(out, in, 1048576, 4);"));
  expect_smooth_unchanged();
  REQUIRE_TOOL(find_clang());
  must_run({*find_clang().path, "-cl-std=CL1.1", "-fsyntax-only", "smooth.cl"});
}

// What wins depends on the clock, so this holds the report to itself and the patch to the results.
TEST_F(TuneOpenCl, TheCommandsOwnPatchKeepsSmoothRight) {
  const nlohmann::json all =
      report({"tune", "smooth.toml", "--budget", "6", "--patch", "smooth.patch"});
  const nlohmann::json &kernel = all.at("kernels").at(0);
  EXPECT_EQ(kernel.at("name"), "smooth");
  EXPECT_EQ(kernel.at("verified"),
            kernel.at("moves").empty() ? nlohmann::json() : nlohmann::json("bitwise"));
  EXPECT_GT(kernel.at("candidates").at("measured"), 0);
  EXPECT_EQ(kernel.at("candidates").at("wrong"), 0);
  EXPECT_DOUBLE_EQ(kernel.at("speedup"),
                   kernel.at("baseline_us").get<double>() / kernel.at("best_us").get<double>());
  const std::string patch = read_file("smooth.patch");
  EXPECT_EQ(all.at("patch"), patch);
  EXPECT_EQ(patch.empty(), kernel.at("moves").empty());
  EXPECT_EQ(patch.empty(), kernel.at("speedup") == 1);
  for (const nlohmann::json &move : kernel.at("moves")) EXPECT_EQ(move.at("class"), "exact");

  ASSERT_EQ(read_file("smooth.cl"), read_file(case_file("smooth.cl")));
  apply(patch);
  expect_smooth_unchanged();
}

TEST_F(TuneOpenCl, LocalVariablesStayInTheKernelWhenItsBodyMovesOut) {
  write("side.h", "#define SIDE 64\n");
  const std::string original = R"(#include "side.h"
__kernel void k(__global float *out, __global const float *in, int taps) {
    __local float tile[2][SIDE], first;
    int t = get_local_id(0), size = get_local_size(0);
    tile[1][t] = in[get_global_id(0)];
    if (t == 0) first = in[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < taps; j++) out[get_global_id(0)] += tile[1][(t + j) % size] + first;
}
)";
  write("k.cl", original);
  apply_constants_and_unroll(
      write("k.toml",
            "source = 'k.cl'\nkernel = 'k'\nglobal = 256\nblock = 64\nargs = [{ buffer = 'float', "
            "count = 256, "
            "fill = 'zero' }, { buffer = 'float', count = 256, fill = 'random' }, { int = 5 }]\n"));
  const std::string patched = read_file("k.cl");
  EXPECT_THAT(patched, HasSubstr("int taps, __local float tile[2][SIDE], __local float *first) {"));
  EXPECT_THAT(patched, HasSubstr("    if (taps == 5)\n        "
                                 "k_body(out, in, 5, tile, &first);"));
  const auto results = [&](const std::string &source, int taps, size_t block) {
    return run_opencl(replaced(source, "#include \"side.h\"", "#define SIDE 64"), "k",
                      random_floats(256), {taps}, 256, block);
  };
  for (const auto &[taps, block] : {std::pair{5, 64}, {5, 32}, {9, 64}})
    EXPECT_EQ(results(patched, taps, block), results(original, taps, block));
}

TEST_F(TuneOpenCl, PaddingAndRestrictAreExactAndFloatMovesNeedATolerance) {
  write(
      "smooth.cl",
      R"(__kernel void smooth(__global float *out, __global const float *in, int size, int radius) {
  __local float tile[8][8];
  const int t = get_local_id(0), i = get_global_id(0);
  tile[t / 8][t % 8] = in[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  const float v = tile[t % 8][t / 8] * 0.3 + 0.1;
  out[i] = exp(v) / (v + radius) + v / sqrt(v + 1);
}
)");
  Job job = jobs_from_launch_file("smooth.toml", {}, outside / "launch").jobs.at(0);
  for (const Move *move : {&moves::single_precision, &moves::fast_intrinsics})
    EXPECT_THAT(propose(*move, job.evidence).refusals, ElementsAre(HasSubstr("--tolerance")));
  job.evidence.has_tolerance = true;
  const auto compared = [&](const Schedule &plan) {
    const Verdict verdict = verdict_of(job, plan, 1e-3, Effort::quick);
    EXPECT_EQ(verdict.outcome, Outcome::measured) << verdict.reason;
    return verdict.comparison.verdict;
  };
  EXPECT_EQ(compared(first_of({&moves::padding, &moves::no_alias}, job.evidence)),
            Comparison::identical);
  const Schedule lossy =
      first_of({&moves::single_precision, &moves::fast_intrinsics}, job.evidence);
  EXPECT_EQ(lossy.size(), 4);
  EXPECT_EQ(compared(lossy), Comparison::within_tolerance);
}

TEST_F(TuneOpenCl, ALocalArrayWhoseSizeIsTakenCannotBecomeAParameter) {
  write("smooth.cl", replaced(read_file("smooth.cl"), "  float sum = 0.0f;",
                              "  __local float t[8];\n  float sum = sizeof t;"));
  const Job job = jobs_from_launch_file("smooth.toml", {}, outside / "launch").jobs.at(0);
  EXPECT_THAT(proposed(moves::constants, job.evidence), IsEmpty());
}

TEST_F(TuneOpenCl, ABlockSizeIsOnlyEverAdvice) {
  const std::vector<Schedule> proposals =
      proposed(moves::block_size,
               jobs_from_launch_file("smooth.toml", {}, outside / "launch").jobs.at(0).evidence);
  ASSERT_THAT(proposals, Not(IsEmpty()));
  for (const Schedule &plan : proposals) EXPECT_EQ(plan.at(0).move_class, MoveClass::advice);
}

TEST_F(TuneOpenCl, AKernelThatWritesNothingIsLeftAlone) {
  write("smooth.cl", replaced(read_file("smooth.cl"), "out[i] = sum;", ""));
  const nlohmann::json kernel = report({"tune", "smooth.toml"}).at("kernels").at(0);
  EXPECT_THAT(kernel.at("skipped").get<std::string>(), HasSubstr("changes no memory"));
  EXPECT_TRUE(kernel.at("verified").is_null());
}

TEST_F(TuneOpenCl, BuffersTooSmallForTheLaunchAreBadInput) {
  write("smooth.cl", replaced(read_file("smooth.cl"), "out[i] =", "out[(long)i << 24] ="));
  EXPECT_THAT(error_of({"tune", "smooth.toml"}), HasSubstr("the launch does not fit its kernel"));
}

} // namespace
} // namespace spillway
