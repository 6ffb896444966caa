// Plants bad candidates in a real search, which runs on the first OpenCL device.
#include "harness.h"
#include "search/strategy.h"

namespace spillway {
namespace {

constexpr const char *kernel_text =
    R"(kernel void k(global float *out, global const float *in, int n) {
  int i = get_global_id(0);
  float x = in[i];
  /*A*/
  out[i] = x * 3 + n; /*B*/
}
)";

class Planted : public InFolder {
protected:
  Planted() {
    write("k.cl", kernel_text);
    write("k.toml", "source = 'k.cl'\nkernel = 'k'\nglobal = 256\nblock = 16\nargs = [{ buffer = "
                    "'float', count = 256, fill = 'zero' },"
                    "{ buffer = 'float', count = 256, fill = 'iota' }, { int = 5 }]\n");
    job = jobs_from_launch_file("k.toml", {}, outside / "launch").jobs.at(0);
  }

  /// A move that puts code in place of a marker. All share a slot, so none is combined with
  /// another.
  Move planted(const std::string &name, const std::string &marker, const std::string &code) const {
    const size_t at = std::string_view(kernel_text).find(marker);
    const Edit edit{{folder / "k.cl", at, at + marker.size()}, code};
    return {.kind = "planted",
            .slot = "planted",
            .description = name,
            .apply = [edit](Rewrite &rewrite) { rewrite.edits.push_back(edit); }};
  }

  Verdict final_verdict(const Plan &plan, double tolerance = 0) const {
    CandidateBuilder builder(job, job.subject.texts, no_edits);
    return Judge(job, job.device, builder.baseline(), tolerance)
        .assess(builder.build(realize(job.subject, plan).value(), LineNumbers::shift),
                Effort::final);
  }

  Job job;
  Edits no_edits;
};

TEST_F(Planted, BadCandidatesAreCountedAndTheSearchGoesOn) {
  const std::vector<Plan> proposals{
      {planted("crashes", "/*A*/", "*(volatile global int *)(ulong)(n - 5) = 1;")},
      {planted("hangs", "/*A*/", "while (((volatile global const float *)in)[1] > 0) out[i] = 1;")},
      {planted("does not compile", "/*A*/", "oops;")},
      {planted("computes something else", "/*A*/", "x += i == 255;")},
      {planted("leaves its output unwritten", "/*A*/", "return;")},
      {planted("writes past its buffer", "/*B*/", "out[256] = 1;")},
      {planted("writes to its input", "/*B*/", "((global float *)in)[i] = 0;")},
      {planted("harmless", "/*A*/", ";")}};
  CandidateBuilder builder(job, job.subject.texts, no_edits);
  Store store;
  Panel panel(job, builder.baseline(), 0, store);
  const SearchResult result = search(job, proposals, builder, panel, {.budget_seconds = 3600});

  EXPECT_EQ(result.counts.failed, 3);
  EXPECT_EQ(result.counts.wrong, 4);
  EXPECT_EQ(result.counts.measured, 1);
  std::map<std::string, std::string> reasons;
  for (const CandidateResult &tried : result.tried)
    reasons[tried.moves.at(0).description] = tried.reason;
  EXPECT_THAT(reasons.at("crashes"), HasSubstr("crashed"));
  EXPECT_THAT(reasons.at("hangs"), HasSubstr("hung"));
  EXPECT_THAT(reasons.at("does not compile"), HasSubstr("oops"));
  EXPECT_EQ(reasons.at("harmless"), "");
  if (result.winner) EXPECT_EQ(result.winner->plan.at(0).description, "harmless");
}

