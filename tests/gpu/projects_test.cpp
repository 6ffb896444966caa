// What real programs do with memory, and whole projects. These need an NVIDIA GPU, and skip
// without.
#include "harness/harness.h"
#include "harness/schedules.h"
#include "tune/workload.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;
using testing::ContainsRegex;

class ProjectOnGpu : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_GPU();
    REQUIRE_TOOL(find_nvcc());
  }

  void build(const std::string &name) const {
    copy(project_file("tests/data/programs") / (name + ".cu"));
    must_run({*find_nvcc().path, "-arch=native", name + ".cu", "-lcuda", "-o", "program"});
  }

  static void record() {
    must_run({installation_root() / "bin/spillway", "record", "-o", "run.rec", "--", "./program"});
  }

  static void copy_project(const char *name) {
    fs::copy(project_file("tests/data/projects") / name, ".", fs::copy_options::recursive);
  }

  static bool python_has(const std::string &modules) {
    return run({.arguments = {"python3", "-c", "import " + modules}}).ok();
  }
};

class MemoryOnGpu : public ProjectOnGpu, public testing::WithParamInterface<const char *> {};

TEST_P(MemoryOnGpu, IsReplayed) {
  build(GetParam());
  record();
  const Workload workload = jobs_from_recording(RecordingFile("run.rec"), {});
  ASSERT_EQ(workload.jobs.size(), 1);
  const Verdict verdict = verdict_of(workload.jobs[0], {});
  EXPECT_EQ(verdict.outcome, Outcome::measured) << verdict.reason;
}

INSTANTIATE_TEST_SUITE_P(Each, MemoryOnGpu, testing::Values("vmm", "ctx", "stack", "ipc"));

TEST_F(ProjectOnGpu, OfAnArenaOnlyWhatAKernelTouchesIsCounted) {
  build("arena");
  record();
  const RecordingFile file("run.rec");
  const auto &kernels = file.recording().kernels;
  const Launch &saved =
      std::ranges::find(kernels, "_Z6gatherPfPKfPKji", &RecordedKernel::symbol)->samples.at(0);
  EXPECT_TRUE(saved.is_partial);
  EXPECT_LT(saved.memory_bytes(), 2048ULL << 20);
  const Workload workload = jobs_from_recording(file, {.kernel_pattern = "gather"});
  const Sample &sample = workload.jobs.at(0).samples.at(0);
  EXPECT_EQ(sample.memory_bytes, (8 << 20) + 4096);
  EXPECT_EQ(sample.float_bytes.size(), 2);
  EXPECT_FALSE(sample.known.buffers_apart);
  EXPECT_EQ(verdict_of(workload.jobs[0], {}).outcome, Outcome::measured);
}

TEST_F(ProjectOnGpu, AKernelThatReachesFarIntoItsArenaIsRecordedAgain) {
  build("arena");
  const Exit exit = spillway({"tune", "--kernel", "gather", "--budget", "3", "--skip", "sanitizer",
                              "--", "./program", "far"});
  EXPECT_THAT(exit.output, HasSubstr("recording it again"));
  EXPECT_THAT(exit.output, ContainsRegex("candidates +[1-9][0-9]* measured"));
}

TEST_F(ProjectOnGpu, EachLambdaOfAHeadersTemplateIsSearched) {
  copy_project("header_lambda");
  must_run({"cmake", "-B", "build", "-DCMAKE_CUDA_COMPILER=" + find_nvcc().path->string()});
  must_run({"cmake", "--build", "build", "-j"});
  const json all = report({"tune", "--budget", "12", "--", "build/app"});
  Strings names;
  for (const json &kernel : all.at("kernels")) {
    names.push_back(kernel.at("name"));
    const json &counts = kernel.at("candidates");
    EXPECT_GT(counts.at("measured").get<int>() + counts.at("reused").get<int>(), 0) << kernel;
    EXPECT_EQ(counts.at("wrong"), 0) << kernel;
  }
  // Every move may give the small lambda the same code, but not the heavy one.
  EXPECT_GT(all.at("kernels").at(0).at("candidates").at("measured"), 0);
  EXPECT_THAT(names, ElementsAre("lambda at heavy.cpp:5", "lambda at main.cpp:7"));
}

TEST_F(ProjectOnGpu, AnOutputBehindAStructIsClearedIfItsResultsAreInPlace) {
  write("main.cu", R"(struct Views { const int *in; int *out; };
__global__ void twice(Views v, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) v.out[i] = 2 * v.in[i];
}
int main() {
  int *in, *out;
  cudaMalloc(&in, 4096), cudaMalloc(&out, 4096);
  cudaMemset(in, 1, 4096), cudaMemset(out, 2, 4096);
  twice<<<4, 256>>>({in, out}, 1024);
  return cudaDeviceSynchronize();
})");
  must_run({*find_nvcc().path, "-arch=native", "main.cu", "-o", "program"});
  record();
  const Workload workload = jobs_from_recording(RecordingFile("run.rec"), {});
  const Verdict verdict = verdict_of(workload.jobs.at(0), {});
  EXPECT_EQ(verdict.outcome, Outcome::measured) << verdict.reason;
}

TEST_F(ProjectOnGpu, CupysStringIsPatchedAndVerified) {
  if (!python_has("cupy")) GTEST_SKIP() << "CuPy is not installed";
  copy_project("cupy_string");
  const json all = report({"tune", "--budget", "8", "--skip", "sanitizer,signs,larger,smaller",
                           "--apply", "--", "python3", "app.py"});
  EXPECT_EQ(all.at("program").at("verdict"), "faster") << all.at("program");
  EXPECT_NE(read_file("app.py"), read_file(project_file("tests/data/projects/cupy_string/app.py")));
}

TEST_F(ProjectOnGpu, OtherCompilersAndLibrariesAreNamed) {
  if (!python_has("cupy, torch, triton, numba.cuda"))
    GTEST_SKIP() << "a framework is not installed";
  copy_project("frameworks.py");
  const Exit exit = spillway({"tune", "--", "python3", "frameworks.py"});
  EXPECT_EQ(exit.status, 2);
  for (const std::string name : {"PyTorch", "cuBLAS", "Triton", "Numba", "CuPy"})
    EXPECT_THAT(exit.output, HasSubstr(name + " takes"));
  EXPECT_THAT(exit.output, HasSubstr("spillway explain ~/.triton/cache"));
}

} // namespace
} // namespace spillway
