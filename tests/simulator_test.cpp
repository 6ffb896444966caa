#include "harness.h"
#include "search/priorities.h"
#include "simulated.h"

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

TEST(Priorities, CountsPutTheHotLoopAndAConflictFirstAndDropNothing) {
  const auto proposal = [](const char *kind, const char *description, int line = 0) {
    Span place{"k.cu"};
    place.line = line;
    return Plan{{kind, kind + std::to_string(line), description, place}};
  };
  const auto ordered = [&](uint64_t turns) {
    std::vector<Plan> all{proposal("constant", "constants"), proposal("unroll", "cold by 2", 3),
                          proposal("register-cap", "cap"),   proposal("unroll", "hot by 2", 7),
                          proposal("unroll", "hot by 4", 7), proposal("padding", "pad")};
    Profile profile{.loops = {{{"k.cu", 3}}, {{"k.cu", 7}}}};
    profile.total.slots = 1000;
    profile.loops[0].tally.slots = 5;
    profile.loops[1].tally.slots = 900;
    profile.total.turns = turns;
    profile.total.fewest_turns = 10;
    order_by_counts(all, profile);
    Strings names;
    for (const Plan &plan : all) names.push_back(plan[0].description);
    return names;
  };
  EXPECT_THAT(ordered(320),
              ElementsAre("constants", "hot by 2", "pad", "cap", "hot by 4", "cold by 2"));
  EXPECT_THAT(ordered(10),
              ElementsAre("constants", "hot by 2", "cap", "hot by 4", "cold by 2", "pad"));
}

} // namespace
} // namespace spillway
