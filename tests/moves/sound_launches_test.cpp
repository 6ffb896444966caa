// A patch must hold for the launches, instantiations and builds that it was not made from.
#include "harness/moves_fixture.h"
#include "moves/launch/block_size.h"

#include <nlohmann/json.hpp>

#include <regex>

namespace spillway {
namespace {

using nlohmann::json;
using testing::StartsWith;

std::string wrong_case(const std::string &name) {
  return read_file(project_file("tests/data/wrong") / name);
}

/// With 1,024 elements, which the CPU runs quickly.
std::string small_case(const std::string &name) {
  return std::regex_replace(wrong_case(name), std::regex("1 << 2[0-9]"), "1 << 10");
}

class SoundLaunches : public Moves {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_nvcc());
    REQUIRE_TOOL(find_clang());
    write("show.h", wrong_case("show.h"));
  }

  std::string text_with(const Strings &steps) const {
    return apply_edits(job.evidence.texts(), candidate_for(steps).edits)
        .at(job.baseline.unit.source);
  }

  /// A patched program says each time that it takes the special kernel.
  std::string output_of(const std::string &program, const Strings &options = {}) const {
    static const std::regex special(R"(\w+_tuned(<\w+>)?<<<)");
    return run_on_cpu(std::regex_replace(program, special, R"(puts("special"), $&)"), options).text;
  }

  static std::string times(int count) { return join(Strings(count, "special\n"), ""); }

  /// Without a warning.
  void expect_builds(const std::string &options) const {
    Strings command{*find_nvcc().path,
                    "-Werror=all-warnings",
                    "-Xptxas=-Werror",
                    "-Xcompiler=-Wall,-Wextra,-Werror",
                    "-c",
                    "main.cu",
                    "-o",
                    outside / "main.o"};
    append(command, split_arguments(options));
    EXPECT_EQ(must_run(command), "") << options << "\n" << read_file("main.cu");
  }

  /// Host code too, and without a warning.
  void expect_builds_as_hip(const std::string &chip = "gfx942") const {
    if (!find_hip().path) return;
    EXPECT_EQ(
        must_run({find_clang().require(), "-x", "hip", "-O2", "-Wall", "-Werror",
                  "--offload-arch=" + chip, "--rocm-path=" + find_hip().path->string(),
                  "--rocm-device-lib-path=" + find_amd_device_libraries().require().string(),
                  "-DSPILLWAY_WAVE_SIZE=64", "-include", installed_part("share/hip_prelude.h"),
                  "-c", "main.cu", "-o", outside / "main.o"}),
        "");
  }

  json fitted(const std::string &arguments) const {
    return report(split_arguments("fit main.cu --apply " + arguments)).at("kernels").at(0);
  }

  /// One source with a kernel `k0`, `k1` and so on for each body, and a launch of each.
  void read_each(const std::string &opening, const std::string &parameters,
                 const std::string &arguments, const Strings &bodies) {
    std::string text = opening;
    for (size_t i = 0; i < bodies.size(); ++i)
      text += fmt::format("__global__ void k{0}({1}) {{\n{2}\n}}\n"
                          "void go{0}({1}) {{ k{0}<<<100, 256>>>({3}); }}\n",
                          i, parameters, bodies[i], arguments);
    read(text);
  }
  void select_number(size_t i) { select(fmt::format("k{}", i), {{100, 1, 1}, {256, 1, 1}}, {16}); }
};

constexpr Geometry four_blocks{{4, 1, 1}, {256, 1, 1}};

TEST_F(SoundLaunches, ALiteralOf64BitsIsTested) {
  const std::string original = small_case("u64_literal.cu");
  read(original);
  select("reduce_mod", four_blocks, {998244353});
  EXPECT_EQ(output_of(text_with({"modulus = 998244353"})), times(4) + output_of(original));
}

TEST_F(SoundLaunches, ALambdaThatCountsIsCalledOnce) {
  const std::string original = small_case("lambda_twice.cu");
  read(original);
  select("brighten", four_blocks, {1024});
  EXPECT_EQ(output_of(text_with({"wide accesses through `frame`", "n = 1024"})),
            times(4) + output_of(original));
}

