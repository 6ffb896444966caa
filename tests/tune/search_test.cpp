// The search, with no compiler, no device and no clock.
#include "harness/harness.h"
#include "harness/scripted_evaluator.h"
#include "tune/search.h"

namespace spillway {
namespace {

using Names = ScriptedEvaluator::Names;
using testing::Contains;

constexpr auto gain = ScriptedEvaluator::gain;

class Search : public testing::Test {
protected:
  /// Each has a place of its own, so all go together.
  Step &propose(const Move &move, const std::string &name) {
    const size_t place = proposals.size();
    return proposals
        .emplace_back(Schedule{{.move = &move,
                                .anchor = {"k.cu", place, place},
                                .description = name,
                                .pins = &move == &moves::constants}})
        .front();
  }

  /// Steps multiply the speed by these factors, and `script` has the last word.
  SearchResult run(const std::map<std::string, double> &factors,
                   const ScriptedEvaluator::Script &script = nullptr) {
    evaluator.emplace([&](const Names &names, Effort effort, Evaluation &evaluation) {
      for (const auto &[name, factor] : factors)
        gain(evaluation, names.contains(name) ? factor : 1);
      if (script) script(names, effort, evaluation);
    });
    evaluator->batch = batch;
    return search(proposals, known, *evaluator, options);
  }

  static Names winner_of(const SearchResult &result) {
    return result.winner ? ScriptedEvaluator::names_of(result.winner->schedule) : Names{};
  }

