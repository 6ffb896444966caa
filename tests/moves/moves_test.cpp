// The edits that moves make of CUDA sources. Each must compile, host code too, with plain nvcc.
#include "harness/moves_fixture.h"

namespace spillway {
namespace {

constexpr const char *simple = R"(__global__ void k(float *v, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int j = 0; j < n; j++)
    v[i] += v[i] / (j % n + 2);
}
void go(float *v, int size, dim3 grid, dim3 block) {
  k<<<grid, block>>>(v, size + 1);
}
)";

TEST_F(Moves, ConstantsArePickedAtTheLaunchAndLeaveTheGeneralKernelAsItWas) {
  load(simple);
  const BuiltCandidate built = built_with({"n = 16", "blockDim.x = 256"});
  const BuiltCandidate::Versions &versions = built.versions.begin()->second;
  EXPECT_TRUE(versions.at(Version::general).same_code(job.evidence.baseline));
  EXPECT_FALSE(versions.at(Version::special).same_code(job.evidence.baseline));
}

TEST_F(Moves, TheCompilerFoldsEveryConstantOfMany) {
  const std::string kernel = R"(struct Size { int w, h; };
__global__ void k(unsigned *v, int a, unsigned b, long c, short d, bool e, Size size) {
  unsigned x = v[threadIdx.x];
  if (e) v[threadIdx.x] = x % a + x / b + x % c + x / d + x % size.w + x / size.h +
                          x % blockDim.x + x / gridDim.x;
}
)";
  const std::string launch =
      R"(void go(unsigned *v, int n, bool e, Size size, dim3 grid, dim3 block) {
  k<<<grid, block>>>(v, n, n, n, n, e, size);
}
)";
  // The general version divides eight times, and the special one never.
  for (const std::string &host : {launch, std::string("void *address = (void *)k;\n")}) {
    load(kernel + host, 17);
    const auto divisions = [&](const Schedule &plan) {
      write("folded.cu", patched_with(job.evidence, plan));
      must_run({*find_nvcc().path, "-arch=sm_90", "-ptx", "folded.cu"});
      const std::string ptx = read_file("folded.ptx");
      return std::ranges::count_if(lines_of(ptx), [](std::string_view line) {
        return !match(R"((div|rem)\.[su]32.*, %r[0-9]+;)", line).empty();
      });
    };
    const Schedule constants = first_of({&moves::constants, &moves::block_constants}, job.evidence);
    ASSERT_EQ(constants.size(), 9);
    EXPECT_EQ(divisions(constants), 8) << host;
  }
}

TEST_F(Moves, AFloatIsAConstantUnlessOtherBitsEqualIt) {
  const std::string text = R"(__global__ void k(float *v, float power) { *v = powf(*v, power); }
void go(float *v, double power) { k<<<1, 256>>>(v, power); }
)";
  for (const float value : {0.0F, -0.0F, 1e-40F, NAN, INFINITY}) {
    load(text, std::bit_cast<int32_t>(value));
    EXPECT_THAT(proposed(moves::float_constants, job.evidence), IsEmpty()) << value;
  }
  load(text, std::bit_cast<int32_t>(-2.0F));
  EXPECT_LT(version_with({"power = -2.0f"}, Version::special).instructions,
            job.evidence.baseline.instructions);
  EXPECT_THAT(patched({"power = -2.0f"}), HasSubstr("if (power == -2.0f &&"));
}

