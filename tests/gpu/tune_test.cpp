// These need an NVIDIA GPU, and skip without one.
#include "evaluate/device_pool.h"
#include "evaluate/replay_evaluator.h"
#include "harness/harness.h"
#include "harness/schedules.h"
#include "machine/symbol.h"
#include "tune/workload.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;

class Gpu : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_GPU();
    REQUIRE_TOOL(find_nvcc());
  }

  static void compile(const std::string &source, Strings flags = {"-arch=native"}) {
    append(flags, {source, "-o", "program"});
    flags.insert(flags.begin(), *find_nvcc().path);
    must_run(flags);
  }

  static void record(const Strings &arguments = {}) {
    Strings command{
        installation_root() / "bin/spillway", "record", "-o", "run.rec", "--", "./program"};
    append(command, arguments);
    must_run(command);
  }
};

TEST_F(Gpu, EachKindOfMemoryIsReplayedOrRefusedByName) {
  copy(project_file("tests/data/programs/memory_kinds.cu"));
  compile("memory_kinds.cu", {}); // for an older GPU, so that the driver compiles the PTX
  record();
  const RecordingFile file("run.rec");
  EXPECT_GT(file.recording().copy_ns, 0);
  const Workload workload = jobs_from_recording(file, {.kernel_pattern = "*"});
  std::map<std::string, std::string> outcomes;
  for (const TunedKernel &kernel : workload.kernels) outcomes[kernel.name] = kernel.skipped;
  for (const Job &job : workload.jobs) {
    const std::vector<Schedule> constants = proposed(moves::constants, job.evidence);
    try {
      const Verdict verdict = verdict_of(job, constants.empty() ? Schedule{} : constants.front());
      outcomes[job.evidence.source.identifier] =
          verdict.outcome == Outcome::measured ? "replayed" : verdict.reason;
    } catch (const Error &error) {
      outcomes[job.evidence.source.identifier] = error.what();
    }
    if (job.evidence.source.identifier == "through_struct")
      EXPECT_THAT(job.evidence.main_launch().integers,
                  ElementsAre(testing::Pair(IntegerInput{0, 0}, (1 << 20) - 64)));
  }
  for (const char *name : {"through_variables", "through_struct", "through_buffer", "into_variable",
                           "on_pinned", "in_graph", "in_changed_graph", "by_texture", "by_array",
                           "in_cluster", "cooperating", "adding_floats"})
    EXPECT_EQ(outcomes.at(name), "replayed") << name;
  EXPECT_THAT(outcomes.at("in_any_order"), HasSubstr("differ from run to run"));
  EXPECT_THAT(outcomes.at("by_surface"), HasSubstr("it takes a surface"));
}

TEST_F(Gpu, APatchedProgramPassesItsOwnCheckAtOtherSizes) {
  copy(project_file("examples/blur.cu"));
  compile("blur.cu");
  const json all =
      report({"tune", "--budget", "5", "--apply", "--", "./program", "1001", "999", "2"});
  EXPECT_EQ(all.at("kernels").at(0).at("verified"), "bitwise");
  EXPECT_EQ(all.at("patch").get<std::string>().empty(),
            read_file("blur.cu") == read_file(project_file("examples/blur.cu")));
  compile("blur.cu");
  EXPECT_EQ(must_run({"./program", "1001", "999", "2"}), "PASS\n");
  EXPECT_EQ(must_run({"./program", "1001", "999", "3"}), "PASS\n");
  EXPECT_EQ(must_run({"./program", "64", "37", "2"}), "PASS\n");
}

TEST_F(Gpu, OtherBlocksAreComparedOnSmallerGridsToo) {
  write("main.cu", R"(__global__ void k(float *v) { v[blockIdx.x * blockDim.x + threadIdx.x] += 1; }
int main() {
  float *v;
  cudaMalloc(&v, 4 << 20);
  k<<<4096, 256>>>(v);
  return cudaDeviceSynchronize();
}
)");
  compile("main.cu");
  record();
  const Job job = jobs_from_recording(RecordingFile("run.rec"), {}).jobs.at(0);
  const Verdict verdict = verdict_of(job, first_of({&moves::coarsen}, job.evidence));
  EXPECT_EQ(verdict.outcome, Outcome::measured) << verdict.reason;
  EXPECT_THAT(verdict.checks, testing::Contains("smaller grids"));
}

