// Plants bad candidates in a real search, which runs on the first OpenCL device.
#include "evaluate/device_pool.h"
#include "evaluate/replay_evaluator.h"
#include "harness/harness.h"
#include "harness/schedules.h"
#include "tune/workload.h"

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

  /// Puts code in place of a marker.
  Step planted(const std::string &name, const std::string &marker, const std::string &code) const {
    const size_t at = std::string_view(kernel_text).find(marker);
    return spillway::planted({{folder / "k.cl", at, at + marker.size()}, code}, name);
  }

  Verdict final_verdict(const Schedule &schedule, double tolerance = 0) const {
    return verdict_of(job, schedule, tolerance);
  }

  Job job;
  Edits no_edits;
};

TEST_F(Planted, BadCandidatesAreCountedAndTheSearchGoesOn) {
  const std::vector<Schedule> proposals{
      {planted("crashes", "/*A*/", "*(volatile global int *)(ulong)(n - 5) = 1;")},
      {planted("hangs", "/*A*/", "while (((volatile global const float *)in)[1] > 0) out[i] = 1;")},
      {planted("does not compile", "/*A*/", "oops;")},
      {planted("computes something else", "/*A*/", "x += i == 255;")},
      {planted("leaves its output unwritten", "/*A*/", "return;")},
      {planted("writes past its buffer", "/*B*/", "out[256] = 1;")},
      {planted("writes to its input", "/*B*/", "((global float *)in)[i] = 0;")},
      {planted("harmless", "/*A*/", ";")}};
  CandidateBuilder builder(job, job.evidence.texts(), no_edits);
  Store store;
  DevicePool devices(job, builder.baseline(), 0, store);
  ReplayEvaluator evaluator(job, builder, devices);
  const SearchResult result = search(proposals, {}, evaluator, {.budget_seconds = 3600});

  std::map<Outcome, int> counts;
  std::map<std::string, std::string> reasons;
  for (const Evaluation &tried : result.tried) {
    ++counts[tried.verdict.outcome];
    reasons[tried.schedule.at(0).description] = tried.verdict.reason;
  }
  EXPECT_EQ(counts, (std::map<Outcome, int>{
                        {Outcome::measured, 1}, {Outcome::failed, 3}, {Outcome::wrong, 4}}));
  EXPECT_THAT(reasons.at("crashes"), HasSubstr("crashed"));
  EXPECT_THAT(reasons.at("hangs"), HasSubstr("hung"));
  EXPECT_THAT(reasons.at("does not compile"), HasSubstr("oops"));
  EXPECT_EQ(reasons.at("harmless"), "");
  if (result.winner) EXPECT_EQ(result.winner->schedule.at(0).description, "harmless");
}

TEST_F(Planted, ACandidateThatIsRightOnlyForIntegersIsCaughtByRandomFloats) {
  const Verdict verdict = final_verdict({planted("rounds", "/*A*/", "x = floor(x);")});
  EXPECT_EQ(verdict.outcome, Outcome::wrong);
  EXPECT_EQ(verdict.reason, "other results on random floats");
}

TEST_F(Planted, ACandidateWithABrokenGeneralPathIsCaughtByALaunchThatFailsItsGuard) {
  Schedule plan = proposed(moves::constants, job.evidence).at(0);
  EXPECT_THAT(final_verdict(plan).checks,
              ElementsAre("the recorded inputs", "random floats", "a launch that fails its guard"));
  plan.push_back(planted("assumes", "/*A*/", "n = 5;"));
  EXPECT_EQ(final_verdict(plan).reason, "other results on a launch that fails its guard");
}

TEST_F(Planted, RoundingPassesOnlyWithinATolerance) {
  const Schedule nudged{planted("nudges", "/*B*/", "out[i] *= 1.00001f;")};
  EXPECT_EQ(final_verdict(nudged).outcome, Outcome::wrong);
  EXPECT_EQ(final_verdict(nudged, 1e-6).outcome, Outcome::wrong);
  const Verdict verdict = final_verdict(nudged, 1e-4);
  EXPECT_EQ(verdict.outcome, Outcome::measured);
  EXPECT_EQ(verdict.comparison.verdict, Comparison::within_tolerance);
  EXPECT_NEAR(verdict.comparison.error, 1e-5, 1e-6);
}

TEST_F(Planted, AnOutputThatIsAlreadyInPlaceIsClearedFirst) {
  write("k.cl", replaced(kernel_text, "x * 3 + n", "x * 1 + 0"));
  write("k.toml", replaced(read_file("k.toml"), "zero", "iota"));
  job = jobs_from_launch_file("k.toml", {}, outside / "launch").jobs.at(0);
  EXPECT_EQ(final_verdict({planted("writes nothing", "/*A*/", "return;")}).reason,
            "other results on the recorded inputs");
  EXPECT_EQ(final_verdict({planted("harmless", "/*A*/", ";")}).outcome, Outcome::measured);
}

TEST_F(Planted, MemoryIsRestoredBeforeEveryRun) {
  write("k.cl", replaced(kernel_text,
                         "out[i] =", "out[i] +=")); // a second run on its own output would differ
  job = jobs_from_launch_file("k.toml", {}, outside / "launch").jobs.at(0);
  EXPECT_EQ(final_verdict({planted("harmless", "/*A*/", ";")}).outcome, Outcome::measured);
}

TEST_F(Planted, APatchIsNotAppliedOverAFileThatChanged) {
  const TuneResult result{.originals = job.evidence.texts(),
                          .edits =
                              apply_schedule(job.evidence, {planted("any", "/*A*/", ";")}).edits};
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
