// The probes that count on a GPU. Run in the simulator, they must count what it counts itself.
#include "harness/harness.h"
#include "harness/simulated.h"
#include "profile/machine_weights.h"
#include "profile/on_gpu.h"
#include "profile/probes.h"

#include <nlohmann/json.hpp>

#include <cstring>

namespace spillway {
namespace {

const std::vector<std::pair<std::string, int>> launches{
    {"banks", 2}, {"banks", 0}, {"sectors", 3}, {"generic", 4}, {"branches", 1}, {"cooperates", 1}};

class Probes : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_nvcc());
    copy(project_file("tests/data/profile/counts.cu"));
  }

  static std::vector<uint64_t> counters_of(const Simulated &run) {
    const std::string &bytes = run.memory.at(counters_symbol);
    std::vector<uint64_t> counters(bytes.size() / sizeof(uint64_t));
    std::memcpy(counters.data(), bytes.data(), bytes.size());
    return counters;
  }
};

TEST_F(Probes, CountAsTheSimulatorDoesAndChangeNoResult) {
  for (const auto &[kernel, n] : launches) {
    const SimulatedLaunch launch(launch_of("counts.cu", kernel, 64, 64, n), "sm_90");
    const CountingProbes probes({launch.built.ir, launch.symbol},
                                probe_library(launch.built.target));
    const Simulated plain = launch.run();
    const Simulated probed = launch.run(probes.ptx);
    EXPECT_TRUE(probed.memory.at("argument 1") == plain.memory.at("argument 1")) << kernel;
    const std::vector<Counts> counted = probes.counts_from(counters_of(probed));
    ASSERT_EQ(counted.size(), plain.counts.size());
    for (size_t i = 0; i < counted.size(); ++i)
      EXPECT_EQ(counted[i], plain.counts[i]) << kernel << ", step " << i;
  }
}

TEST_F(Probes, CountAtomicsConstantsAndAsynchronousCopiesAsTheSimulatorDoes) {
  copy(project_file("tests/data/profile/contention.cu"));
  for (const char *kernel : {"bins", "lookups", "staged_wide"}) {
    const SimulatedLaunch launch(launch_of("contention.cu", kernel, 128, 64, 12), "sm_90");
    const CountingProbes probes({launch.built.ir, launch.symbol},
                                probe_library(launch.built.target));
    const Simulated plain = launch.run();
    const std::vector<uint64_t> counters = counters_of(launch.run(probes.ptx));
    EXPECT_EQ(probes.counts_from(counters), plain.counts) << kernel;
    EXPECT_EQ(atomics_from(counters).turns, plain.atomics.turns) << kernel;
    // Each of 4 warps has 32 lanes at 12 addresses, so 3 at the first.
    EXPECT_EQ(plain.atomics.hottest(), kernel == std::string("bins") ? 4 * 3 : 0);
    EXPECT_NO_THROW(assemble_probed(probes.ptx, launch.built, 64)) << kernel;
  }
}

TEST_F(Probes, CountEachSectorOnceHoweverOftenItIsTouched) {
  copy(project_file("tests/data/profile/contention.cu"));
  for (const int threads : {256, 65536}) {
    const SimulatedLaunch launch(launch_of("contention.cu", "serial", threads, 64, 8), "sm_90");
    const CountingProbes probes({launch.built.ir, launch.symbol},
                                probe_library(launch.built.target));
    const double expected = (threads / 8.0) + 1; // of `out`, and of `in`
    EXPECT_NEAR(distinct_sectors_from(counters_of(launch.run(probes.ptx))) / expected, 1, 0.15);
  }
}

TEST_F(Probes, AssembleForTheOldestAndTheNewestGpuAndLeaveRoomForTheBlock) {
  for (const char *target : {"sm_75", "sm_120"}) {
    const SimulatedLaunch launch(launch_of("counts.cu", "generic", 1024, 1024, 1), target);
    const CountingProbes probes({launch.built.ir, launch.symbol},
                                probe_library(launch.built.target));
    const Build probed = assemble_probed(probes.ptx, launch.built, 1024);
    const Kernel &kernel = *probed.binary.find(launch.symbol);
    EXPECT_GT(kernel.instructions, launch.built.binary.find(launch.symbol)->instructions);
    EXPECT_LE(kernel.resources.registers, 64);
  }
}

TEST_F(Probes, GiveAWarpNoReasonToStayInParts) {
  REQUIRE_TOOL(find_nvdisasm());
  const SimulatedLaunch launch(launch_of("counts.cu", "branches", 64, 64, 1), "sm_90");
  const CountingProbes probes({launch.built.ir, launch.symbol}, probe_library(launch.built.target));
  write_file("probed.cubin", assemble_probed(probes.ptx, launch.built, 64).bytes);
  const std::string listing = must_run({*find_nvdisasm().path, "-c", "probed.cubin"});
  EXPECT_THAT(listing, HasSubstr("BSYNC"));
  EXPECT_EQ(listing.find("YIELD"), std::string::npos);
}