TEST_F(Gpu, SeparatelyCompiledCodeIsReplayed) {
  write("helper.cu", "static __device__ float table[] = {1, 2, 3};\n"
                     "__device__ float helper(int i) { return table[i % 3]; }\n");
  write("main.cu", R"(static __device__ float table[] = {4, 5};
__device__ float helper(int i);
__global__ void k(float *v, int n) { v[threadIdx.x] = helper(threadIdx.x % n) + table[n % 2]; }
int main() {
  float *v;
  cudaMalloc(&v, 256);
  k<<<1, 64>>>(v, 7);
  return cudaDeviceSynchronize();
}
)");
  compile("main.cu", {"-arch=native", "-rdc=true", "helper.cu"});
  record();
  const Job job = jobs_from_recording(RecordingFile("run.rec"), {}).jobs.at(0);
  EXPECT_EQ(verdict_of(job, proposed(moves::constants, job.evidence).at(0)).outcome,
            Outcome::measured);
}

TEST_F(Gpu, ACandidateThatCrashesOrHangsIsOneFailure) {
  copy(case_file("transpose.cu"));
  copy(case_file("transpose.toml"));
  const Job job = jobs_from_launch_file("transpose.toml", {}, outside / "launch").jobs.at(0);
  const auto opening_with = [&](const std::string &code) -> Schedule {
    const Span &body = job.evidence.source.body;
    return {planted({{body.file, body.begin + 1, body.begin + 1}, code})};
  };
  const Edits none;
  CandidateBuilder builder(job, job.evidence.texts(), none);
  Store store;
  DevicePool devices(job, builder.baseline(), 0, store);
  std::vector<Outcome> outcomes;
  for (const Evaluation &one :
       ReplayEvaluator(job, builder, devices)
           .evaluate({opening_with("out[1ll << 40] = 1;"), opening_with("no such code"),
                      opening_with("while (*(volatile float *)in >= 0);"),
                      opening_with("if (side) return;"), opening_with("__nanosleep(1);")},
                     Effort::quick))
    outcomes.push_back(one.verdict.outcome);
  EXPECT_THAT(outcomes, ElementsAre(Outcome::failed, Outcome::failed, Outcome::failed,
                                    Outcome::wrong, Outcome::measured));
}

TEST_F(Gpu, LocalRewritesAreExactOrWithinTheTolerance) {
  copy(case_file("respell.cu"));
  copy(case_file("respell.toml"));
  Job job = jobs_from_launch_file("respell.toml", {}, outside / "launch").jobs.at(0);
  job.evidence.has_tolerance = true;
  const auto compared = [&](std::initializer_list<const Move *> moves) {
    const Verdict verdict = verdict_of(job, first_of(moves, job.evidence), 1e-4, Effort::careful);
    EXPECT_EQ(verdict.outcome, Outcome::measured) << verdict.reason;
    return verdict.comparison.verdict;
  };
  EXPECT_EQ(compared({&moves::single_precision, &moves::fast_intrinsics}),
            Comparison::within_tolerance);
  EXPECT_EQ(compared({&moves::padding, &moves::indexed_lane, &moves::no_alias,
                      &moves::assembler_options}),
            Comparison::identical);
}

TEST_F(Gpu, AGuardedRestrictIsTakenOnlyForSeparateAllocations) {
  copy(project_file("tests/data/programs/aliasing.cu"));
  compile("aliasing.cu");
  record();
  const Job job = jobs_from_recording(RecordingFile("run.rec"), {}).jobs.at(0);
  write("aliasing.cu", patched_with(job.evidence, first_of({&moves::no_alias}, job.evidence)));
  compile("aliasing.cu");
  for (const auto &[kind, version] : {std::pair{"plain", "k_tuned"},
                                      {"managed", "k_tuned"},
                                      {"pooled", "k_tuned"},
                                      {"same", "k"}}) {
    record({kind});
    EXPECT_EQ(name_of(RecordingFile("run.rec").recording().kernels.at(0).symbol), version) << kind;
  }
}

