// A patch that is called exact gives the original's results in every build, and after an edit of a
// launch or a macro it does so or does not compile. SPILLWAY_SEEDS gives the number of programs.
#include "moves_fixture.h"
#include "on_cpu.h"
#include "random_program.h"

#include <random>

namespace spillway {
namespace {

constexpr size_t most_patches = 5;
constexpr size_t most_proposals_at_once = 4;

/// As if each variable held registers from its declaration to its last use, so that the moves which
/// lower pressure are proposed whether they would pay or not.
void crowd(Subject &subject) {
  for (const Routine &routine : subject.routines)
    for (const LocalValue &value : routine.body.values) {
      if (value.uses.empty()) continue;
      Holder holder;
      holder.name.quality = Name::variable;
      holder.name.text = value.name;
      holder.name.made = {routine.file, value.line};
      holder.next_use = {routine.file, value.uses.back().line};
      holder.registers = 8;
      holder.cheap = 1;
      subject.crowding.holders.push_back(holder);
    }
}

bool is_exact(const Plan &plan) {
  return std::ranges::all_of(plan,
                             [](const Move &move) { return move.move_class == MoveClass::exact; });
}

class SoundMoves : public Moves {
protected:
  struct Pending {
    Subject subject;
    std::vector<Plan> proposals;
  };

  /// One proposal for each kind of move, or for each way of one.
  Pending proposals_for(int kernel) {
    select(fmt::format("k{}", kernel), {{random_grid, 1, 1}, {random_block, 1, 1}},
           {random_n, random_w, 0});
    crowd(job.subject);
    std::vector<Plan> all = propose_moves(job.subject);
    all.push_back(demotion(job.subject, {}, {{random_block, 1, 1}, 16 << 10}, 200));
    std::ranges::shuffle(all, random_);
    std::ranges::stable_sort(all, std::greater(), [](const Plan &plan) {
      return std::ranges::all_of(plan, [&](const Move &move) { return move.kind == plan[0].kind; })
                 ? plan.size()
                 : 0;
    });
    Pending pending{job.subject};
    std::set<std::string> seen;
    for (const Plan &plan : all) {
      if (plan.empty() || !is_exact(plan) || !realize(job.subject, plan)) continue;
      const auto is_new = [&](const Move &move) {
        return seen.insert(move.kind + (move.slot.starts_with("remake") ? " again" : "")).second;
      };
      if (std::ranges::count_if(plan, is_new) > 0) pending.proposals.push_back(plan);
    }
    std::ranges::shuffle(pending.proposals, random_);
    return pending;
  }

  /// Takes as many proposals as go together.
  Plan next_plan(Pending &pending) {
    Plan plan;
    size_t taken = 0;
    std::erase_if(pending.proposals, [&](const Plan &proposal) {
      const Plan more = combine(plan, proposal);
      if (taken == most_proposals_at_once || more.size() < plan.size() + proposal.size() ||
          !realize(pending.subject, more))
        return false;
      plan = more;
      return ++taken > 0;
    });
    for (const Move &move : plan) ++made[move.kind];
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
        if (const Plan plan = next_plan(kernel); !plan.empty()) {
          append_new(edits, realize(kernel.subject, plan).value().edits);
          moves += fmt::format("{}:\n{}\n", kernel.subject.source.identifier, key_of(plan));
        }
      if (edits.empty()) break;
      const std::string patched =
          replaced(apply_edits(job.subject.texts, edits).at(fs::canonical("main.cu")),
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

  std::map<std::string, int> made;
  int runs = 0;
  int runs_after_edits = 0;

private:
  OnCpu cpu_;
  std::mt19937 random_{std::random_device()()}; ///< each program seeds it anew
};

TEST_F(SoundMoves, KeepTheResultsInOtherBuildsAndAfterEdits) {
  copy(project_file("tests/data/wrong/show.h"));
  const int seeds = parse_integer(environment("SPILLWAY_SEEDS").value_or("")).value_or(3);
  for (int seed = 0; seed < seeds; ++seed) check(seed);
  for (const char *kind :
       {"constant", "no-alias", "register-cap", "block-size", "elements", "wide-access", "demote",
        "padding", "division", "select", "indexed-lane", "unroll", "recompute", "narrow-index"})
    EXPECT_GT(made[kind], 0) << kind;
  EXPECT_GT(2 * runs_after_edits, runs) << "too few edited programs compiled to show anything";
}

} // namespace
} // namespace spillway