TEST_F(SoundLaunches, AnotherInstantiationIsNotTestedAsTheTunedOne) {
  // Only the tuned one is in the build that the patch is made from.
  const std::string original =
      replaced(small_case("template_double.cu"), "run<double>", "run<OTHER>");
  read("#ifndef OTHER\n#define OTHER float\n#endif\n" + original);
  select("relax", four_blocks, {std::bit_cast<int32_t>(0.1F)});
  const std::string singles = output_of(original, {"-DOTHER=double"});
  const std::string doubles = run_again({"double"}).text;
  EXPECT_EQ(output_of(text_with({"dt = 0.1f"}), {"-DOTHER=double"}), times(4) + singles);
  EXPECT_EQ(run_again({"double"}).text, doubles);
}

TEST_F(SoundLaunches, ALiteralCanBeEditedAndALaunchAdded) {
  const std::string original = small_case("literal_edit.cu");
  read(original);
  select("bucket", four_blocks, {1000});
  const auto edited = [](const std::string &text) {
    return replaced(text, "v, 1000);", "v, r ? 997 : 1000);\n  bucket<<<4, 256>>>(v, 13);");
  };
  EXPECT_EQ(output_of(edited(text_with({"buckets = 1000"}))),
            times(1) + output_of(edited(original)));
}

TEST_F(SoundLaunches, RestrictIsTestedEvenForLocalAllocations) {
  const std::string original =
      replaced(wrong_case("restrict_ifdef.cu"), "8192, ROWS = 512", "128, ROWS = 16");
  read(original);
  select("sweep", {{2, 1, 1}, {64, 1, 1}}, {0});
  const std::string text =
      text_with({"`restrict` on 2 pointers, where the launch finds them apart"});
  EXPECT_THAT(text, HasSubstr("void sweep(float *next, const float *old)"));
  EXPECT_THAT(output_of(text, {"-D__NVCC__"}), StartsWith(times(1) + "next hash"));
  EXPECT_EQ(output_of(text, {"-D__NVCC__", "-DGAUSS_SEIDEL"}),
            output_of(original, {"-DGAUSS_SEIDEL"}));
}

TEST_F(SoundLaunches, AFileThatWasNotReadCanStillLaunchTheKernel) {
  write_file(outside / "show.h", wrong_case("show.h"));
  write("kernels.h", wrong_case("two_mains/kernels.h"));
  const fs::path app = outside / "elsewhere/app.cu";
  fs::create_directory(app.parent_path());
  write_file(app, wrong_case("two_mains/app.cu"));
  read(wrong_case("two_mains/main.cu"));
  select("bucket", four_blocks, {1000});
  EXPECT_THAT(patched({"buckets = 1000"}), HasSubstr("bucket_tuned<<<"));
  EXPECT_EQ(read_file("kernels.h"), wrong_case("two_mains/kernels.h"));
  must_run({*find_nvcc().path, "-arch=sm_90", "-I.", "-DLIBRARY", "main.cu", app, "-o",
            outside / "app"});
}

TEST_F(SoundLaunches, EachPartOfALaunchIsEvaluatedOnceAndInItsOrder) {
  const std::string original = R"(#include "show.h"
namespace ns {
__global__ void k(int *v, int n);
}
int calls;
struct Counter {
  int size() { return 16 + calls++ % 2; }
  int operator+(int n) { return n + calls++ % 2; }
  operator int() const { static int own; return 16 + own++; }
};
int main(int argc, char **) {
  int *v;
  cudaMalloc(&v, 4096);
  cudaStream_t stream = 0;
  Counter counter;
  if (argc > 0)
    ns::k<<<1 + calls, 32>>>(v, counter.size());
  else
    return 1;
  for (int i = 0; i < 2; ++i) ns::k<<<1 + calls, 32, 0, stream>>>(v, counter + 16);
  ns::k<<<1, 32, 0>>>(v, counter);
  ns::k<<<1.5, 32>>>(v, 16.9);
  show("v", v, 1024);
  printf("%d calls\n", calls);
}
namespace ns {
__global__ void k(int *v, int n) { v[blockIdx.x * blockDim.x + threadIdx.x] += 1000 / n; }
}
)";
  load(original);
  // GCC, which nvcc uses, evaluates a call's arguments from the right.
  const std::string text = text_with({"n = 16"});
  EXPECT_THAT(text, HasSubstr("const dim3 grid_dims = 1 + calls;"));
  EXPECT_THAT(text, HasSubstr("ns::launch_k(1.5, 32, 0, 0, v, 16.9);"));
  EXPECT_EQ(output_of(text), times(4) + output_of(original));
}