TEST_F(Gpu, AReplayHasNoMoreSharedMemoryThanTheProgramAskedFor) {
  write("main.cu", R"(__global__ void k(float *v) {
  extern __shared__ float own[];
  own[threadIdx.x] = threadIdx.x;
  __syncthreads();
  v[threadIdx.x] = own[63 - threadIdx.x];
}
int main(int argc, char **) {
  float *v;
  cudaMalloc(&v, 256);
  if (argc > 1) cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 50000);
  k<<<1, 64, argc > 1 ? 50000 : 49000>>>(v);
  return cudaDeviceSynchronize();
}
)");
  compile("main.cu");
  for (const auto &[arguments, outcome] :
       {std::pair{Strings{}, Outcome::failed}, {Strings{"raised"}, Outcome::measured}}) {
    record(arguments);
    const Job job = jobs_from_recording(RecordingFile("run.rec"), {}).jobs.at(0);
    const Span &body = job.evidence.source.body;
    const Edit more{{body.file, body.begin + 1, body.begin + 1},
                    "__shared__ volatile float more[256]; more[threadIdx.x] = 1;"};
    EXPECT_EQ(verdict_of(job, {planted(more)}).outcome, outcome);
  }
}

TEST_F(Gpu, AReplayIsColdOnlyIfTheProgramsLaunchesAre) {
  write("main.cu", R"(__global__ void k(const float *weights, float *sums) {
  float sum = 0;
  for (int i = threadIdx.x % 32; i < 4096; i += 32) sum += weights[(blockIdx.x * 4 + threadIdx.x / 32) * 4096 + i];
  sums[blockIdx.x * 128 + threadIdx.x] = sum;
}
int main(int argc, char **) {
  float *layers[64], *sums;
  for (float *&layer : layers) cudaMalloc(&layer, 16 << 20), cudaMemset(layer, 0x3c, 16 << 20);
  cudaMalloc(&sums, 1 << 20);
  for (int i = 0; i < 640; i++) k<<<256, 128>>>(layers[argc > 1 ? i % 64 : 0], sums);
  return cudaDeviceSynchronize();
}
)");
  compile("main.cu");
  for (const Strings &arguments : {Strings{}, {"all layers"}}) {
    record(arguments);
    const Job job = jobs_from_recording(RecordingFile("run.rec"), {}).jobs.at(0);
    const Edits none;
    CandidateBuilder builder(job, job.evidence.texts(), none);
    EXPECT_EQ(Tester(job, job.device, builder.baseline(), 0).is_cold(), !arguments.empty());
  }
}

TEST_F(Gpu, AKernelThatNvrtcCompilesIsPatchedInItsString) {
  copy(project_file("tests/data/programs/runtime_compiled.cpp"));
  compile("runtime_compiled.cpp", {"-lnvrtc", "-lcuda"});
  const nlohmann::json all = report({"tune", "--budget", "6", "--apply", "--", "./program"});
  EXPECT_THAT(all.at("patch"), HasSubstr("length == 1000")) << all.dump();
  EXPECT_EQ(all.at("kernels").at(0).at("candidates").at("failed"), 0);
  compile("runtime_compiled.cpp", {"-lnvrtc", "-lcuda"});
  EXPECT_EQ(must_run({"./program"}), "PASS\n");
}

TEST_F(Gpu, AProgramThatDiesLeavesTheOldRecording) {
  write("dies.cu",
        "#include <cstdlib>\n__global__ void k() {}\nint main() { k<<<1, 1>>>(); abort(); }\n");
  compile("dies.cu");
  write("run.rec", "older");
  EXPECT_THAT(error_of({"record", "-o", "run.rec", "--", "./program"}),
              HasSubstr("was killed by SIGABRT before its recording was complete"));
  EXPECT_THAT(error_of({"record", "-o", "run.rec", "--", "true"}),
              HasSubstr("launched no CUDA kernel"));
  EXPECT_EQ(read_file("run.rec"), "older");
}

} // namespace
} // namespace spillway
