#include "evaluate/batcher.h"
#include "harness/harness.h"
#include "moves/moves.h"

namespace spillway {
namespace {

Step step(const Move &move, int parameter) { return {.move = &move, .parameters = {parameter}}; }

std::vector<size_t> sizes_for(const Batcher &batcher, const Schedule &schedule, size_t count) {
  std::vector<size_t> sizes;
  for (const auto &batch : batcher.split(std::vector(count, schedule)))
    sizes.push_back(batch.size());
  return sizes;
}

TEST(Batches, HoldFewerOfWhatHasMadeMuchCode) {
  Batcher batcher(400, 1);
  const Step unrolled = step(moves::unroll, 32);
  EXPECT_THAT(sizes_for(batcher, {unrolled}, 20), ElementsAre(16, 4));

  const std::vector<Schedule> built{{unrolled, step(moves::constants, 16)}, {}};
  batcher.note(built, std::array{3200, 400}, 2);
  EXPECT_THAT(sizes_for(batcher, {unrolled, step(moves::register_cap, 64)}, 9),
              ElementsAre(4, 4, 1));
  EXPECT_THAT(sizes_for(batcher, {unrolled, step(moves::coarsen, 2)}, 5), ElementsAre(4, 1));
  EXPECT_THAT(sizes_for(batcher, {step(moves::unroll, 2)}, 20), ElementsAre(16, 4));

  batcher.note(std::span(built).first(1), std::array{100'000}, 30);
  EXPECT_THAT(sizes_for(batcher, {unrolled}, 2), ElementsAre(1, 1));
}

TEST(Batches, FollowTheirCompileTime) {
  Batcher batcher(400, 1);
  const std::vector<Schedule> built(16);
  const std::vector<int> instructions(16, 400);
  batcher.note(built, instructions, 12); // a quarter of them would have fitted
  EXPECT_EQ(batcher.size(), 10);
  batcher.note(built, instructions, 1);
  EXPECT_EQ(batcher.size(), 24);
  EXPECT_EQ(batcher.seconds(), 1);
}

} // namespace
} // namespace spillway