TEST_F(SoundLaunches, ATypeThatAnotherBuildChangesStillBuildsThere) {
  load(R"(#ifdef PAIRS
typedef float2 real;
typedef unsigned count;
#else
typedef float real;
typedef int count;
#endif
struct Options {
  int step;
#ifndef PAIRS
  int offset;
#endif
};
__global__ void k(real *v, real value, count n, Options options) {
  v[threadIdx.x % n * options.step] = value;
#ifndef PAIRS
  v[options.offset] = 1;
#endif
}
void go(real *v, real value, Options options) { k<<<1, 256>>>(v, value, 3, options); }
)",
       std::bit_cast<int32_t>(-2.0F));
  Strings steps{"value = -2.0f"};
  for (const std::vector<Schedule> plans = proposed(moves::constants, job.evidence);
       const Step &step : plans.at(0))
    steps.push_back(step.description);
  EXPECT_THAT(steps, ElementsAre(testing::_, StartsWith("n = "), StartsWith("options.step = ")));
  patched(steps);
  expect_builds("-arch=sm_90 -DPAIRS");
}

TEST_F(SoundLaunches, AnObjectWithCodeOfItsOwnIsNotCopiedOnTheDevice) {
  load(R"(struct Owner {
  float *p;
  bool owns;
  Owner(const Owner &other) : p(other.p), owns(false) {}
  ~Owner() { if (owns) cudaFree(p); }
};
struct Checked {
  int n;
#ifdef CHECKS
  ~Checked() { n = -1; }
#endif
};
struct Outer { Checked inner; };
struct Plain { int n; };
__global__ void k(Owner v, const Outer outer, Plain plain, int m) {
  v.p[threadIdx.x] = outer.inner.n + plain.n % m;
}
void go(Owner &v, Outer outer, Plain plain) { k<<<1, 256>>>(v, outer, plain, 16); }
)");
  EXPECT_THAT(patched({"m = 16", "2 elements a thread in x"}),
              testing::ContainsRegex("Owner &v,[ \n]+const Outer &outer,[ \n]+Plain plain"));
  expect_builds("-arch=sm_90 -DCHECKS");
}

TEST_F(SoundLaunches, AnotherInstantiationMayTakeAnObjectWithCodeOrWithOtherMembers) {
  const std::string original = R"(struct Plain { float *p; };
struct Owner {
  float *p;
  Owner(const Owner &other) : p(other.p) {}
};
template <class T> struct View { int n; __device__ int size() const { return n; } };
template <class T> struct Sized { int n; };
template <> struct View<char> { __device__ int size() const { return 1; } };
template <class V, class T> __global__ void k(V v, View<T> view, Sized<T> sized, int m) {
  v.p[threadIdx.x] = view.size() + sized.n % m;
}
#ifdef OTHER
void go(Owner v, View<char> view, Sized<char> sized) { k<<<1, 256>>>(v, view, sized, 16); }
#else
void go(Plain v, View<int> view, Sized<int> sized) { k<<<1, 256>>>(v, view, sized, 16); }
#endif
)";
  load(replaced(original, "  v.p[", "  decltype(v) copy = v;\n  copy.p["));
  EXPECT_FALSE(find_step("m = 16"));
  load(original);
  EXPECT_FALSE(find_step("view.n = 16"));
  patched({"m = 16", "sized.n = 16"});
  expect_builds("-arch=sm_90 -DOTHER");
}

