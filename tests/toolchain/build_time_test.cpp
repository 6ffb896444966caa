// What a build takes, and where it is stopped. No test here depends on how fast the machine is.
#include "harness/harness.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;

class BuildTime : public InFolder, public testing::WithParamInterface<const char *> {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_nvcc());
    REQUIRE_TOOL(find_nvdisasm());
    REQUIRE_TOOL(find_amd_device_libraries("gfx1100"));
    REQUIRE_TOOL(find_hip());
  }

  /// `large` has its loop, on line 5, unrolled so many times.
  Strings command(int copies, const Strings &options) const {
    write("k.cu", fmt::format(R"(__global__ void small(float *v) {{ v[threadIdx.x] *= 2; }}
__global__ void large(float *v, const int *next) {{
  int j = threadIdx.x;
#pragma unroll {0}
  for (int i = 0; i < {0}; i++) {{
    j = next[j + i];
    v[j] = v[j + 1] * v[j + 2] + i;
  }}
}})",
                              copies));
    Strings arguments{"explain", "k.cu", "--target", GetParam()};
    append(arguments, options);
    return arguments;
  }
};

TEST_P(BuildTime, IsGivenForEachStageAndKernelWithTheLoopBehindIt) {
  const json explained = report(command(256, {"--compile-time"}));
  const json &build = explained.at("builds").at(0);
  EXPECT_GE(build.at("stages").size(), 2);
  for (const json &stage : build.at("stages")) EXPECT_GT(stage.at("peak_bytes"), 0) << stage;
  EXPECT_GT(build.at("size").at("code_bytes"), 4 * 2000);
  EXPECT_GT(build.at("size").at("debug_bytes"), 0);
  const json &large = explained.at("kernels").at(0).at("compile_time");
  EXPECT_GT(large.at("seconds"), 0);
  EXPECT_GT(large.at("peak_bytes"), 1 << 20);
  EXPECT_EQ(large.at("loop").at("line"), 5);
  EXPECT_EQ(explained.at("kernels").at(1).at("compile_time").at("loop"), nullptr);
}

using AmpBuildTime = InFolder;

TEST_F(AmpBuildTime, FollowsTheCompilersThatTheDriverStarts) {
  REQUIRE_TOOL(find_ptxas());
  write("k.amp", R"(#include <amp.h>
using namespace concurrency;
void twice(array_view<float> v) { parallel_for_each(v.extent, [=](index<1> i) restrict(amp) { v[i] *= 2; }); })");
  const json stages = report({"explain", "k.amp", "--target", "sm_90", "--compile-time"})
                          .at("builds")
                          .at(0)
                          .at("stages");
  const auto clang = std::ranges::find(stages, json("compiler (clang)"),
                                       [](const json &one) { return one.at("stage"); });
  ASSERT_NE(clang, stages.end()) << stages;
  EXPECT_GT(clang->at("peak_bytes"), 50 << 20);
}

TEST_P(BuildTime, TheOptimisationLevelReachesDeviceCode) {
  const json plain = report(command(4, {"--opt", "0"})).at("kernels").at(0);
  const json best = report(command(4, {"--opt", "3"})).at("kernels").at(0);
  EXPECT_GT(plain.at("instructions"), best.at("instructions"));
  EXPECT_THAT(plain.at("findings").dump(), HasSubstr("unoptimised-build"));
  EXPECT_THAT(best.at("findings").dump(), Not(HasSubstr("unoptimised-build")));
  EXPECT_THAT(error_of(command(4, {"--opt", "4"})), HasSubstr("--opt"));
}

TEST_P(BuildTime, ACompilePastALimitIsStoppedWithItsLikelyCause) {
  const std::string slow = error_of(command(30000, {"--time-limit", "0.01"}));
  EXPECT_THAT(slow, HasSubstr("stopped at 0.01 s"));
  EXPECT_THAT(slow, HasSubstr("the loop at k.cu:5 is to be unrolled 30000 times"));
  EXPECT_THAT(error_of(command(30000, {"--memory-limit", "20M"})), HasSubstr("stopped at 20 MiB"));
  EXPECT_THAT(error_of(command(2, {"--memory-limit", "1M"})), HasSubstr("No loop or function"));
  EXPECT_THAT(error_of(command(2, {"--memory-limit", "lots"})), HasSubstr("such as 512M"));
}

INSTANTIATE_TEST_SUITE_P(Targets, BuildTime, testing::Values("sm_90", "gfx1100"));

} // namespace
} // namespace spillway
