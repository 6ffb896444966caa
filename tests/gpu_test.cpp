// These need an NVIDIA GPU, and skip without one.
#include "harness.h"
#include "machine/symbol.h"
#include "search/strategy.h"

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

  static Verdict final_verdict(const Job &job, const Plan &plan) {
    const Edits none;
    CandidateBuilder builder(job, job.subject.texts, none);
    return Judge(job, job.device, builder.baseline(), 0)
        .assess(builder.build(realize(job.subject, plan).value(), LineNumbers::shift),
                Effort::final);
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
    const std::vector<Plan> constants = propose_constants(job.subject);
    try {
      const Verdict verdict = final_verdict(job, constants.empty() ? Plan{} : constants.front());
      outcomes[job.subject.source.identifier] =
          verdict.outcome == CandidateResult::measured ? "replayed" : verdict.reason;
    } catch (const Error &error) {
      outcomes[job.subject.source.identifier] = error.what();
    }
    if (job.subject.source.identifier == "through_struct")
      EXPECT_THAT(job.subject.main_launch().integers,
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
  EXPECT_EQ(final_verdict(job, propose_constants(job.subject).at(0)).outcome,
            CandidateResult::measured);
}

TEST_F(Gpu, ACandidateThatCrashesOrHangsIsOneFailure) {
  copy(case_file("transpose.cu"));
  copy(case_file("transpose.toml"));
  const Job job = jobs_from_launch_file("transpose.toml", {}, outside / "launch").jobs.at(0);
  const auto planted = [&](const std::string &code) -> Plan {
    const Span &body = job.subject.source.body;
    const Edit edit{{body.file, body.begin + 1, body.begin + 1}, code};
    return {{.slot = "planted", .description = code, .apply = [edit](Rewrite &rewrite) {
               rewrite.edits.push_back(edit);
             }}};
  };
  const Edits none;
  CandidateBuilder builder(job, job.subject.texts, none);
  Store store;
  Panel panel(job, builder.baseline(), 0, store);
  const SearchResult result =
      search(job,
             {planted("out[1ll << 40] = 1;"), planted("while (*(volatile float *)in >= 0);"),
              planted("if (side) return;"), planted("__nanosleep(1);")},
             builder, panel, {.budget_seconds = 3600});
  EXPECT_EQ(result.counts.failed, 2);
  EXPECT_EQ(result.counts.wrong, 1);
  EXPECT_EQ(result.counts.measured, 1);
}

TEST_F(Gpu, RespellingsAreExactOrWithinTheTolerance) {
  copy(case_file("respell.cu"));
  copy(case_file("respell.toml"));
  Job job = jobs_from_launch_file("respell.toml", {}, outside / "launch").jobs.at(0);
  job.subject.has_tolerance = true;
  const Edits none;
  CandidateBuilder builder(job, job.subject.texts, none);
  Judge judge(job, job.device, builder.baseline(), 1e-4);
  for (const auto propose :
       {propose_lossy_floats, propose_layouts, propose_no_alias, propose_assembler_options}) {
    const Plan plan = propose(job.subject).at(0);
    const Verdict verdict = judge.assess(
        builder.build(realize(job.subject, plan).value(), LineNumbers::shift), Effort::careful);
    EXPECT_EQ(verdict.outcome, CandidateResult::measured) << key_of(plan) << verdict.reason;
    EXPECT_EQ(verdict.comparison.verdict, propose == propose_lossy_floats
                                              ? Comparison::within_tolerance
                                              : Comparison::identical)
        << key_of(plan);
  }
}

TEST_F(Gpu, AGuardedRestrictIsTakenOnlyForSeparateAllocations) {
  copy(project_file("tests/data/programs/aliasing.cu"));
  compile("aliasing.cu");
  const json all = report({"tune", "--budget", "4", "--apply", "--", "./program"});
  EXPECT_THAT(all.at("patch"), HasSubstr("are_apart(sums, values)"));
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
  for (const auto &[arguments, outcome] : {std::pair{Strings{}, CandidateResult::failed},
                                           {Strings{"raised"}, CandidateResult::measured}}) {
    record(arguments);
    const Job job = jobs_from_recording(RecordingFile("run.rec"), {}).jobs.at(0);
    const Span &body = job.subject.source.body;
    const Edit more{{body.file, body.begin + 1, body.begin + 1},
                    "__shared__ volatile float more[256]; more[threadIdx.x] = 1;"};
    const Move planted{.apply = [more](Rewrite &rewrite) { rewrite.edits.push_back(more); }};
    EXPECT_EQ(final_verdict(job, {planted}).outcome, outcome);
  }
}

TEST_F(Gpu, AKernelThatNvrtcCompilesIsPatchedInItsString) {
  copy(project_file("tests/data/programs/runtime_compiled.cpp"));
  compile("runtime_compiled.cpp", {"-lnvrtc", "-lcuda"});
  const nlohmann::json all = report({"tune", "--budget", "6", "--apply", "--", "./program"});
  EXPECT_THAT(all.at("patch"), HasSubstr("length == 1000")) << all.dump();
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