TEST_F(SoundLaunches, AGridThatWasTooTallStillIs) {
  read("__global__ void k(float *v) {\n"
       "  v[(blockIdx.y * blockDim.y + threadIdx.y) * 32 + blockIdx.x * blockDim.x + "
       "threadIdx.x]++;\n"
       "}\n"
       "void go(float *v, int n) { k<<<dim3(1, n), dim3(32, 8)>>>(v); }\n");
  select("k", {{1, 64, 1}, {32, 8, 1}}, {0});
  const LaunchPlan taller = candidate_for({"blocks of 32 x 16"}).launch;
  KnownLaunch tall = job.evidence.main_launch();
  tall.geometry.grid[1] = 65535;
  EXPECT_TRUE(taller.takes(tall));
  ++tall.geometry.grid[1];
  EXPECT_FALSE(taller.takes(tall));
  EXPECT_THAT(text_with({"blocks of 32 x 16"}), HasSubstr("grid.y < 65536"));
}

TEST_F(SoundLaunches, AKernelWhoseHeadVariesWithTheBuildIsNotCopied) {
  const Strings heads{"__global__ void k0(float *v, const int n)", // the control
                      "__global__ void k1(float *v, int n\n#ifdef MORE\n, int m\n#endif\n)",
                      "__global__ void k2(float *v, int n EMPTY)",
                      "__global__ void k3(PARAMETERS)",
                      "EMPTY __global__ void k4(float *v, int n)",
                      "#ifdef MORE\nextern \"C\"\n#endif\n__global__ void k5(float *v, int n)",
                      "__global__ void k6(float *v, int n) EMPTY"};
  std::string text = "#define EMPTY\n#define PARAMETERS float *v, int n\n";
  for (const std::string &head : heads) text += head + " { v[threadIdx.x % n] = 1; }\n";
  read(text);
  for (size_t i = 0; i < heads.size(); ++i) {
    select_number(i);
    EXPECT_EQ(find_step("n = 16").has_value(), i == 0) << heads[i];
  }
}

TEST_F(SoundLaunches, ALaunchThatAFunctionBesideItsKernelCouldNotTakeIsNotEdited) {
  read(R"(#ifndef OTHER
__global__ void k0(float *v, int n) { v[threadIdx.x % n] = 1; }
#else
#include "other.h"
#endif
__global__ void k1(float *v, int n = 16) { v[threadIdx.x % n] = 1; }
void go(float *v) { k0<<<1, 256>>>(v, 16); k1<<<1, 256>>>(v); }
void early(float *v) { extern __global__ void k2(float *v, int n); k2<<<1, 256>>>(v, 16); }
__global__ void k2(float *v, int n) { v[threadIdx.x % n] = 1; }
)");
  for (const size_t i : {0, 1, 2}) {
    select_number(i);
    EXPECT_EQ(candidate_for({"n = 16"}).launch.form, LaunchPlan::guard_in_kernel) << i;
  }
}

TEST_F(SoundLaunches, ABudgetStaysWithTheKernelsAndAMacroWithinTheIncludeGuard) {
  write("k.h", "#ifndef K_H\n#define K_H\n\n#pragma spillway max_regs(64)\n"
               "__global__ void k(float *v, int n) { v[threadIdx.x % n] = 1; }\n#endif\n");
  load("#include \"k.h\"\nvoid go(float *v) { k<<<1, 256>>>(v, 16); }\n");
  apply(unified_diff(job.evidence.texts(), candidate_for({"n = 16", "allow 32 registers"}).edits)
            .text);
  EXPECT_THAT(read_file("k.h"), StartsWith("#ifndef K_H\n#define K_H\n\n// What suits sm_90"));
  EXPECT_EQ(report({"fit", "main.cu", "--target", "sm_90"}).at("kernels").size(), 2);
}

