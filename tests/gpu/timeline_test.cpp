// What a user sees around an edit: `timeline`, `profile`'s limits and floors, and `verify`.
#include "harness/harness.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;

class DiagnosisOnGpu : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_GPU();
    REQUIRE_TOOL(find_nvcc());
  }

  void build(const fs::path &source, const char *architecture) const {
    copy(project_file("tests/data") / source);
    must_run({*find_nvcc().path, "-O3", "-g", architecture, source.filename(), "-o", "app"});
  }
};

TEST_F(DiagnosisOnGpu, TimelineNamesTheRemedyAndIsSilentOnceItIsTaken) {
  copy(project_file("tests/data/timeline/case.h"));
  const std::map<std::string, std::set<std::string>> expected{
      {"aquifer_head", {"22 copy-once", "23 graph", "24 drop-wait"}},
      {"driven_oscillators", {"32 fuse"}},
      {"neuron_spikes", {"25 loop-in-kernel"}}};
  for (const auto &[name, findings] : expected) {
    build("timeline/" + name + ".cu", "-arch=native"); // with no PTX, so its source is needed
    const json slow = report({"timeline", "--", "./app"});
    std::set<std::string> found;
    for (const json &one : slow["findings"])
      found.insert(fmt::format("{} {}", one["line"].get<int>(), one["remedy"].get<std::string>()));
    EXPECT_EQ(found, findings) << name;
    build("timeline/" + name + ".expert.cu", "-arch=native");
    EXPECT_EQ(report({"timeline", "--", "./app"})["findings"], json::array()) << name;
  }
}

TEST_F(DiagnosisOnGpu, TheRemedyIsVerifiedAndRacecheckEndsThoughItsKernelIsInALoop) {
  REQUIRE_TOOL(find_compute_sanitizer());
  copy(project_file("tests/data/timeline/case.h"));
  build("timeline/driven_oscillators.cu", "-arch=native");
  const std::string name = "driven_oscillators.cu";
  write("fused.patch",
        run({.arguments = {"diff", "-u", "--label", "a/" + name, "--label", "b/" + name, name,
                           project_file("tests/data/timeline/driven_oscillators.expert.cu")}})
            .output);
  const json all = report({"verify", "fused.patch", "--", "./app"});
  EXPECT_EQ(all["verdict"], "faster");
  EXPECT_EQ(all["runs"].back()["tool"], "racecheck");
  EXPECT_EQ(all["runs"].back()["outcome"], "clean");
}

TEST_F(DiagnosisOnGpu, ProfileNamesEachLimitAndAProductHasAnArithmeticFloor) {
  build("profile/limits.cu", "-arch=native");
  const json all = report({"profile", "--kernel", "*", "--", "./app"});
  ASSERT_EQ(all["kernels"].size(), 11);
  double winnable_us = INFINITY;
  for (const json &kernel : all["kernels"]) {
    const std::string name = kernel["name"];
    const std::string limit = kernel["verdict"]["limit"];
    if (name == "matrix_product")
      EXPECT_EQ(kernel["floor"]["limit"], "arithmetic");
    else if (name == "spread_atomics")
      EXPECT_NE(limit, "atomics");
    else
      EXPECT_THAT(name, testing::StartsWith(limit));
    if (name == "sectors_of_a_small_table")
      EXPECT_NEAR(kernel["floor"]["bytes"].get<double>() / (32 << 20), 1, 0.12);
    EXPECT_LE(kernel["floor"]["winnable_us"], winnable_us);
    winnable_us = kernel["floor"]["winnable_us"];
  }
}

} // namespace
} // namespace spillway
