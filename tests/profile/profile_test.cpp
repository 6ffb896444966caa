// `profile` on the CPU. Every expected count is worked out by hand.
#include "harness/harness.h"
#include "harness/simulated.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::Contains;

class Profiling : public InFolder {
protected:
  void use(const fs::path &file) {
    copy(file);
    source = file.filename();
  }

  void profile(const fs::path &launch, Strings options = {}) {
    options.insert(options.begin(), {"profile", launch, "--simulate"});
    kernel = report(options).at("kernels").at(0);
  }

  void profile(const std::string &name, int threads, int block, int n,
               const Strings &options = {}) {
    profile(launch_of(source, name, threads, block, n), options);
  }

  /// Of the line that ends in this text.
  int number_of(const std::string &text) const {
    const std::string whole = read_file(source);
    const size_t at = whole.find(text + "\n");
    EXPECT_NE(at, std::string::npos) << text;
    return 1 + std::ranges::count(whole.substr(0, at), '\n');
  }

  json row(const std::string &text, const char *list = "lines") const {
    for (const json &one : kernel.at(list))
      if (one.at("line") == number_of(text)) return one;
    ADD_FAILURE() << "no counts for: " << text;
    return {};
  }

  /// Each as `LINE CHECK: MESSAGE`.
  Strings findings(const char *severity) const {
    Strings found;
    for (const json &one : kernel.at("findings"))
      if (one.at("severity") == severity)
        found.push_back(fmt::format("{} {}: {}", one.at("line").get<int>(),
                                    one.at("check").get<std::string>(),
                                    one.at("message").get<std::string>()));
    return found;
  }

  std::string at(const std::string &text, const std::string &finding) const {
    return fmt::format("{} {}", number_of(text), finding);
  }

  std::string source;
  json kernel;
};

class ProfileCuda : public Profiling {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_nvcc());
    use(project_file("tests/data/profile/counts.cu"));
  }
};

TEST_F(ProfileCuda, TheVerdictNamesAtomicsConstantsAndASmallGrid) {
  use(project_file("tests/data/profile/contention.cu"));
  const auto limit_of = [&](const char *name, int threads, int n) {
    profile(name, threads, 64, n);
    return kernel["verdict"]["limit"];
  };
  EXPECT_EQ(limit_of("bins", 16384, 1), "atomics");
  EXPECT_EQ(kernel["verdict"]["lines"][0]["line"], number_of("atomicAdd(&out[I % n], in[I]);"));
  EXPECT_EQ(limit_of("bins", 16384, 16384), "instructions");
  EXPECT_EQ(limit_of("lookups", 16384, 32), "constant_memory");
  EXPECT_EQ(limit_of("lookups", 16384, 1), "instructions");
  EXPECT_EQ(limit_of("serial", 128, 1000), "grid");
  EXPECT_NE(limit_of("serial", 16384, 1000), "grid");
}

TEST_F(ProfileCuda, AnAsynchronousCopyRunsAndCountsOnBothSides) {
  use(project_file("tests/data/profile/contention.cu"));
  profile("staged", 64, 64, 16);
  const json copying = row(R"("l"(in + I), "r"(bytes));)");
  EXPECT_EQ(copying["bank_conflict_ways"], 2);
  EXPECT_EQ(copying["sectors"], 48 * sizeof(float) / 32);
  EXPECT_THAT(findings("error"), IsEmpty());
  const auto memory = SimulatedLaunch("launch.toml", "sm_90").run().memory;
  for (size_t i = 0; i < 64; ++i)
    EXPECT_EQ(memory.at("argument 1").substr(4 * i, 4),
              i < 16 ? std::string(4, '\0') : memory.at("argument 2").substr(4 * (63 - i), 4));
}

class ProfileOpenCl : public Profiling {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_clang());
    use(project_file("tests/data/profile/counts.cl"));
  }
};