TEST_F(SoundLaunches, ABlockSizeIsExactOnlyIfNoBuildCanTellTheBlocksApart) {
  const std::vector<std::pair<bool, std::string>> cases{
      {true, "v[GLOBAL] = ITEMS;"},
      {true, "const int tx = threadIdx.x, bx = blockIdx.x; v[tx + bx * blockDim.x] = n;"},
      {true, "v[(size_t)blockIdx.x * blockDim.x + threadIdx.x] = blockIdx.y;"},
      {true, "v[static_cast<size_t>(blockDim.x) * size_t(blockIdx.x) + threadIdx.x] = 1;"},
      {true, "for (int i = global(); i < n; i += blockDim.x * gridDim.x) v[i] = 1;"},
      {true, "v[(blockIdx.x * blockDim.x) + threadIdx.x] = 1;\n#ifdef MORE\nv[0] = 2;\n#endif"},
      {false, "v[blockIdx.x * blockDim.x * ITEMS + threadIdx.x] = 1;"},
      {false, "v[blockIdx.x * blockDim.x + threadIdx.x * ITEMS] = 1;"},
      {false, "v[GLOBAL] = 1;\n#ifdef MORE\nv[threadIdx.x] = 2;\n#endif"},
      {false, "v[GLOBAL] = 1; SYNC();"},
      {false, "v[GLOBAL] = by_thread ? threadIdx.x : 0;"},
      {false, "v[GLOBAL] = maybe_shuffled(n);"},
      {false, "int t = threadIdx.x; if (by_thread) t *= 2; v[blockIdx.x * blockDim.x + t] = 1;"}};
  Strings bodies;
  for (const auto &[exact, body] : cases) bodies.push_back(body);
  read_each(R"(#define GLOBAL (blockIdx.x * blockDim.x + threadIdx.x)
#define ITEMS 1
#ifdef MORE
#define SYNC() __syncthreads()
#else
#define SYNC()
#endif
constexpr bool by_thread = false;
__device__ int global() { return GLOBAL; }
__device__ int maybe_shuffled(int n) {
#if __CUDA_ARCH__ < 800
  n = __shfl_down_sync(~0u, n, 1);
#endif
  return n;
}
)",
            "float *v, int n", "v, n", bodies);
  for (size_t i = 0; i < cases.size(); ++i) {
    select_number(i);
    EXPECT_EQ(block_step(job.evidence, {128, 1, 1}).value().move_class,
              cases[i].first ? MoveClass::exact : MoveClass::assumed)
        << bodies[i];
  }
}

TEST_F(SoundLaunches, RestrictIsNotProposedAcrossAnyOrdering) {
  read(wrong_case("dependent_launch.cu"));
  select("consume", four_blocks, {4096});
  EXPECT_THAT(proposed(moves::no_alias, job.evidence), IsEmpty());
  EXPECT_TRUE(job.evidence.dependence.orders_memory);

  const Strings waits{"int fence_posts = 1; atomicAdd(flag, fence_posts);", // the control
                      "while (!cuda::atomic_ref<int>(*flag).load(cuda::memory_order_relaxed));",
                      "while (!*(volatile int *)flag);",
                      "while (!atomicAdd(flag, 0));",
                      "__threadfence();",
                      "__cluster_barrier_wait();",
                      "while (!__nv_atomic_load_n(flag, 2, __NV_THREAD_SCOPE_DEVICE));",
                      R"(asm volatile("griddepcontrol.wait;");)",
                      "WAIT();"};
  Strings bodies;
  for (const std::string &wait : waits) bodies.push_back(wait + " out[threadIdx.x] = in[0];");
  read_each("#include <cuda/atomic>\n#ifdef EARLY\n#define WAIT() cudaGridDependencySynchronize()\n"
            "#else\n#define WAIT()\n#endif\n",
            "float *out, const float *in, int *flag", "out, in, flag", bodies);
  for (size_t i = 0; i < bodies.size(); ++i) {
    select_number(i);
    EXPECT_EQ(proposed(moves::no_alias, job.evidence).empty(), i > 0) << waits[i];
    EXPECT_EQ(job.evidence.dependence.orders_memory, i > 0 && i + 1 < waits.size()) << waits[i];
  }
}

TEST_F(SoundLaunches, PaddingTakesNoRoomThatALaunchOrAnotherBuildNeeds) {
  const std::string kernel = R"(__global__ void k(float *v) {
  __shared__ float a[TILE][TILE], b[2 * TILE][TILE];
  a[threadIdx.x][threadIdx.y] = b[threadIdx.x][threadIdx.y] = *v;
  __syncthreads();
  *v = a[threadIdx.y][threadIdx.x] + b[threadIdx.y][threadIdx.x];
}
)";
  const std::string tile = "#ifndef TILE\n#define TILE 32\n#endif\n";
  load(tile + kernel);
  const Strings steps{"pad the rows of `a`", "pad the rows of `b`"};
  EXPECT_EQ(version_with(steps, Version::general).resources.shared_bytes, 3 * 32 * 33 * 4);
  patched(steps);
  expect_builds("-arch=sm_90 -DTILE=64"); // all 48 KiB

  load(tile + kernel + "void go(float *v, int bytes) { k<<<1, 256, bytes>>>(v); }\n");
  EXPECT_THAT(proposed(moves::padding, job.evidence), IsEmpty());
  load(tile + "extern __shared__ float own[];\n" + replaced(kernel, "= *v;", "= own[0];"));
  EXPECT_THAT(proposed(moves::padding, job.evidence), IsEmpty());
}

