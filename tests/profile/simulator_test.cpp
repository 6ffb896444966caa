#include "harness/harness.h"
#include "harness/simulated.h"

#include <random>

namespace spillway {
namespace {

using Simulator = InFolder;

TEST_F(Simulator, ComputesWhatAHostProgramDoes) {
  REQUIRE_TOOL(find_nvcc());
  constexpr size_t results = 64;
  copy(project_file("tests/data/profile/operations.cu"));
  std::string input(4096, 0);
  std::ranges::generate(input, std::mt19937_64(input.size()));
  write("in.bin", input);
  must_run({*find_nvcc().path, "-arch=sm_90", "operations.cu", "-o", "reference"});
  must_run({"./reference", "in.bin", "out.bin"});
  const std::string expected = read_file("out.bin");

  const Simulated run = SimulatedLaunch(write("launch.toml", R"(source = "operations.cu"
kernel = "operations"
global = [256]
block = [256]
args = [{ buffer = "ulong", count = 16384, fill = "zero" }, { buffer = "ulong", file = "in.bin" }])"),
                                        "sm_90")
                            .run();
  EXPECT_THAT(run.faults, IsEmpty());
  const std::string &actual = run.memory.at("argument 1");
  ASSERT_EQ(actual.size(), expected.size());
  std::set<size_t> wrong;
  for (size_t at = 0; at < actual.size(); ++at)
    if (actual[at] != expected[at]) wrong.insert(at / sizeof(uint64_t) % results);
  EXPECT_THAT(wrong, IsEmpty()) << "these are places among a thread's results";
}

} // namespace
} // namespace spillway