TEST_F(ProfileCuda, TransposeHasThirtyTwoWaysAndOneWhenPadded) {
  use(case_file("transpose.cu"));
  copy(case_file("transpose.toml"));
  profile("transpose.toml");
  EXPECT_EQ(kernel["simulated"], true);
  EXPECT_TRUE(kernel["measured"].is_null());
  EXPECT_EQ(row("clean: bank-conflict")["bank_conflict_ways"], 1);
  const json read = row("expect: bank-conflict");
  EXPECT_EQ(read["file"], "transpose.cu");
  EXPECT_EQ(read["bank_conflict_ways"], 32);
  EXPECT_EQ(read["executions"], 256 * 256 / 32);
  EXPECT_EQ(read["bank_conflicts"], 31 * 256 * 256 / 32);
  EXPECT_EQ(read["sectors_per_request"], 4);
  EXPECT_EQ(read["lane_utilization"], 1);
  EXPECT_EQ(kernel["verdict"]["limit"], "shared_memory");
  EXPECT_THAT(findings("warning"), ElementsAre(HasSubstr("7 bank-conflict: the load has 32-way")));
  EXPECT_THAT(spillway({"profile", "transpose.toml", "--simulate"}).output,
              AllOf(HasSubstr("simulated on the CPU"), Not(HasSubstr(" us"))));

  write(source, replaced(read_file(source), "[32][32]", "[32][33]"));
  profile("transpose.toml");
  EXPECT_EQ(row("expect: bank-conflict")["bank_conflict_ways"], 1);
  EXPECT_THAT(kernel["findings"], IsEmpty());
}

TEST_F(ProfileCuda, BanksServeBroadcastsAndWideAccessesAsTheHardwareDoes) {
  for (const auto &[stride, words, pairs, bytes] :
       {std::array{1, 1, 1, 1}, {2, 2, 2, 1}, {3, 1, 1, 1}, {16, 16, 16, 4}, {32, 32, 16, 8}}) {
    profile("banks", 64, 64, stride);
    EXPECT_EQ(row("strided")["bank_conflict_ways"], words) << stride;
    EXPECT_EQ(row("two wide")["bank_conflict_ways"], pairs) << stride;
    EXPECT_EQ(row("bytes")["bank_conflict_ways"], bytes) << stride;
  }
  EXPECT_EQ(row("four words of a bank")["bank_conflict_ways"], 4);
  EXPECT_EQ(row("broadcast")["bank_conflict_ways"], 1);
  EXPECT_EQ(row("four wide")["bank_conflict_ways"], 1);
  EXPECT_EQ(row("atomic")["bank_conflict_ways"], 8);
  EXPECT_EQ(row("strided")["global_requests"], 0);
  EXPECT_THAT(findings("error"), IsEmpty());
}

TEST_F(ProfileCuda, SectorsAreCountedForEachRequest) {
  for (const auto &[stride, sectors] : {std::pair{0, 1}, {1, 4}, {2, 8}, {9, 32}}) {
    profile("sectors", 256, 64, stride);
    EXPECT_EQ(row("gathered")["sectors_per_request"], sectors);
  }
  EXPECT_EQ(row("shifted")["sectors_per_request"], 5);
  EXPECT_EQ(row("one address")["sectors_per_request"], 1);
  EXPECT_EQ(row("vector")["sectors_per_request"], 16);
  EXPECT_EQ(row("in order")["sectors"], 256 / 8);
  EXPECT_THAT(findings("warning"), ElementsAre(HasSubstr(at("gathered", "uncoalesced"))));

  profile("sectors", 256, 64, 1, {"--blocks", "2"});
  EXPECT_EQ(row("in order")["sectors"], 128 / 8);
  EXPECT_THAT(kernel["notes"].dump(), HasSubstr("2 of its 4 blocks"));
}

TEST_F(ProfileCuda, AGenericAccessCountsWhereItLands) {
  profile("generic", 32, 32, 4);
  EXPECT_EQ(row("either space")["executions"], 2);
  EXPECT_EQ(row("either space")["bank_conflict_ways"], 4);
  EXPECT_EQ(row("either space")["sectors"], 4);
}