TEST_F(SoundLaunches, AnEditThatTakesMoreRegistersLeavesLargeBlocksToTheGeneralKernel) {
  load(R"(__global__ void k(float *v) {
  float all[8];
#pragma unroll
  for (int i = 0; i < (int)(sizeof all / 4); i++) all[i] = v[threadIdx.x + 1024 * i];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < (int)(sizeof all / 4); i++) v[threadIdx.x * i] = all[i];
}
void go(float *v) { k<<<1, 256>>>(v); }
)");
  const size_t at = read_file("main.cu").find("8]");
  const Edit larger{{job.baseline.unit.source, at, at + 1}, "100"};
  const Edits none;
  const BuiltCandidate candidate =
      CandidateBuilder(job, job.evidence.texts(), none).build({planted(larger)}, LineNumbers::keep);
  EXPECT_EQ(candidate.assumption, "");
  EXPECT_GT(candidate.kernel_for(job.samples[0]).resources.registers, 64);
  Sample large = job.samples[0];
  large.known.geometry.block = {1024, 1, 1};
  EXPECT_LE(candidate.kernel_for(large).resources.registers, 64);
}

TEST_F(SoundLaunches, ACapWithoutAGuardIsAssumedWhereAnotherBuildMayNeedFewerRegisters) {
  const std::string bank =
      replaced(read_file(case_file("filter_bank.cu")), "void filter_bank", "void k");
  load(bank);
  EXPECT_EQ(candidate_for({"cap at 80 registers"}).assumption, "");
  load("#define TAPS 48\n" + replaced(bank, "48", "TAPS"));
  EXPECT_THAT(candidate_for({"cap at 80 registers"}).assumption,
              HasSubstr("more than 768 threads"));
  EXPECT_EQ(candidate_for({"cap at 64 registers"}).assumption, "");
  load("#ifdef BOUND\n#define BOUNDS __launch_bounds__(BOUND)\n#else\n#define BOUNDS\n#endif\n" +
       replaced(bank, "void k", "void BOUNDS k"));
  EXPECT_THAT(proposed(moves::register_cap, job.evidence), IsEmpty());
}

TEST_F(SoundLaunches, ATunedPatchBuildsWhereverTheOriginalDid) {
  load(R"(#ifdef __HIP__
#include <hip/hip_runtime.h>
typedef hipStream_t Stream;
#else
typedef cudaStream_t Stream;
#endif
template <typename T> static __global__ void k(T *__restrict__ out, const T *in, T scale, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] * scale;
}
void go(float *out, float *in, int n, Stream stream) { k<<<100, 256, 0, stream>>>(out, in, 2.0f, n); }
)",
       std::bit_cast<int32_t>(2.0F));
  const Schedule plan = first_of({&moves::constants, &moves::float_constants, &moves::no_alias,
                                  &moves::alignment, &moves::register_cap},
                                 job.evidence);
  for (const Schedule &more : {Schedule{}, {*find_step("2 elements a thread in x")}}) {
    write("main.cu", patched_with(job.evidence, combine(plan, more)));
    expect_builds(more.empty() ? "-gencode=arch=compute_75,code=sm_75 "
                                 "-gencode=arch=compute_90,code=sm_90 -std=c++11"
                               : "-arch=sm_90 -G -rdc=true");
    expect_builds_as_hip();
  }
}