TEST_F(Planted, AMoveIsTriedAloneAndOnEverMoreOfWhatTheLaunchTells) {
  write("k.cl", replaced(replaced(kernel_text, "int n)", "int n, float f)"), "x * 3", "x * f"));
  write("k.toml", replaced(read_file("k.toml"), "{ int = 5 }", "{ int = 5 }, { float = 3.0 }"));
  job = jobs_from_launch_file("k.toml", {}, outside / "launch").jobs.at(0);
  Move option = planted("other", "", "");
  option.apply = [](Rewrite &rewrite) { rewrite.build_options.emplace_back("-DOTHER"); };
  CandidateBuilder builder(job, job.subject.texts, no_edits);
  Store store;
  Panel panel(job, builder.baseline(), 0, store);
  const std::vector<Plan> proposals{propose_constants(job.subject).at(0),
                                    {option},
                                    propose_float_constants(job.subject).at(0),
                                    propose_no_alias(job.subject).at(0)};

  std::set<std::set<std::string>> tried;
  for (const CandidateResult &one :
       search(job, proposals, builder, panel,
              {.budget_seconds = 3600, .allow_assumed = true, .shard = Shard{}})
           .tried) {
    std::set<std::string> slots;
    for (const Move &move : one.moves) slots.insert(move.slot);
    tried.insert(slots);
  }
  EXPECT_TRUE(tried.contains({"planted"}));
  EXPECT_TRUE(tried.contains({"planted", "constants"}));
  EXPECT_TRUE(tried.contains({"planted", "constants", "no-alias"}));
  EXPECT_TRUE(tried.contains({"planted", "constants", "no-alias", "floats"}));
}

TEST_F(Planted, ACandidateThatIsRightOnlyForIntegersIsCaughtByRandomFloats) {
  const Verdict verdict = final_verdict({planted("rounds", "/*A*/", "x = floor(x);")});
  EXPECT_EQ(verdict.outcome, CandidateResult::wrong);
  EXPECT_EQ(verdict.reason, "other results on random floats");
}

TEST_F(Planted, ACandidateWithABrokenGeneralPathIsCaughtByALaunchThatFailsItsGuard) {
  Plan plan = propose_constants(job.subject).at(0);
  EXPECT_THAT(final_verdict(plan).checks,
              ElementsAre("the recorded inputs", "random floats", "a launch that fails its guard"));
  plan.push_back(planted("assumes", "/*A*/", "n = 5;"));
  EXPECT_EQ(final_verdict(plan).reason, "other results on a launch that fails its guard");
}

TEST_F(Planted, RoundingPassesOnlyWithinATolerance) {
  const Plan nudged{planted("nudges", "/*B*/", "out[i] *= 1.00001f;")};
  EXPECT_EQ(final_verdict(nudged).outcome, CandidateResult::wrong);
  EXPECT_EQ(final_verdict(nudged, 1e-6).outcome, CandidateResult::wrong);
  const Verdict verdict = final_verdict(nudged, 1e-4);
  EXPECT_EQ(verdict.outcome, CandidateResult::measured);
  EXPECT_EQ(verdict.comparison.verdict, Comparison::within_tolerance);
  EXPECT_NEAR(verdict.comparison.error, 1e-5, 1e-6);
}

TEST_F(Planted, AnOutputThatIsAlreadyInPlaceIsClearedFirst) {
  write("k.cl", replaced(kernel_text, "x * 3 + n", "x * 1 + 0"));
  write("k.toml", replaced(read_file("k.toml"), "zero", "iota"));
  job = jobs_from_launch_file("k.toml", {}, outside / "launch").jobs.at(0);
  EXPECT_EQ(final_verdict({planted("writes nothing", "/*A*/", "return;")}).reason,
            "other results on the recorded inputs");
  EXPECT_EQ(final_verdict({planted("harmless", "/*A*/", ";")}).outcome, CandidateResult::measured);
}

TEST_F(Planted, MemoryIsRestoredBeforeEveryRun) {
  write("k.cl", replaced(kernel_text,
                         "out[i] =", "out[i] +=")); // a second run on its own output would differ
  job = jobs_from_launch_file("k.toml", {}, outside / "launch").jobs.at(0);
  EXPECT_EQ(final_verdict({planted("harmless", "/*A*/", ";")}).outcome, CandidateResult::measured);
}

TEST_F(Planted, APatchIsNotAppliedOverAFileThatChanged) {
  const TuneResult result{.originals = job.subject.texts,
                          .edits = realize(job.subject, {planted("any", "/*A*/", ";")})->edits};
  write("k.cl", "newer work");
  EXPECT_THAT(message_of<InputError>([&] { write_edits(result.originals, result.edits); }),
              HasSubstr("k.cl changed"));
  EXPECT_EQ(read_file("k.cl"), "newer work");
  write("k.cl", kernel_text);
  write_edits(result.originals, result.edits);
  EXPECT_EQ(read_file("k.cl"), replaced(kernel_text, "/*A*/", ";"));
}

} // namespace
} // namespace spillway