TEST_F(Moves, FewThreadsGetSmallBlocksFirstAndManyLoadsInFlight) {
  load(R"(__global__ void k(float *sums, const float *v) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int row = 0; row < 4096; row++)
    sum += v[row * 25600 + i];
  sums[i] = sum;
}
void go(float *sums, float *v) { k<<<100, 256>>>(sums, v); }
)");
  job.evidence.multiprocessors = 16;
  EXPECT_THAT(proposed(moves::loads_in_flight, job.evidence), IsEmpty());
  EXPECT_EQ(proposed(moves::block_size, job.evidence).at(0).at(0).description, "blocks of 128");

  job.evidence.multiprocessors = 132;
  EXPECT_EQ(proposed(moves::block_size, job.evidence).at(0).at(0).description, "blocks of 32");
  const auto registers = [&](const Strings &steps) {
    return built_with(steps).kernel_for(job.samples[0]).resources.registers;
  };
  const Schedule both = proposed(moves::loads_in_flight, job.evidence).at(0);
  ASSERT_EQ(both.size(), 2);
  EXPECT_GT(registers({both[0].description, both[1].description}), 64); // one for each load
  EXPECT_LT(registers({"unroll 64 at line 4"}), 64);
}

TEST_F(Moves, LoopsAreUnrolledTogetherOnlyWhileAllOfThemStayShort) {
  const std::string loop = "  for (int i = 0; i < n; i++)\n    x = expf(x) + logf(v[i]);\n";
  const auto factors = [&](int loops) {
    load("__global__ void k(float *v, int n) {\n  float x = 0;\n" + join(Strings(loops, loop), "") +
         "  *v = x;\n}\n");
    job.evidence.multiprocessors = 132;
    return proposed(moves::loads_in_flight, job.evidence).size();
  };
  EXPECT_EQ(factors(1), 3);
  EXPECT_EQ(factors(10), 0);
}

TEST_F(Moves, AFileWithCrlfAndAByteOrderMarkKeepsBoth) {
  load("\xEF\xBB\xBF" + replaced(simple, "\n", "\r\n"));
  const std::string text = patched({"n = 16", "unroll 4 at line 3", "blocks of 128"});
  EXPECT_THAT(text, testing::StartsWith("\xEF\xBB\xBFstatic __device__"));
  EXPECT_EQ(std::ranges::count(text, '\n'), std::ranges::count(text, '\r'));
}

TEST_F(Moves, APatchedKernelCanBeTunedAgain) {
  load(simple);
  load(patched({"n = 16"}), 32);
  EXPECT_THAT(patched({"n = 32"}), HasSubstr("  else launch_k2(grid, block, v, n);"));
}

TEST_F(Moves, ATemplateIsLaunchedThroughATemplate) {
  load(R"(namespace ns {
template <typename T, int N = 2>
__global__ void k(T *v, int n) { v[threadIdx.x % n] *= N; }
}
template <typename T> void go(T *v, int n) {
  if (n > 0) ns::k<<<1, 256>>>(v, n); else ns::k<T, 3><<<1, 256>>>(v, 7);
}
template void go(float *, int);
)");
  EXPECT_EQ(built_with({"n = 16"}).versions.size(), 2);
  const std::string text = patched({"n = 16"});
  EXPECT_THAT(text, HasSubstr("template <typename T, int N = 2>\ninline void launch_k("));
  EXPECT_THAT(text, HasSubstr("k_tuned<T, N><<<"));
  EXPECT_THAT(text,
              HasSubstr("ns::launch_k(1, 256, v, n); else ns::launch_k<T, 3>(1, 256, v, 7);"));
}

TEST_F(Moves, EachKindOfConstantHasItsTest) {
  load("#define N 16\nenum class Mode { a = 16 };\n"
       "__global__ void k(float *v, int n, int m, bool b, Mode mode) { v[threadIdx.x % n % m] = b "
       "+ (mode == Mode::a); }\n"
       "void go(float *v, bool b, Mode mode) { k<<<1, 256>>>(v, N, 16, b, mode); }\n");
  EXPECT_THAT(patched({"n = 16", "m = 16", "b = 1", "mode = 16"}),
              HasSubstr("if (n == 16 && m == 16 && b && (int)mode == 16 &&"));
}

TEST_F(Moves, AGridFromAHelperWithoutEffectsStaysInTheCall) {
  load("int blocks(int n, int size) { return n % size ? n / size + 1 : n / size; }\n"
       "__global__ void k(float *v) { v[blockIdx.x * blockDim.x + threadIdx.x] = 1; }\n"
       "void go(float *v, int n) { k<<<blocks(n, 256), 256>>>(v); }\n");
  EXPECT_THAT(patched({"blocks of 128"}), HasSubstr("{ launch_k(blocks(n, 256), 256, v); }"));
}

