#include "checks/check.h"
#include "harness/harness.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;

class Findings : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_nvcc());
    REQUIRE_TOOL(find_nvdisasm());
    REQUIRE_TOOL(find_amd_device_libraries("gfx1100"));
  }

  json findings(Strings arguments) const {
    arguments.insert(arguments.begin(), "explain");
    json all = json::array();
    const json explained = report(arguments);
    for (const json &kernel : explained.at("kernels"))
      all.insert(all.end(), kernel.at("findings").begin(), kernel.at("findings").end());
    return all;
  }

  /// The message and the cost of each finding of one check.
  std::string said(const Strings &arguments, const char *check) const {
    std::string text;
    for (const json &finding : findings(arguments))
      if (finding.at("check") == check)
        text += fmt::format("{}: {} ({})\n", finding.at("line").get<int>(),
                            finding.at("message").get<std::string>(),
                            finding.at("cost").get<std::string>());
    return text;
  }
};

TEST_F(Findings, NameTheirCauseAndItsCost) {
  EXPECT_THAT(said({case_file("transpose.cu")}, "bank-conflict"), HasSubstr("32-way"));
  EXPECT_THAT(said({case_file("indexing.cu"), "--kernel", "tally"}, "stack-array"),
              HasSubstr("64 B per thread"));
  EXPECT_THAT(said({case_file("wide_dot.cl"), "--target", "gfx1030"}, "unroll-pressure"),
              HasSubstr("from 24 to 70 VGPRs (12 waves in place of 16)"));
  EXPECT_THAT(said({case_file("filter_bank.cu"), "--flags", "-maxrregcount=64"}, "spill"),
              HasSubstr("`coef`"));
  EXPECT_THAT(said({case_file("barriers.cl")}, "divergent-barrier"), HasSubstr("AMD"));
}

TEST_F(Findings, CountASpillThatSharesAWideAccess) {
  const std::string text =
      said({write("k.cl", replaced(read_file(case_file("filter_bank.cl")), "__kernel",
                                   "__kernel __attribute__((amdgpu_waves_per_eu(8)))")),
            "--target", "gfx942"},
           "spill");
  EXPECT_THAT(text, testing::AllOf(HasSubstr("trips to the stack"), Not(HasSubstr(" 0 trips"))));
}

TEST_F(Findings, ACommentSilencesOneInAFileSavedOnWindows) {
  const std::string kernel =
      "__global__ void k(float *v) {\r\n  v[threadIdx.x * 32] = 1;@\r\n}\r\n";
  EXPECT_THAT(said({write("a.cu", replaced(kernel, "@", ""))}, "uncoalesced"), HasSubstr("2: "));
  EXPECT_EQ(said({write("b.cu", replaced(kernel, "@", " // spillway: ignore uncoalesced"))},
                 "uncoalesced"),
            "");
}

TEST_F(Findings, AreTheSameForHipAndForClangsCuda) {
  REQUIRE_TOOL(find_hip());
  const fs::path file = case_file("transpose.cu");
  EXPECT_THAT(said({file, "--target", "gfx1100"}, "bank-conflict"), HasSubstr("32-way"));
  EXPECT_THAT(said({file, "--compiler", "clang++-22"}, "bank-conflict"), HasSubstr("32-way"));
}