TEST_F(SoundLaunches, DemotionLeavesDynamicSharedMemoryItsRoomUnlessItsSizeIsDeclared) {
  const auto shared_with = [&](const std::string &launch, const std::string &options) {
    write("main.cu",
          replaced(wrong_case("fit_dynamic_shared.cu"), "entries * sizeof(float)", launch));
    const json kernel = fitted("--target sm_90 --max-regs 48 " + options);
    EXPECT_THAT(kernel.at("notes").dump(), HasSubstr("dynamic shared memory"));
    return kernel.at("after").at("shared_bytes").get<int>();
  };
  EXPECT_EQ(shared_with("entries * sizeof(float)", ""), 0);
  EXPECT_EQ(shared_with("1024", ""), 0);
  EXPECT_GT(shared_with("1024", "--shared 1024"), 0);
}

TEST_F(SoundLaunches, OneInstantiationsBlockIsNoBoundOnItsTemplate) {
  write("main.cu", wrong_case("sibling_bounds.cu"));
  const json kernel = fitted("--target sm_90 --kernel 'recur<64>' --block 64 --waves 16");
  EXPECT_THAT(kernel.at("notes").dump(), HasSubstr("--block does not hold"));
  EXPECT_EQ(kernel.at("after").at("shared_bytes"), kernel.at("before").at("shared_bytes"));
  EXPECT_THAT(read_file("main.cu"), HasSubstr("void SPILLWAY_SM90_MAX_REGS(128, ) recur("));
  expect_builds_as_hip();
}

class SoundDemotion : public SoundLaunches {
protected:
  static std::string filter(const std::string &bounds, const std::string &launch) {
    std::string text = wrong_case("fit_dynamic_shared.cu");
    text = text.substr(text.find("__global__"), text.find("int main") - text.find("__global__"));
    return "#ifndef BLOCK\n#define BLOCK 128\n#endif\n" +
           replaced(
               replaced(text, "extern __shared__ float cached[]", "__shared__ float cached[64]"),
               "__launch_bounds__(256)", bounds) +
           launch;
  }
};

TEST_F(SoundDemotion, ItsColumnsFollowABoundThatAMacroSets) {
  // With dynamic shared memory ptxas cannot spill there, which leaves demotion in the source.
  write("main.cu", replaced(filter("__launch_bounds__(BLOCK)", ""), "__shared__ float cached[64]",
                            "extern __shared__ float cached[]"));
  const int bytes =
      fitted("--target sm_90 --max-regs 48 --shared 0").at("after").at("shared_bytes");
  ASSERT_GT(bytes, 0);
  EXPECT_EQ(report(split_arguments("explain main.cu --target sm_90 --summary -DBLOCK=256"))
                .at("kernels")
                .at(0)
                .at("resources")
                .at("shared_bytes"),
            2 * bytes);
  expect_builds("-arch=sm_90 -DBLOCK=256");
}

TEST_F(SoundDemotion, ALargerLaunchInTheSourceTakesTheDeclaredBlockBack) {
  const std::string options = "--target sm_90 --max-regs 48 --block 128";
  write("main.cu", filter("", "void go() { filter<<<1, 2 * BLOCK>>>(0, 0, 0, 0); }\n"));
  EXPECT_EQ(fitted(options).at("after").at("shared_bytes"), 256);

  write("main.cu", filter("", "void go() { filter<<<1, BLOCK>>>(0, 0, 0, 0); }\n"));
  const json kernel = fitted(options);
  EXPECT_GT(kernel.at("after").at("shared_bytes"), 256);
  EXPECT_THAT(kernel.at("notes").dump(), HasSubstr("more than 128 threads a block now fails"));
  expect_builds("-arch=sm_89");
  expect_builds("-arch=sm_90 -G");
  expect_builds_as_hip();
}

TEST_F(SoundDemotion, APatchForAmdBuildsWithNvccAndForOtherChips) {
  REQUIRE_TOOL(find_hip());
  write("main.hip", filter("", ""));
  report(split_arguments("fit main.hip --target gfx942 --max-regs 48 --block 128 --apply"));
  ASSERT_THAT(read_file("main.hip"), HasSubstr("amdgpu_"));
  fs::rename("main.hip", "main.cu");
  expect_builds("-arch=sm_90");
  expect_builds_as_hip("gfx90a");
}

} // namespace
} // namespace spillway