struct Unreachable {
  std::string name;
  std::string prefix;
  std::string host_code;
  std::string other_file;
};

class GuardInKernel : public Moves, public testing::WithParamInterface<Unreachable> {};

TEST_P(GuardInKernel, IsUsedWhenALaunchCannotTakeTheGuard) {
  if (!GetParam().other_file.empty()) write("other.cu", GetParam().other_file);
  load(GetParam().prefix +
       "__global__ void k(float *v, int n) {\n  __shared__ float s[64];\n  s[threadIdx.x % n] = "
       "v[0];\n"
       "  __syncthreads();\n  v[1] = s[n];\n}\nint next();\nvoid go(float *v, int n) {\n" +
       GetParam().host_code + "\n}\n");
  EXPECT_EQ(version_with({"n = 16"}, Version::general).resources.shared_bytes, 256);
  const std::string text = patched({"n = 16"});
  EXPECT_THAT(text, HasSubstr("\n" + GetParam().prefix + "__global__ void k(float *v, int n) {\n"));
  EXPECT_THAT(text, HasSubstr("  if (n == 16)\n    k_body(v, 16);\n  else\n    k_body(v, n);\n"));
  EXPECT_THAT(text, HasSubstr(GetParam().host_code));
}

INSTANTIATE_TEST_SUITE_P(
    Reasons, GuardInKernel,
    testing::Values(
        Unreachable{"NoLaunch", "", ""}, Unreachable{"CLinkage", "extern \"C\" ", ""},
        Unreachable{"EmptyMacro", "", "#define STREAM\nk<<<1, 64 STREAM>>>(v, n);"},
        Unreachable{"UsingDeclaration", "", "using ::k; k<<<1, 64>>>(v, n);"},
        Unreachable{"Temporary", "",
                    "struct S { ~S() {} cudaStream_t s; }; k<<<1, 64, 0, S().s>>>(v, next());"},
        Unreachable{"GraphNode", "",
                    "k<<<1, 64>>>(v, n); cudaGraphKernelNodeGetParams(nullptr, nullptr);"},
        Unreachable{"Macro", "", "#define GO(x) x<<<1, 64>>>(v, n)\nGO(k);"},
        Unreachable{"InactiveCode", "", "\n#ifdef TWICE\nk<<<1, 64>>>(v, n);\n#endif"},
        Unreachable{"AddressTaken", "", "(n ? k : nullptr)<<<1, 64>>>(v, n); k<<<1, 64>>>(v, n);"},
        Unreachable{"AnotherFile", "", "k<<<1, 64>>>(v, n);",
                    "__global__ void k(float *, int); void f() { k<<<1, 256>>>(0, 0); }"}),
    [](const auto &test) { return test.param.name; });

TEST_F(Moves, AKernelWithAStaticVariableIsNotSplitInTwo) {
  load("__global__ void k(int *v, int n) { static int calls; v[0] = calls++ % n; }\nvoid go(int "
       "*v, int n) { k<<<1, 1>>>(v, n); }\n");
  EXPECT_THAT(propose(moves::constants, job.evidence).refusals,
              ElementsAre(HasSubstr("a static variable")));
}

TEST_F(Moves, ABlockSizeIsExactOnlyWithAProofAndAnEditedLaunch) {
  load(simple);
  EXPECT_EQ(find_step("blocks of 512")->move_class, MoveClass::exact);

  load(replaced(simple, "(j % n + 2)", "threadIdx.x"));
  EXPECT_EQ(find_step("blocks of 512")->move_class, MoveClass::assumed);
  load(replaced(simple, "k<<<grid, block>>>(v, size + 1);", ""));
  EXPECT_EQ(find_step("blocks of 512")->move_class, MoveClass::advice);
  load(replaced(simple, "  for", "  __syncthreads();\n  for"));
  EXPECT_FALSE(find_step("blocks of 512"));
}