  std::vector<Schedule> proposals;
  std::vector<Schedule> known;
  SearchOptions options{.budget_seconds = 60};
  size_t batch = 1;
  std::optional<ScriptedEvaluator> evaluator;
};

TEST_F(Search, KeepsTheStepsThatGainAndNoOther) {
  propose(moves::no_alias, "idle fact");
  for (const char *name : {"a", "b", "idle", "harms"}) propose(moves::unroll, name);
  const SearchResult result = run({{"a", 1.2}, {"b", 1.1}, {"harms", 0.8}});
  EXPECT_EQ(winner_of(result), (Names{"a", "b"}));
  EXPECT_NEAR(result.general_speedup, 1.32, 1e-9);
  const std::vector<Names> &quick = evaluator->asked[Effort::quick];
  EXPECT_EQ(std::set(quick.begin(), quick.end()).size(), quick.size());
}

TEST_F(Search, NamesNoWinnerWithinTheNoise) {
  propose(moves::unroll, "a");
  const SearchResult result = run({{"a", 1.015}});
  EXPECT_FALSE(result.winner || result.unpatched);
}

TEST_F(Search, FindsAMoveThatGainsOnlyOnAFactAndOneThatGainsOnlyWithout) {
  propose(moves::no_alias, "fact");
  propose(moves::block_size, "move");
  for (const bool with_fact : {true, false}) {
    const SearchResult result = run({}, [&](const Names &names, Effort, Evaluation &evaluation) {
      if (names.contains("move")) gain(evaluation, names.contains("fact") == with_fact ? 1.5 : 0.5);
    });
    EXPECT_EQ(winner_of(result), (with_fact ? Names{"fact", "move"} : Names{"move"}));
  }
}

TEST_F(Search, PinsAValueOnlyForFivePercentMoreAndKeepsTheRestForOtherValues) {
  propose(moves::constants, "n = 16");
  propose(moves::block_size, "blocks");
  EXPECT_EQ(winner_of(run({{"n = 16", 1.04}, {"blocks", 1.5}})), Names{"blocks"});

  const SearchResult pinned = run({{"n = 16", 1.2}, {"blocks", 1.5}});
  EXPECT_EQ(winner_of(pinned), (Names{"n = 16", "blocks", "the rest also for other values"}));
  EXPECT_NEAR(pinned.general_speedup, 1.5, 1e-9);

  options.general = true;
  EXPECT_EQ(winner_of(run({{"n = 16", 9}, {"blocks", 1.5}})), Names{"blocks"});
  EXPECT_THAT(evaluator->asked[Effort::quick], Not(Contains(Contains("n = 16"))));
}

TEST_F(Search, AWeakFactTakesThePlaceOfAValueThatGainsNoMore) {
  propose(moves::constants, "n = 16");
  propose(moves::multiples, "n % 4");
  const SearchResult result = run({}, [](const Names &names, Effort, Evaluation &evaluation) {
    gain(evaluation, names.contains("n = 16") ? 1.42 : names.contains("n % 4") ? 1.4 : 1);
  });
  EXPECT_EQ(winner_of(result), Names{"n % 4"});
}

TEST_F(Search, AFasterCandidateIsStrippedOfItsDearStepsUntilItLeads) {
  for (const char *name : {"size", "width", "taps"}) propose(moves::constants, name).price = 0.05;
  proposals = {combine(combine(proposals[0], proposals[1]), proposals[2])};
  propose(moves::block_size, "blocks");
  propose(moves::register_cap, "cap");
  const SearchResult result = run({}, [](const Names &names, Effort, Evaluation &evaluation) {
    gain(evaluation, names.contains("taps") && names.contains("cap") ? 1.2
                     : names.contains("blocks")                      ? 1.08
                                                                     : 1);
  });
  EXPECT_THAT(winner_of(result),
              testing::AllOf(Contains("taps"), Contains("cap"), Not(Contains("size"))));
}

TEST_F(Search, AShortOneDropsAnIdleSizeFromACandidateWithManyFacts) {
  // Steps of one place are alternatives, and those of one proposal go together.
  const auto add = [&](const Move &move, int count, bool together) {
    const size_t first = proposals.size();
    for (int i = 0; i < count; ++i) {
      Step &step = propose(move, fmt::format("{} {}", move.name, i));
      step.parameters = {i};
      if (!together) step.anchor = proposals[first][0].anchor;
      if (&move == &moves::constants) step.price = i == 0 ? 0.05 : 0.01;
    }
    for (; together && proposals.size() > first + 1; proposals.pop_back())
      append(proposals[first], proposals.back());
    for (Step &step : proposals[first]) step.slot = together ? step.parameters[0] : 0;
  };
  for (const Move *fact :
       {&moves::constants, &moves::alignment, &moves::no_alias, &moves::multiples, &moves::ranges})
    add(*fact, 3, true);
  for (const Move *move :
       {&moves::unroll, &moves::coarsen, &moves::block_size, &moves::register_cap})
    add(*move, 8, false);
  const auto script = [](const Names &names, Effort, Evaluation &evaluation) {
    const auto has = [&](std::string_view start) {
      return std::ranges::any_of(names, [&](auto &name) { return name.starts_with(start); });
    };
    gain(evaluation, has("elements") ? 1.07 : has("constants 1") && has("unroll 5") ? 1.2 : 1);
    gain(evaluation, has("block-size 3") ? 1.01 : 1);
  };
  batch = 48;
  options = {.budget_seconds = 1.2, .compile_seconds = 0.05};
  EXPECT_EQ(winner_of(run({}, script)), (Names{"constants 1", "unroll 5", "block-size 3"}));
}

TEST_F(Search, ALongPatchMustGainMoreButIsBetterThanNone) {
  for (const char *name : {"long", "short"}) {
    Step &step = propose(moves::unroll, name);
    step.parameters = {static_cast<int64_t>(std::exchange(step.anchor, {}).begin)};
  }
  const auto lines = [](const Names &names, Effort, Evaluation &evaluation) {
    evaluation.added_lines = names.contains("long") ? 50 : 25;
  };
  EXPECT_EQ(winner_of(run({{"long", 3.15}, {"short", 3}}, lines)), Names{"short"});
  EXPECT_EQ(winner_of(run({{"long", 3.6}, {"short", 3}}, lines)), Names{"long"});
  EXPECT_EQ(winner_of(run({{"long", 1.05}}, lines)), Names{"long"});
}

TEST_F(Search, AnEditThatSlowsLaunchesOutsideTheGuardIsNotPatchedAndSaysSo) {
  propose(moves::constants, "n = 16");
  propose(moves::unroll, "unroll");
  const SearchResult result = run({}, [](const Names &names, Effort, Evaluation &evaluation) {
    if (names.contains("unroll")) gain(evaluation, names.contains("n = 16") ? 2 : 0.8);
  });
  EXPECT_FALSE(result.winner);
  EXPECT_EQ(result.unpatched.value().verdict.reason,
            "a launch that fails its guard takes 1.25 times as long");
}

TEST_F(Search, ALeaderThatFailsItsConfirmationGivesWayAndTheClaimIsTheNewMeasurement) {
  for (const char *name : {"wrong", "lucky", "sound"}) {
    Step &step = propose(moves::unroll, name);
    step.parameters = {static_cast<int64_t>(std::exchange(step.anchor, {}).begin)};
  }
  const SearchResult result = run({{"wrong", 3}, {"lucky", 2}, {"sound", 1.5}},
                                  [](const Names &names, Effort effort, Evaluation &evaluation) {
                                    if (effort != Effort::final) return;
                                    gain(evaluation, names.contains("lucky") ? 0.5 : 0.9);
                                    if (names.contains("wrong"))
                                      evaluation.verdict = {Outcome::wrong, "other results"};
                                  });
  EXPECT_EQ(winner_of(result), Names{"sound"});
  EXPECT_NEAR(result.winner->verdict.speedup(), 1.35, 1e-9);
  EXPECT_EQ(result.unpatched.value().verdict.reason, "other results");
}

TEST_F(Search, WhenHintsKeepFailingTheRestructuredKernelWinsWithoutThem) {
  propose(moves::spread, "team");
  for (const char *name : {"a", "b", "c", "d"}) propose(moves::unroll, name);
  const SearchResult result = run({{"team", 7}, {"a", 1.1}, {"b", 1.1}, {"c", 1.1}, {"d", 1.1}},
                                  [](const Names &names, Effort effort, Evaluation &evaluation) {
                                    evaluation.verdict.slows_a_launch =
                                        effort == Effort::final && names != Names{"team"};
                                  });
  EXPECT_EQ(winner_of(result), Names{"team"});
}

TEST_F(Search, ARestructuredKernelAsksForAlignmentOnlyIfThatGainsMuch) {
  propose(moves::remap, "remap");
  propose(moves::alignment, "aligned");
  EXPECT_EQ(winner_of(run({{"remap", 10}, {"aligned", 1.04}})), Names{"remap"});
  EXPECT_EQ(winner_of(run({{"remap", 10}, {"aligned", 1.2}})), (Names{"remap", "aligned"}));
}

TEST_F(Search, ASumInAnotherOrderIsOnlyOfferedWithoutATolerance) {
  propose(moves::spread, "team").move_class = MoveClass::reordered;
  options.has_tolerance = false;
  const SearchResult exact = run({{"team", 7}});
  EXPECT_FALSE(exact.winner);
  EXPECT_EQ(exact.advice.at(0).move_class(), MoveClass::reordered);
  options.has_tolerance = true;
  EXPECT_EQ(winner_of(run({{"team", 7}})), Names{"team"});
}

TEST_F(Search, AWinnerThatLosesOnSmallGridsLeavesThemToTheGeneralKernel) {
  propose(moves::coarsen, "elements");
  const SearchResult result =
      run({{"elements", 2}}, [](const Names &names, Effort effort, Evaluation &evaluation) {
        if (effort == Effort::final && names.size() == 1) evaluation.verdict.least_blocks = 264;
      });
  EXPECT_EQ(winner_of(result), (Names{"elements", "for 264 blocks or more"}));
}

TEST_F(Search, AnAssumedStepIsAdviceUnlessItIsAllowed) {
  propose(moves::no_alias, "restrict").move_class = MoveClass::assumed;
  const SearchResult advised = run({{"restrict", 2}});
  EXPECT_FALSE(advised.winner);
  EXPECT_EQ(advised.advice.at(0).verdict.speedup(), 2);
  options.allow_assumed = true;
  EXPECT_EQ(winner_of(run({{"restrict", 2}})), Names{"restrict"});
}

TEST_F(Search, ARefusalIsReportedOnceWithItsMoveAndIsNoCandidate) {
  propose(moves::no_alias, "fact");
  propose(moves::coarsen, "elements");
  const SearchResult result = run({}, [](const Names &names, Effort, Evaluation &evaluation) {
    if (!names.contains("elements")) return;
    evaluation.verdict = {Outcome::refused, "the block is too small"};
    evaluation.refuser = &moves::coarsen;
  });
  EXPECT_THAT(result.refused, ElementsAre(RefusedMove{&moves::coarsen, "the block is too small"}));
  EXPECT_EQ(result.tried.size(), 1);
}

TEST_F(Search, AShortOneStillPutsItsBestMovesTogetherAndDropsIdleFacts) {
  for (const Move *fact : {&moves::alignment, &moves::no_alias, &moves::multiples, &moves::ranges})
    propose(*fact, std::string(fact->name));
  for (int i = 0; i < 100; ++i) propose(moves::unroll, std::to_string(i));
  options = {.budget_seconds = 1.2, .compile_seconds = 0};
  EXPECT_EQ(winner_of(run({{"no-alias", 1.5}, {"2", 1.2}, {"20", 1.2}})),
            (Names{"no-alias", "2", "20"}));
}

TEST_F(Search, TheOneThatLeadsWhenTimeIsUpStillLosesItsIdleFacts) {
  for (const Move *fact : {&moves::alignment, &moves::no_alias, &moves::multiples})
    propose(*fact, std::string(fact->name));
  propose(moves::unroll, "unroll");
  options = {.budget_seconds = 0.01, .compile_seconds = 1};
  known = {combine(combine(proposals[0], proposals[1]), combine(proposals[2], proposals[3]))};
  EXPECT_EQ(winner_of(run({{"no-alias", 1.5}, {"unroll", 1.2}})), (Names{"no-alias", "unroll"}));
}

TEST_F(Search, EndsWithinItsBudgetAndStartsFromWhatDidWellBefore) {
  for (int i = 0; i < 400; ++i) propose(moves::unroll, std::to_string(i));
  options = {.budget_seconds = 1, .compile_seconds = 0};
  EXPECT_EQ(winner_of(run({{"3", 1.5}, {"399", 2}})), Names{"3"});
  EXPECT_LE(evaluator->seconds(), 1);
  known = {proposals.back()};
  EXPECT_EQ(winner_of(run({{"3", 1.5}, {"399", 2}})), (Names{"3", "399"}));
}

} // namespace
} // namespace spillway
