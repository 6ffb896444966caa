#include "harness/harness.h"
#include "tune/priorities.h"

namespace spillway {
namespace {

TEST(Priorities, CountsPutTheHotLoopAndAConflictFirstAndDropNothing) {
  const auto proposal = [](const Move &move, const char *description, int line = 0) {
    Span place{"k.cu"};
    place.line = line;
    return Schedule{{.move = &move, .anchor = place, .description = description}};
  };
  const auto ordered = [&](uint64_t turns) {
    std::vector<Schedule> all{
        proposal(moves::constants, "constants"), proposal(moves::unroll, "cold by 2", 3),
        proposal(moves::register_cap, "cap"),    proposal(moves::unroll, "hot by 2", 7),
        proposal(moves::unroll, "hot by 4", 7),  proposal(moves::padding, "pad")};
    Profile profile{.loops = {{{"k.cu", 3}}, {{"k.cu", 7}}}};
    profile.total.slots = 1000;
    profile.loops[0].tally.slots = 5;
    profile.loops[1].tally.slots = 900;
    profile.total.turns = turns;
    profile.total.fewest_turns = 10;
    order_by_counts(all, profile);
    Strings names;
    for (const Schedule &plan : all) names.push_back(plan[0].description);
    return names;
  };
  EXPECT_THAT(ordered(320),
              ElementsAre("constants", "hot by 2", "pad", "cap", "hot by 4", "cold by 2"));
  EXPECT_THAT(ordered(10),
              ElementsAre("constants", "hot by 2", "cap", "hot by 4", "cold by 2", "pad"));
}

} // namespace
} // namespace spillway