std::string filter_bank(const std::string &attribute, const std::string &block) {
  return replaced(read_file(case_file("filter_bank.cu")), "void filter_bank",
                  "void " + attribute + "k") +
         (block.empty() ? "" : "void go(int threads) { k<<<1, " + block + ">>>(0, 0, 0); }\n");
}

TEST_F(Moves, ACapIsSpelledToSuitTheKernelAndShowsInTheBinary) {
  for (const auto &[source, spelling] :
       {std::pair{filter_bank("", ""), "void SPILLWAY_SM90_MAX_REGS(80, ) k("},
        {filter_bank("", "threads"), "void __launch_bounds__(256, 3) k_tuned("},
        {filter_bank("__launch_bounds__((2 * 128), 1) ", ""),
         "void __launch_bounds__((2 * 128), SPILLWAY_ON_SM90(((2 * 128)) <= 256 ? 3 : 1, 1)) "
         "k("}}) {
    load(source);
    EXPECT_EQ(built_with({"cap at 80 registers"}).kernel_for(job.samples[0]).resources.registers,
              80);
    EXPECT_THAT(patched({"cap at 80 registers"}), HasSubstr(spelling));
  }
}

TEST_F(Moves, MoreRegistersAreAnAssumptionUnlessEveryBlockIsKnownToFit) {
  const std::string loads = "__global__ void k(float *v, int n) {\n  float sum = 0;\n  for (int i "
                            "= 0; i < n; i++)\n#pragma unroll\n"
                            "    for (int j = 0; j < 48; j++) sum += v[threadIdx.x + i * n + j * "
                            "n] * v[i + j + blockIdx.x];\n  v[threadIdx.x] = sum;\n}\n";
  load(loads);
  EXPECT_EQ(built_with({"allow 128 registers"}).assumption,
            "it is never launched with more than 512 threads a block");
  EXPECT_EQ(built_with({"allow 64 registers"}).assumption, "");
  for (const std::string block : {"256", "threads"}) {
    load(loads + replaced("void go(int threads) { k<<<1, BLOCK>>>(0, 0); }\n", "BLOCK", block));
    const BuiltCandidate lifted = built_with({"allow 128 registers"});
    EXPECT_GT(lifted.kernel_for(job.samples[0]).resources.registers, 64);
    EXPECT_EQ(lifted.assumption, "");
  }
}

TEST_F(Moves, UnrollReplacesAPragmaAndLeavesSharedHelpersAndMacrosAlone) {
  load(R"(#define EACH(i) for (int i = 0; i < n; i++)
__device__ void own(float *v, int n) { if (n) while (v[n] > 0) n++; v[0] = n; }
__device__ void shared(float *v, int n) { for (int i = 0; i < n; i++) v[i]++; }
__global__ void other(float *v, int n) { shared(v, n); }
__global__ void k(float *v, int n) {
#pragma unroll 2 // why two
  for (int i = 0; i < n; i++) v[i] *= 3;
  EACH(i) v[i] += 5;
  own(v, n);
  shared(v, n);
}
)");
  std::vector<int> lines;
  lines.reserve(job.evidence.loops.size());
  for (const OwnLoop &loop : job.evidence.loops) lines.push_back(loop.keyword->line);
  EXPECT_THAT(lines, ElementsAre(7, 2));
  const std::string text = patched({"unroll 8 at line 7", "unroll 4 at line 2"});
  EXPECT_THAT(text, HasSubstr("#pragma unroll 8 // why two\n  for"));
  EXPECT_THAT(text, HasSubstr("\n#pragma unroll 4\nwhile (v[n] > 0)"));
}