TEST_F(ProfileCuda, LanesPartAtBranchesAndJoinAfterThem) {
  profile("branches", 128, 128, 2);
  EXPECT_EQ(row("parts")["divergent_branches"], 4);
  EXPECT_EQ(row("a quarter")["lane_utilization"], 0.25);
  EXPECT_EQ(row("whole warps")["divergent_branches"], 0);
  EXPECT_EQ(row("one warp")["executions"], 1);
  EXPECT_EQ(row("trips")["executions"], 4 * 7);
  EXPECT_EQ(row("trips")["lane_utilization"], 0.5); // 7/8, 6/8, ... 1/8
  EXPECT_EQ(row("uneven", "loops")["divergent_branches"], 4 * 7);
  EXPECT_EQ(row("joined")["executions"], 4);
  EXPECT_EQ(row("joined")["lane_utilization"], 1);
  EXPECT_EQ(row("joined")["mix"]["double"], 4 * 3); // two conversions and a multiply-add
  EXPECT_EQ(row("joined")["mix"]["memory"], 4 * 2);

  profile("sectors", 40, 40, 1);
  EXPECT_EQ(kernel["total"]["lane_utilization"], 40.0 / 64);
  EXPECT_THAT(kernel["findings"], IsEmpty());
}

TEST_F(ProfileCuda, FaultsComeWithTheirLineAndThread) {
  const auto errors = [&](const char *name, int n) {
    profile(name, 128, 64, n);
    return findings("error");
  };
  EXPECT_THAT(errors("leaves_early", 40),
              ElementsAre(at("missed", "divergent-barrier: thread (40, 0, 0) of block (0, 0, 0) "
                                       "misses this barrier: it has ended")));
  EXPECT_THAT(errors("races", 0),
              Contains(AllOf(HasSubstr(at("second touch", "shared-race: the load by thread")),
                             HasSubstr(fmt::format("on line {}", number_of("first touch"))),
                             HasSubstr("of `tile`"))));
  EXPECT_THAT(
      errors("strays", 1),
      ElementsAre(at("past the tile", "out-of-bounds: the store by thread (63, 0, 0) of block "
                                      "(0, 0, 0) is at byte 256 of `tile`, which has 256")));
  EXPECT_THAT(errors("strays", 2), ElementsAre(AllOf(HasSubstr(at("before the input", "out-of")),
                                                     HasSubstr("byte -4 of `in`"))));
  EXPECT_THAT(errors("strays", 3), ElementsAre(AllOf(HasSubstr(at("past the output", "out-of")),
                                                     HasSubstr("byte 262144 of `out`"))));
  EXPECT_THAT(errors("strays", 4), ElementsAre(HasSubstr(at("asserts", "trap: thread (9, 0, 0)"))));
  for (const auto &[name, n] :
       {std::pair{"leaves_early", 64}, {"races", 1}, {"strays", 0}, {"cooperates", 1}})
    EXPECT_THAT(errors(name, n), IsEmpty()) << name;
}

TEST_F(ProfileCuda, WhatCannotRunIsRefusedByNameOnceItIsReached) {
  const auto refusal = [&](int n, const char *seconds = "60") {
    return error_of({"profile", launch_of(source, "refused", 32, 32, n), "--simulate",
                     "--time-limit", seconds});
  };
  EXPECT_THAT(refusal(1),
              HasSubstr(fmt::format("in inline assembly, at counts.cu:{}", number_of("assembly"))));
  EXPECT_THAT(refusal(2), HasSubstr("the tensor instruction `movmatrix"));
  EXPECT_THAT(refusal(3, "0.2"), HasSubstr("had not ended after 0.2 s"));
  profile("refused", 32, 32, 0);
  EXPECT_TRUE(kernel["skipped"].is_null());
}