TEST_F(Findings, DoNotTakeTheSpillsOfALineForItsArray) {
  write("k.cl", R"(__kernel __attribute__((reqd_work_group_size(64, 1, 1), amdgpu_num_vgpr(32)))
void pick(__global float *v, int pitch, int steps) {
  int g = get_global_id(0);
  float s[64];
  struct { float x; int y; } few[6];
  _Pragma("unroll") for (int k = 0; k < 64; k++) s[k] = v[k * pitch + g];
  _Pragma("unroll") for (int k = 0; k < 6; k++) few[k].x = s[k], few[k].y = k * g;
  for (int r = 0; r < steps; r++)
    _Pragma("unroll") for (int k = 0; k < 64; k++) s[k] = mad(s[k], s[(k + 7) % 64], 1);
  _Pragma("unroll") for (int k = 0; k < 64; k++) v[k * pitch + g] = s[k] + few[(g + k) % 6].x * few[(g + k) % 6].y;
})");
  const json kernel = report({"explain", "k.cl", "--target", "gfx1100"}).at("kernels").at(0);
  const json &used = kernel.at("resources");
  ASSERT_GT(used.at("spill_bytes"), 0);
  ASSERT_LT(used.at("stack_bytes").get<int>() - used.at("spill_bytes").get<int>(), 48);
  EXPECT_THAT(kernel.at("findings").dump(), HasSubstr("`few` was moved to LDS"));
}

TEST_F(Findings, OfSpillsNameTheirValuesAndAddUpToNoMoreThanTheSpills) {
  write("k.cl", R"(__kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void relax(__global float *field, __global const float *weight, int pitch, int steps) {
  int g = get_global_id(0);
  float s[120], t[120];
  _Pragma("unroll") for (int k = 0; k < 120; k++) s[k] = field[k * pitch + g];
  _Pragma("unroll") for (int k = 0; k < 120; k++) t[k] = weight[k * pitch + g];
  for (int r = 0; r < steps; r++)
    _Pragma("unroll") for (int k = 0; k < 120; k++) s[k] = mad(s[k], t[k], s[(k + 7) % 120]);
  _Pragma("unroll") for (int k = 0; k < 120; k++) field[k * pitch + g] = s[k];
})");
  const json explained = report({"explain", "k.cl", "--target", "gfx906,gfx1030,gfx1100"});
  for (const json &kernel : explained.at("kernels")) {
    int bytes = 0;
    for (const json &finding : kernel.at("findings")) {
      if (finding.at("check") != "spill") continue;
      const std::string cost = finding.at("cost");
      bytes += parse_integer(match("^([0-9]+) of the", cost).at(1)).value();
    }
    EXPECT_GT(2 * bytes, kernel.at("resources").at("spill_bytes")) << kernel.at("target");
    EXPECT_LE(bytes, kernel.at("resources").at("spill_bytes")) << kernel.at("target");
    EXPECT_THAT(kernel.at("findings").dump(),
                testing::AnyOf(HasSubstr("`s`"), HasSubstr("addresses into `field`")));
  }
}

TEST_F(Findings, OfSpillsNameNeitherAFirstValueNorTheLineBeforeALoop) {
  write("k.cu", R"(__global__ void __maxnreg__(32) sums(float *v, float first, int n) {
  float sum[48];
  _Pragma("unroll") for (int k = 0; k < 48; k++) sum[k] = first;
  _Pragma("unroll 1") for (int i = 0; i < n; i++) {
    const float x = v[i];
    _Pragma("unroll") for (int k = 0; k < 48; k++) sum[k] = fmaf(sum[k], x, k);
  }
  _Pragma("unroll") for (int k = 0; k < 48; k++) v[k * 256 + threadIdx.x] = sum[k];
})");
  EXPECT_THAT(said({"k.cu"}, "spill"), testing::AllOf(HasSubstr("`sum`"), Not(HasSubstr("first"))));
  write("lifted.cu",
        R"(__global__ void __maxnreg__(32) rows(float *v, long pitch, int n, int skip) {
  const int first = threadIdx.x;
  if (skip > 0) v += skip * pitch;
  _Pragma("unroll 1") for (int i = 0; i < n; i++)
    _Pragma("unroll") for (int k = 0; k < 40; k++)
      if ((first ^ k) < skip) v[((first ^ k) * pitch) ^ i] += 1;
})");
  EXPECT_THAT(said({"lifted.cu"}, "spill"),
              testing::AllOf(HasSubstr("4: values that the compiler works out ahead"),
                             Not(HasSubstr("`v`"))));
}