TEST_F(Moves, ANestIsUnrolledWholeOnlyIfItsInnerLoopIsShort) {
  const auto first_for = [&](const char *trips) {
    load(fmt::format(R"(__global__ void k(float *v, int n) {{
  for (int i = 0; i < n; i++)
    #pragma unroll 1
    for (int j = 0; j < {}; j++) v[i] = v[i] * v[j] + 1;
}}
)",
                     trips));
    const std::vector<Schedule> all = proposed(moves::unroll, job.evidence);
    Strings steps;
    for (const Step &step : all.at(0)) steps.push_back(step.description);
    return steps;
  };
  EXPECT_THAT(first_for("20"), ElementsAre("unroll 16 at line 2", "unroll 32 at line 4"));
  EXPECT_EQ(first_for("200").size(), 1);
  EXPECT_EQ(first_for("n").size(), 1);
}

TEST_F(Moves, AKernelThatClangCannotParseStillGetsCaps) {
  load(replaced(filter_bank("", "256"), "float coef[48];",
                "float coef[48];\n#ifdef __clang__\n  not for clang;\n#endif"));
  ASSERT_EQ(job.notes.size(), 1);
  EXPECT_THAT(job.notes[0], HasSubstr("Clang could not parse it (main.cu:7: "));
  for (const Schedule &plan : propose_moves(job.evidence).schedules)
    EXPECT_THAT(plan[0].move->kind,
                testing::AnyOf("register-cap", "block-size", "assembler-option"));
  EXPECT_THAT(patched({"cap at 80 registers"}), HasSubstr("void SPILLWAY_SM90_MAX_REGS(80, ) k("));

  load("#ifndef __clang__\n" + filter_bank("", "") + "#endif\n");
  EXPECT_THAT(job.notes.at(0), HasSubstr("Clang could not parse it"));
  EXPECT_THAT(patched({"cap at 80 registers"}), HasSubstr("void SPILLWAY_SM90_MAX_REGS(80, ) k("));
}

TEST_F(Moves, AnArgumentThatVariesIsNotMadeConstant) {
  load(simple);
  job.samples.clear();
  add_samples(job,
              {.samples = {{.arguments = {{}, {.bytes = encode_integer(16, 4), .varies = true}}}}},
              {.symbol = job.evidence.baseline.symbol});
  EXPECT_FALSE(find_step("n = 16"));
}

TEST_F(Moves, TheSteadyIntegersOfAStructAreConstantsToo) {
  load("struct Size { int x, y; };\nstruct Plan { int step; Size size; int unused; };\n"
       "__global__ void k(float *v, Plan plan) { v[threadIdx.x % plan.size.y] = plan.step; }\n"
       "void go(float *v, Plan *plans) { k<<<1, 256>>>(v, plans[1]); }\n");
  const Argument plan{
      .bytes = encode_integer(1, 8) + encode_integer(24, 8), .varies = true, .varying_bytes = {0}};
  job.samples.clear();
  add_samples(job, {.samples = {{.arguments = {{}, plan}}}},
              {.symbol = job.evidence.baseline.symbol});
  EXPECT_FALSE(find_step("plan.step = 1"));
  EXPECT_FALSE(find_step("plan.unused = 0"));
  EXPECT_LT(built_with({"plan.size.y = 24"}).kernel_for(job.samples[0]).instructions,
            job.evidence.baseline.instructions);
  EXPECT_THAT(patched({"plan.size.y = 24"}), HasSubstr("if (plan.size.y == 24 &&"));
}

TEST_F(Moves, AnOpenClCapForAmdShowsInTheBinary) {
  REQUIRE_TOOL(find_amd_device_libraries("gfx1100"));
  copy(case_file("filter_bank.cl"));
  const Unit unit = unit_for("filter_bank.cl", {}, Language::opencl);
  const Target target = find_target("gfx1100");
  job = start_job({unit}, read_program(unit, target), "filter_bank", {});
  job.evidence.target = target;
  add_samples(job, {.samples = {{.geometry = {.block = {64, 1, 1}}}}}, {.symbol = "filter_bank"});
  apply(unified_diff(job.evidence.texts(), candidate_for({"cap at 120 registers"}).edits).text);
  EXPECT_EQ(build(unit, target).binary.kernels.at(0).resources.registers, 120);
}

} // namespace
} // namespace spillway
