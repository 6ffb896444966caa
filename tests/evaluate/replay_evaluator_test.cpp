// The queue of a GPU's candidates, with the real compiler and a device that runs nothing.
#include "evaluate/replay_evaluator.h"
#include "harness/moves_fixture.h"

namespace spillway {
namespace {

class CountingDevice : public Devices {
public:
  explicit CountingDevice(BuiltCandidate baseline) : baseline_(std::move(baseline)) {}

  size_t size() const override { return 1; }
  const BuiltCandidate &baseline() const override { return baseline_; }
  std::map<size_t, Timing> baseline_timings() const override { return {{0, {100, 100, 1, 1}}}; }
  void assess(const std::vector<Evaluation *> &evaluations, Effort /*effort*/) override {
    runs += evaluations.size();
  }
  void restart() override { ++restarts; }

  size_t runs = 0;
  int restarts = 0;

private:
  BuiltCandidate baseline_;
};

class CandidateQueue : public Moves {
protected:
  void load_with(const std::string &statement) {
    load(fmt::format(R"(__global__ void k(float *out, const float *v, int n) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int j = 0; j < n; j++) {};
  out[i] = sum;
}}
void go(float *v, int n) {{ k<<<100, 256>>>(v, v, n); }}
)",
                     statement));
    job.device.is_gpu = true;
    builder_ = std::make_unique<CandidateBuilder>(job, job.evidence.texts(), accepted_);
    device = std::make_unique<CountingDevice>(builder_->baseline());
    queue = std::make_unique<ReplayEvaluator>(job, *builder_, *device, 120);
  }

  void TearDown() override { queue.reset(); }

  Schedule unrolled(int factor) const {
    Schedule schedule = schedule_of({"unroll 2 at line 4"});
    schedule[0].parameters = {factor};
    return schedule;
  }

  static size_t compiles_for(const std::vector<Evaluation> &evaluations) {
    std::set<std::string> files;
    for (const Evaluation &one : evaluations)
      if (one.built != nullptr) files.insert(one.built->file);
    return files.size();
  }

  std::unique_ptr<CountingDevice> device;
  std::unique_ptr<ReplayEvaluator> queue;

private:
  Edits accepted_;
  std::unique_ptr<CandidateBuilder> builder_;
};

TEST_F(CandidateQueue, CompilesClonesTogetherAndRunsEqualCodeOnce) {
  load_with("sum += v[i + j]");
  const Schedule same_code = combine(unrolled(2), schedule_of({"allow 64 registers"}));
  const std::vector<Evaluation> all = queue->evaluate(
      {unrolled(1), unrolled(2), same_code, schedule_of({"ptxas -O2"})}, Effort::quick);
  EXPECT_EQ(compiles_for(all), 2);
  EXPECT_NE(all[0].code, all[1].code);
  EXPECT_EQ(all[1].code, all[2].code);
  EXPECT_TRUE(all[2].verdict.reused);

  const size_t runs = device->runs;
  const Evaluation again = queue->evaluate({unrolled(2)}, Effort::careful).at(0);
  EXPECT_EQ(again.built, all[1].built);
  EXPECT_EQ(device->runs, runs + 1);

  const Evaluation last = queue->evaluate({unrolled(2)}, Effort::final).at(0);
  ASSERT_NE(last.built, nullptr) << last.verdict.reason;
  EXPECT_NE(last.built->file, again.built->file);
  EXPECT_EQ(last.code, again.code);
  EXPECT_EQ(device->runs, runs + 2);
  EXPECT_EQ(device->restarts, 1);
}

TEST_F(CandidateQueue, ACloneThatDoesNotCompileFailsAlone) {
  load_with("sum += v[i + j]");
  Schedule broken = unrolled(8);
  ++broken[0].anchor.begin; // its pragma splits the word `for`
  const std::vector<Evaluation> all =
      queue->evaluate({unrolled(1), unrolled(2), broken, unrolled(8)}, Effort::quick);
  std::vector<Outcome> outcomes;
  outcomes.reserve(all.size());
  for (const Evaluation &one : all) outcomes.push_back(one.verdict.outcome);
  EXPECT_THAT(outcomes, ElementsAre(Outcome::measured, Outcome::measured, Outcome::failed,
                                    Outcome::measured));
  EXPECT_THAT(all[2].verdict.reason, HasSubstr("error"));
}

TEST_F(CandidateQueue, SplitsTheNeighboursOfACandidateWithMuchCode) {
  load_with("sum += v[i + j] / sum");
  const auto neighbours_of = [&](const Schedule &leader) {
    std::vector<Schedule> neighbours;
    for (const char *block : {"blocks of 128", "blocks of 512"})
      neighbours.push_back(combine(leader, schedule_of({block})));
    return queue->evaluate(neighbours, Effort::quick);
  };
  EXPECT_EQ(compiles_for(neighbours_of(unrolled(1))), 1);
  const Schedule heavy = unrolled(768); // more than half of the largest batch
  queue->evaluate({heavy}, Effort::quick);
  EXPECT_EQ(compiles_for(neighbours_of(heavy)), 2);
}

} // namespace
} // namespace spillway
