#include "harness/harness.h"
#include "support/edit_history.h"

#include <random>

namespace spillway {
namespace {

Edits random_edits(const std::string &text, std::mt19937 &random) {
  Edits edits;
  for (size_t at = random() % 4; at <= text.size(); at += 1 + (random() % 6)) {
    const size_t end = std::min(text.size(), at + (random() % 5));
    edits.push_back(
        {{"f", at, end}, std::string(random() % 4, static_cast<char>('A' + (random() % 26)))});
    at = end;
  }
  return edits;
}

std::string edited(const std::string &text, const Edits &edits) {
  return edits.empty() ? text : apply_edits({{"f", text}}, edits).at("f");
}

TEST(EditHistory, OneHistoryGivesWhatItsEditsGiveInTurn) {
  const std::string first = "abcdefghijklmnopqrstuvwxyz";
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937 random(seed);
    std::string text = first;
    Edits history;
    for (int round = 0; round < 4; ++round) {
      const Edits later = random_edits(text, random);
      history = followed_by(history, {{"f", text}}, later);
      text = edited(text, later);
      ASSERT_FALSE(overlap(history)) << seed;
      ASSERT_EQ(edited(first, history), text) << seed;
    }
  }
}

TEST(EditHistory, ASpanFollowsItsTextUnlessAnEditReachesIntoIt) {
  const Edits history{
      {{"f", 0, 2}, "longer"}, {{"f", 5, 5}, "+"}, {{"f", 9, 12}, ""}, {{"g", 0, 0}, "other"}};
  EXPECT_EQ(moved_by(history, {"f", 2, 5})->begin, 6);
  EXPECT_EQ(moved_by(history, {"f", 5, 9})->begin, 10);
  EXPECT_EQ(moved_by(history, {"f", 12, 13})->begin, 14);
  EXPECT_FALSE(moved_by(history, {"f", 4, 6}));
  EXPECT_FALSE(moved_by(history, {"f", 8, 10}));
}

} // namespace
} // namespace spillway
