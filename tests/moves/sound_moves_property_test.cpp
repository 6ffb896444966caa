// A patch that is called exact gives the original's results in every build, and after an edit of a
// launch or a macro it does so or does not compile. SPILLWAY_SEEDS gives the number of programs.
#include "harness/moves_fixture.h"
#include "harness/on_cpu.h"
#include "harness/random_program.h"
#include "moves/kernel/demote.h"

#include <random>

namespace spillway {
namespace {

constexpr size_t most_patches = 6;
constexpr size_t most_proposals_at_once = 4;

class SoundMoves : public Moves {
protected:
  struct Pending {
    Evidence evidence;
    std::vector<Schedule> proposals;
  };

  /// One proposal for each kind of move, or for each way of one.
  Pending proposals_for(int kernel) {
    select(fmt::format("k{}", kernel), {{random_grid, 1, 1}, {random_block, 1, 1}},
           {random_n, random_w, 0});
    crowd(job.evidence);
    std::vector<Schedule> all = propose_moves(job.evidence).schedules;
    all.push_back(demotion(job.evidence, {}, {{random_block, 1, 1}, 16 << 10}, 200));
    std::ranges::shuffle(all, random_);
    std::ranges::stable_sort(all, std::greater(), [](const Schedule &plan) {
      return std::ranges::all_of(plan, [&](const Step &step) { return step.move == plan[0].move; })
                 ? plan.size()
                 : 0;
    });
    Pending pending{job.evidence};
    std::set<const Move *> seen;
    for (const Schedule &plan : all) {
      const auto is_new = [&](const Step &step) { return !seen.contains(step.move); };
      if (class_of(plan) != MoveClass::exact || std::ranges::none_of(plan, is_new) ||
          !refusal_of(job.evidence, plan).empty())
        continue;
      for (const Step &step : plan) seen.insert(step.move);
      pending.proposals.push_back(plan);
    }
    std::ranges::shuffle(pending.proposals, random_);
    return pending;
  }

  /// Takes as many proposals as go together.
  Schedule next_plan(Pending &pending) {
    Schedule plan;
    size_t taken = 0;
    std::erase_if(pending.proposals, [&](const Schedule &proposal) {
      const Schedule more = combine(plan, proposal);
      if (taken == most_proposals_at_once || more.size() < plan.size() + proposal.size() ||
          !refusal_of(pending.evidence, more).empty())
        return false;
      plan = more;
      return ++taken > 0;
    });
    for (const Step &step : plan) ++made[step.move->kind];
    return plan;
  }

  void check(unsigned seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    random_.seed(seed);
    const std::string original = random_program(seed);
    read("#define NDEBUG\n" + original);
    std::vector<Pending> kernels;
    kernels.reserve(random_kernels);
    for (int kernel = 0; kernel < random_kernels; ++kernel)
      kernels.push_back(proposals_for(kernel));
    const std::vector<OtherBuild> builds = other_builds(seed);
    Strings expected;
    for (const OtherBuild &build : builds) {
      expected.push_back(cpu_.run(build.edited(original), build.options).output);
      ASSERT_THAT(expected.back(), testing::EndsWith("status 0")) << original;
    }
    ASSERT_EQ(std::set(expected.begin(), expected.end()).size(), builds.size());
    for (size_t patch = 0; patch < most_patches; ++patch) {
      Edits edits;
      std::string moves;
      for (Pending &kernel : kernels)
        if (const Schedule plan = next_plan(kernel); !plan.empty()) {
          append_new(edits, apply_schedule(kernel.evidence, plan).edits);
          moves += fmt::format("{}:\n{}\n", kernel.evidence.source.identifier, key_of(plan));
        }
      if (edits.empty()) break;
      const std::string patched =
          replaced(apply_edits(job.evidence.texts(), edits).at(fs::canonical("main.cu")),
                   "#define NDEBUG\n", "");
      for (size_t i = 0; i < builds.size(); ++i) {
        const OnCpu::Run run = cpu_.run(builds[i].edited(patched), builds[i].options);
        if (!run.built && !builds[i].edits.empty()) continue;
        ++(builds[i].edits.empty() ? runs : runs_after_edits);
        ASSERT_EQ(run.output, expected[i]) << join(builds[i].options, " ") << "\n"
                                           << moves << builds[i].edited(patched);
      }
    }
  }

  std::map<std::string_view, int> made;
  int runs = 0;
  int runs_after_edits = 0;

private:
  OnCpu cpu_;
  std::mt19937 random_{std::random_device()()}; ///< each program seeds it anew
};

TEST_F(SoundMoves, KeepTheResultsInOtherBuildsAndAfterEdits) {
  copy(project_file("tests/data/wrong/show.h"));
  const int seeds = parse_integer(environment("SPILLWAY_SEEDS").value_or("")).value_or(2);
  for (int seed = 0; seed < seeds; ++seed) check(seed);
  for (const char *kind : {"constant", "no-alias", "register-cap", "block-size", "elements",
                           "wide-access", "demote", "padding", "division", "select", "indexed-lane",
                           "unroll", "recompute", "narrow-index", "weak-fact"})
    EXPECT_GT(made[kind], 0) << kind;
  EXPECT_GT(2 * runs_after_edits, runs) << "too few edited programs compiled to show anything";
}

} // namespace
} // namespace spillway