// The simulator's clock counts instructions, and the reads at a loop's exits are among them.
TEST_F(Probes, TimeARegionWhereverItIsEnteredAndLeft) {
  write("timed.cu", R"(__global__ void k(float *out, const float *in, int n) {
  float x = in[threadIdx.x] / 4, y = x;
#pragma unroll 1
  for (int i = 0; i < n; i++) { x = x * x + 0.25f; if (x > 1e9f) return; }
#pragma unroll 1
  for (int i = 0; i < 3 * n; i++) { y = y * y - 0.25f; if (y > 1e9f) return; }
  out[threadIdx.x] = x + y;
})");
  const SimulatedLaunch launch(launch_of("timed.cu", "k", 64, 64, 500), "sm_90");
  SourceFiles files;
  const auto timed = [&](int first, int last) {
    return with_timing_probes(
        {launch.built.ir, launch.symbol}, probe_library(launch.built.target),
        [&](const IrStep &step) { return is_within(step, {{"timed.cu", first}, last}, files); });
  };
  EXPECT_FALSE(timed(20, 30));
  for (const auto &[first, last, share] : {std::tuple{4, 4, 0.25}, {6, 6, 0.75}, {2, 7, 1.0}}) {
    const std::string ptx = timed(first, last).value();
    const Simulated run = launch.run(ptx);
    EXPECT_NEAR(share_from(counters_of(run)), share, 0.06) << first;
    EXPECT_TRUE(run.memory.at("argument 1") == launch.run().memory.at("argument 1"));
    EXPECT_NE(assemble_probed(ptx, launch.built, 64).binary.find(launch.symbol), nullptr);
  }
}

TEST_F(Probes, TheMachineCodeGivesTheInstructionsAndTellsABranchFromAPredicate) {
  REQUIRE_TOOL(find_nvdisasm());
  write("weighed.cu", R"(__global__ void straight(float *out, const float *in, int n) {
  if (threadIdx.x == n) out[0] = 1;
  out[threadIdx.x + 1] = in[threadIdx.x % n];
}
__global__ void uneven(float *out, const float *in, int n) {
#pragma unroll 1
  for (int i = 0; i <= threadIdx.x % 4; i++) out[threadIdx.x] += in[i];
})");
  const auto total_of = [](const SimulatedLaunch &launch) {
    Simulated run = launch.run();
    weigh_by_machine_code({launch.built.ir, launch.symbol},
                          machine_code_of(launch.built, launch.symbol), run);
    Tally total;
    for (size_t i = 0; i < run.steps.size(); ++i) total.add(run.steps[i], run.counts[i]);
    return total;
  };
  const SimulatedLaunch straight(launch_of("weighed.cu", "straight", 64, 64, 3), "sm_90");
  const Tally predicated = total_of(straight);
  EXPECT_EQ(predicated.divergent, 1);
  EXPECT_EQ(predicated.machine_divergent, 0);
  // Two warps issue each instruction but the one after the end.
  EXPECT_EQ(predicated.slots, 2 * (straight.built.binary.find(straight.symbol)->instructions - 1));
  EXPECT_EQ(total_of({launch_of("weighed.cu", "uneven", 64, 64, 3), "sm_90"}).machine_divergent, 6);
}

TEST_F(Probes, WhatIsHoistedFromALoopIsNotCountedAtEachTrip) {
  REQUIRE_TOOL(find_nvdisasm());
  write("hoisted.cu", R"(__global__ void k(float *out, const float *in, int n) {
#pragma unroll 1
  for (int i = 0; i < 1000; i++) out[threadIdx.x] += in[(i + threadIdx.x) / n];
})");
  const SimulatedLaunch launch(launch_of("hoisted.cu", "k", 32, 32, 3), "sm_90");
  Simulated run = launch.run();
  weigh_by_machine_code({launch.built.ir, launch.symbol},
                        machine_code_of(launch.built, launch.symbol), run);
  Tally total;
  for (size_t i = 0; i < run.steps.size(); ++i) total.add(run.steps[i], run.counts[i]);
  const double trip = report({"explain", "hoisted.cu"})["kernels"][0]["loops"][0]["instructions"];
  EXPECT_NEAR(total.slots, 1000 * trip, 50);
}

// Nsight Compute finds no conflict in these two on an H100, though their PTX has 2 and 32 ways.
TEST_F(Probes, AccessesThatPtxasMergesAndIncrementsThatItCountsHaveNoConflict) {
  REQUIRE_TOOL(find_nvdisasm());
  for (const char *kernel : {"merged", "counted"}) {
    const nlohmann::json total = report(
        {"profile", launch_of(project_file("tests/data/profile/assembled.cu"), kernel, 32, 32, 0),
         "--simulate", "--target", "sm_90"})["kernels"][0]["total"];
    EXPECT_GT(total["bank_turns"], 0) << kernel;
    EXPECT_EQ(total["bank_conflicts"], 0) << kernel;
  }
}

using ProbesOnGpu = Probes;

TEST_F(ProbesOnGpu, CountWhatTheCpuDoes) {
  REQUIRE_GPU();
  write("counts.cu",
        read_file("counts.cu") + read_file(project_file("tests/data/profile/assembled.cu")));
  std::vector<std::pair<std::string, int>> all{{"merged", 0}, {"counted", 0}};
  all.insert(all.end(), launches.begin(), launches.end());
  for (const auto &[kernel, n] : all) {
    const std::string launch = launch_of("counts.cu", kernel, 64, 64, n);
    nlohmann::json gpu = report({"profile", launch})["kernels"][0];
    nlohmann::json cpu =
        report({"profile", launch, "--simulate", "--target", gpu["target"]})["kernels"][0];
    for (nlohmann::json *kind : {&gpu, &cpu})
      for (nlohmann::json &line : (*kind)["lines"])
        for (const char *field : {"estimated_machine_instructions", "machine_divergent_branches"})
          line.erase(field);
    EXPECT_EQ(gpu["lines"], cpu["lines"]) << kernel;
    EXPECT_GT(gpu["measured"]["time_us"], 0);
    EXPECT_GT(gpu["measured"]["float_flops"]["ceiling"], 1e12);
  }
}

} // namespace
} // namespace spillway