TEST_F(Findings, GiveTheCopiesOfALoopWithVaryingTripsAsALimit) {
  write("k.cu", R"(__global__ void tree(float *v) {
#pragma unroll
  for (int step = blockDim.y / 2; step > 0; step >>= 1) {
    __syncthreads();
    v[threadIdx.y] += v[threadIdx.y + step];
  }
#pragma unroll
  for (int i = 0; i < 4; i++) v[i] += v[4 + threadIdx.x];
})");
  EXPECT_THAT(spillway({"explain", "k.cu"}).output,
              testing::AllOf(testing::ContainsRegex("k.cu:3 +all +all, up to 3"),
                             testing::ContainsRegex("k.cu:8 +all +all 4")));
}

TEST_F(Findings, ComeCostliestFirstAndOnceForAllInstantiationsInEveryFormat) {
  write("k.cu", R"(template <int Pitch> __global__ void k(float *v, int n) {
  float x = v[threadIdx.x] * 0.3;
  for (int i = 0; i < n; i++) x += v[threadIdx.x * Pitch + i * n];
  v[threadIdx.x] = x;
}
template __global__ void k<8>(float *, int);
template __global__ void k<64>(float *, int);
template __global__ void k<32>(float *, int);
)");
  for (const char *format : {"text", "brief", "gcc", "markdown", "sarif"}) {
    const std::string text = spillway({"explain", "k.cu", "--format", format}).output;
    const size_t costly = text.find("B apart");
    const size_t cheap = text.find("makes this float");
    EXPECT_LT(costly, cheap) << text;
    EXPECT_NE(cheap, text.npos) << text;
    EXPECT_EQ(costly, text.rfind("B apart")) << text;
    EXPECT_EQ(cheap, text.rfind("makes this float")) << text;
    EXPECT_THAT(text, Not(HasSubstr("32 B apart"))) << "the costliest stands for all";
  }
  const json explained = report({"explain", "k.cu"});
  const json &folded = explained.at("findings");
  ASSERT_EQ(folded.size(), 2);
  EXPECT_EQ(folded[0].at("check"), "uncoalesced");
  EXPECT_EQ(folded[0].at("kernels").size(), 3);
  EXPECT_GT(folded[0].at("weight"), folded[1].at("weight"));
  for (const json &kernel : explained.at("kernels"))
    EXPECT_EQ(kernel.at("findings").at(0).at("check"), "uncoalesced");
}

TEST_F(Findings, NameAKernelAfterTheUsersFunctorButNotAfterALibrarysLayout) {
  write("parts.h", R"(namespace lib {
struct RowMajor { int pitch; __device__ int operator()(int row) const { return row * pitch; } };
template <class F> struct Job { F f; float *v; };
})");
  write("run.h", R"(namespace lib {
template <class J> __global__ void run(J job) { job.v[job.f(threadIdx.x)] = 1; }
})");
  write("k.cu", R"(#include "parts.h"
#include "run.h"
struct Twice { __device__ int operator()(int i) const { return 2 * i; } };
template __global__ void lib::run(lib::Job<lib::RowMajor>);
template __global__ void lib::run(lib::Job<Twice>);
)");
  Strings names;
  const json explained = report({"explain", "k.cu"});
  for (const json &kernel : explained.at("kernels")) names.push_back(kernel.at("name"));
  EXPECT_THAT(names, testing::UnorderedElementsAre("Twice at k.cu:3", HasSubstr("lib::run<")));
}

using CheckPage = InFolder;

TEST_F(CheckPage, IsPrintedByNameAndTheManualHoldsThemAll) {
  EXPECT_THAT(spillway({"explain", "--check", "Spill"}).output, testing::StartsWith("## spill\n"));
  EXPECT_THAT(error_of({"explain", "--check", "spills"}), HasSubstr("did you mean spill?"));
  EXPECT_EQ(spillway({"explain", "--check", "all"}).output,
            read_file(project_file("docs/checks.md")))
      << "run: spillway explain --check all -o docs/checks.md";
}

} // namespace
} // namespace spillway