TEST_F(ProfileCuda, BadUsageGetsAClearError) {
  const std::string launch = launch_of(source, "banks", 64, 64, 1);
  EXPECT_THAT(error_of({"profile"}), HasSubstr("a recording, a launch file, or --"));
  EXPECT_THAT(error_of({"profile", source}), HasSubstr("needs a launch file"));
  EXPECT_THAT(error_of({"profile", launch, "--simulate", "--time", "counts.cu:5-9"}),
              HasSubstr("clock of an NVIDIA GPU"));
  EXPECT_THAT(error_of({"profile", launch, "--time", "counts.cu:9-5"}),
              HasSubstr("FILE:FIRST-LAST"));
  EXPECT_THAT(error_of({"profile", launch, "--target", "cayman"}), HasSubstr("not for cayman"));
  EXPECT_THAT(error_of({"profile", launch, "-o", launch}), HasSubstr("launch.toml"));
}

TEST_F(ProfileCuda, ARecordingFromAGpuGetsItsRecordedResults) {
  use(project_file("tests/data/programs/tiny.cu"));
  profile(project_file("tests/data/recordings/v1.rec"), {"--target", "sm_90"});
  EXPECT_EQ(kernel["name"], "count_up");
  EXPECT_EQ(kernel["total"]["divergent_branches"], 1); // 60 of 64 threads have work
  EXPECT_THAT(kernel["notes"], IsEmpty());
}

TEST_F(ProfileCuda, TraceStackingIsBlamedOnItsInnerLoopAndNotOnTrigonometry) {
  use(project_file("bench/programs/trace_stack.cu"));
  copy(project_file("bench/programs/host.h"));
  profile(write("stack.toml", R"(source = "trace_stack.cu"
kernel = "trace_stack"
global = [52224]
block = [256]
args = [{ buffer = "float", count = 52224, fill = "zero" },
        { buffer = "float", count = 8192, fill = "random", range = [-1, 1] },
        { buffer = "float", count = 64, fill = "random", range = [-200, 200] },
        { int = 12 }, { int = 17 }, { int = 5 }, { float = 0.2 }])"));
  std::vector<int> named;
  for (const json &place : kernel["verdict"]["lines"]) named.push_back(place["line"]);
  // nvcc makes selects of the test against `mute`.
  EXPECT_THAT(named, ElementsAre(number_of("trace < traces; trace++) {"), number_of("continue;")));
  EXPECT_THAT(findings("error"), IsEmpty());
}

TEST_F(ProfileOpenCl, TheTargetGivesTheWavesAndTheBanks) {
  profile("mixed", 128, 128, 2, {"--target", "gfx942"});
  EXPECT_EQ(kernel["wave_size"], 64);
  EXPECT_EQ(row("strided")["executions"], 2);
  EXPECT_EQ(row("strided")["bank_conflict_ways"], 2);   // half a wave at a time
  EXPECT_EQ(row("gathered")["sectors_per_request"], 8); // of 64 bytes
  EXPECT_EQ(row("half")["divergent_branches"], 1);
  EXPECT_EQ(row("first lanes")["lane_utilization"], 0.5);
  for (const auto &[target, sectors] : {std::pair{"gfx1100", 4}, {"sm_90", 8}}) {
    profile("mixed", 128, 128, 2, {"--target", target});
    EXPECT_EQ(row("strided")["executions"], 4);
    EXPECT_EQ(row("strided")["bank_conflict_ways"], 2);
    EXPECT_EQ(row("gathered")["sectors_per_request"], sectors);
    EXPECT_EQ(row("half")["divergent_branches"], 0);
  }
}

TEST_F(ProfileOpenCl, FaultsComeWithTheirLineAndThread) {
  const auto errors = [&](int n) {
    profile("faults", 128, 128, n);
    return findings("error");
  };
  EXPECT_THAT(errors(0), IsEmpty());
  EXPECT_THAT(errors(1), Contains(HasSubstr(at("last", "shared-race"))));
  EXPECT_THAT(errors(2),
              Contains(HasSubstr(at("missed", "divergent-barrier: thread (100, 0, 0)"))));
  EXPECT_THAT(errors(3), ElementsAre(HasSubstr(at("last", "out-of-bounds"))));
}

} // namespace
} // namespace spillway
