// A kernel template that several lambdas share.
#include "harness/moves_fixture.h"
#include "moves/hints/register_cap.h"
#include "source/kernel_lambda.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;

constexpr const char *each_header =
    "#pragma once\ntemplate <class F> __global__ void each(F f) { f(threadIdx.x); }\n";
constexpr const char *plain_loop = "for (int k = 0; k < steps; ++k) total += (i * k) % w;";

class Lambdas : public Moves {
protected:
  /// The lambda at line 7 of main.cu, launched with `captures`.
  void load_lambda(const std::string &marks, const std::string &captures,
                   const std::string &loop = plain_loop) {
    write("each.h", each_header);
    write("main.cu", fmt::format(R"(#include "each.h"
#include <cstdio>
#include <cstdlib>
int main(int argc, char **argv) {{
  int *v, out[32], sum = 0;
  const int steps = argc > 1 ? atoi(argv[1]) : 5, w = steps + 4; cudaMalloc(&v, sizeof out);
  each<<<1, 32>>>([=] {0}(int i) {{
    int total = steps;
    {1}
    if (i == 3) return;
    v[i] = total;
  }});
  each<<<1, 32>>>([=] {0}(int i) {{ v[i] += 1; }});
  cudaMemcpy(out, v, sizeof out, cudaMemcpyDeviceToHost);
  for (int one : out) sum = sum * 3 % 1000 + one;
  printf("%d\n", sum);
}}
)",
                                 marks, loop));
    start_with(captures);
  }

  void start_with(const std::string &captures) {
    Baseline baseline{unit_for("main.cu", {{"--extended-lambda"}}, Language::cuda)};
    baseline.build =
        build(baseline.unit, find_target("sm_90"), {.with_ir = true, .with_remarks = true});
    const std::vector<Kernel> &kernels = baseline.build.binary.kernels;
    const std::string symbol = kernels.size() == 1 ? kernels[0].symbol : "_Z4eachIZ4mainEUliE_EvT_";
    job = start_job(baseline, program_of(baseline, baseline.build.target), symbol, {});
    add_samples(job, {.samples = {{{{1, 1, 1}, {32, 1, 1}}, 0, -1, {{captures}}}}},
                {.symbol = symbol});
  }

  /// Also compiles it whole, with warnings as errors.
  Binary patch_with(const Schedule &schedule) const {
    apply(unified_diff(job.files(), apply_schedule(job.evidence, schedule).edits).text);
    must_run({*find_nvcc().path, "-arch=sm_90", "--extended-lambda", "-Werror=all-warnings",
              "-Xcompiler=-Wall,-Wshadow,-Werror", "-c", "main.cu", "--keep", "--keep-dir",
              outside.path(), "-o", outside / "main.o"});
    return read_binary(read_file(outside / "main.sm_90.cubin"));
  }

  void expect_results_of(const std::string &original) const {
    Strings printed;
    for (const std::string &text : {original, read_file("main.cu")})
      printed.push_back(run_on_cpu(with_explicit_types(text)).text + run_again({"7"}).text);
    EXPECT_EQ(printed[0], printed[1]);
  }

  const std::string steps_5_w_9 =
      encode_integer(5, 4) + encode_integer(9, 4) + encode_integer(0, 8);

private:
  /// The CPU's launch cannot deduce a template's arguments.
  static std::string with_explicit_types(const std::string &text) {
    return replaced(replaced(text, "each<<<1, 32>>>(", "run("), "int main(",
                    "template <class F> void run(F f) { each<F><<<1, 32>>>(f); }\nint main(");
  }
};

TEST_F(Lambdas, ADeviceLambdaGetsConstantsDivisionAndBoundsOfItsOwn) {
  load_lambda("__device__", steps_5_w_9);
  const std::string original = read_file("main.cu");
  Schedule schedule =
      combine(schedule_of({"steps = 5"}), first_of({&moves::division}, job.evidence));
  schedule.push_back(cap_step(job.evidence, 32));
  EXPECT_EQ(class_of(schedule), MoveClass::exact);
  const Binary patched = patch_with(schedule);
  for (const Kernel &before : job.baseline.build.binary.kernels)
    if (before.symbol == job.samples[0].symbol)
      EXPECT_EQ(patched.find(before.symbol)->max_threads, 1024);
    else
      EXPECT_TRUE(patched.find(before.symbol)->same_code(before));
  expect_results_of(original);
}

TEST_F(Lambdas, OneThatTheHostMayRunGetsPlainCppAlone) {
  load_lambda("__host__ __device__", steps_5_w_9 + encode_integer(0, 8));
  const std::string original = read_file("main.cu");
  EXPECT_THAT(propose(moves::division, job.evidence).refusals, ElementsAre(HasSubstr("the host")));
  EXPECT_THAT(propose(moves::coarsen, job.evidence).refusals, ElementsAre(HasSubstr("template")));
  patch_with(schedule_of({"steps = 5", "w = 9", "unroll 8 at line 9"}));
  expect_results_of(original);
}

TEST_F(Lambdas, NoEditMovesACapturesFirstUseOnTheDeviceAlone) {
  load_lambda("__device__", steps_5_w_9,
              fmt::format("{}\n#if __CUDA_ARCH__ >= 350\nv[i] = 0;\n#endif", plain_loop));
  for (const Schedule &schedule :
       {schedule_of({"w = 9"}), first_of({&moves::division}, job.evidence)})
    EXPECT_THAT([&] { apply_schedule(job.evidence, schedule); },
                testing::ThrowsMessage<Refusal>(HasSubstr("lay out its captures differently")));
  patch_with(schedule_of({"unroll 8 at line 9"}));
}

TEST_F(Lambdas, ALoopWithinAnIfDirectiveIsOnlyUnrolled) {
  load_lambda("__device__", steps_5_w_9,
              fmt::format("#if __CUDA_ARCH__ >= 350\n{0}\n#else\n{0}\n#endif", plain_loop));
  EXPECT_FALSE(find_step("w = 9"));
  EXPECT_THAT([&] { apply_schedule(job.evidence, first_of({&moves::division}, job.evidence)); },
              testing::ThrowsMessage<Refusal>(HasSubstr("lay out its captures differently")));
  patch_with(schedule_of({"unroll 8 at line 10"}));
}

TEST_F(Lambdas, ACaptureWhoseTypeIsAskedForStaysAsItIs) {
  load_lambda("__device__", steps_5_w_9, "total += w * sizeof(decltype(w));");
  EXPECT_THAT(job.evidence.source.parameters.at(0).members,
              ElementsAre(testing::Field(&Parameter::name, "steps")));
}

TEST_F(Lambdas, ACaptureThatAnotherBuildMayShadowOrGiveAnotherTypeStaysAsItIs) {
  write("each.h", each_header);
  write("main.cu", R"(#include "each.h"
#define AT(y) v[(y) * nx]
#ifndef REAL
#define REAL float
#endif
struct Pair { int a, b; };
template <class T> struct Field { using value_type = T; };
template <class V> void go(float *v, int nx, int nz, int kept, typename V::value_type h, REAL r, float g) {
  const auto also_kept = kept + 1;
  each<<<1, 32>>>([v, nx, nz, kept, also_kept, h, r, g] __device__(int i) {
    AT(i) = nx + nz + kept + also_kept + h + r + g;
    { auto [nz, b] = Pair{1, 2}; AT(i) += b; }
#ifdef PREVIEW
    { const int nx = 2; AT(i) = 1; }
#endif
  });
}
template void go<Field<int>>(float *, int, int, int, int, REAL, float);
)");
  start_with(std::string(40, 1));
  const auto named = [](const char *name) { return testing::Field(&Parameter::name, name); };
  EXPECT_THAT(job.evidence.source.parameters.at(0).members,
              ElementsAre(named("kept"), named("also_kept"), named("g")));
}

TEST_F(Lambdas, NoneGetsBoundsWhereABuildAsksIfATypeIsALambdas) {
  load_lambda("__device__", steps_5_w_9);
  EXPECT_TRUE(job.evidence.source.lambda->bounding);
  write("each.h", std::string(each_header) +
                      "#define IS_LAMBDA __nv_is_extended_device_lambda_closure_type\n");
  start_with(steps_5_w_9);
  EXPECT_FALSE(job.evidence.source.lambda->bounding);
}

TEST_F(Lambdas, TwoAtOneLineOfTwoHeadersGetHelpersOfTheirOwn) {
  write("each.h", each_header);
  for (const std::string name : {"bins", "comb"}) {
    write(name + ".h", fmt::format(R"(#include "each.h"
void {}(int *v, int steps, int w) {{
  each<<<1, 32>>>([=] __device__(int i) {{ int total = 0; {} v[i] = total; }});
}}
)",
                                   name, plain_loop));
    write("main.cu", fmt::format("#include \"{}.h\"\n", name));
    start_with(steps_5_w_9);
    patch_with(first_of({&moves::division}, job.evidence));
  }
  write("main.cu", "#include \"bins.h\"\n#include \"comb.h\"\n");
  EXPECT_EQ(must_run({*find_nvcc().path, "--extended-lambda", "-c", "main.cu"}), "");
}

TEST_F(Lambdas, OneThatAParseErrorHidesIsNotCalledALibrarys) {
  write("each.h",
        std::string(each_header) + "template <class F> __global__ void each(F, int) {}\n");
  write("main.cu", R"(#include "each.h"
#if !__has_builtin(__builtin_readcyclecounter) // only Clang has it
#define SIZE 4
#endif
template <int N> void go(int *v) { each<<<1, 32>>>([=] __device__(int i) { v[i] = N; }); }
void run(int *v) { go<SIZE>(v); }
)");
  EXPECT_THAT(message_of<Refusal>([&] { start_with(encode_integer(0, 8)); }),
              HasSubstr("Clang cannot parse the file that defines it: main.cu:6"));
}

TEST_F(Lambdas, ElementsDoNotShareAMutableOne) {
  write("main.cu", R"(template <class F> __global__ void each(F f) { f(threadIdx.x); }
int main(int seed, char **v) {
  each<<<1, 32>>>([=] __device__(int i) mutable { v[0][i] = seed += i; });
}
)");
  start_with(encode_integer(0, 8) + encode_integer(0, 8));
  const auto found = propose(moves::coarsen, job.evidence);
  EXPECT_THAT(found.schedules, testing::IsEmpty());
  EXPECT_THAT(found.refusals, ElementsAre(HasSubstr("may change its parameter `f`")));
}

// With constants, `v` is used before `steps` and `w`.
TEST_F(Lambdas, ACandidateIsReplayedWithItsCapturesWhereTheyWereRecorded) {
  load_lambda("__device__", steps_5_w_9);
  const Edits none;
  const FileTexts files = job.files();
  CandidateBuilder builder(job, files, none);
  const BuiltCandidate built =
      builder.build(schedule_of({"steps = 5", "w = 9"}), LineNumbers::keep);
  const auto pointer_load = [&](const std::string &cubin) {
    Strings loads;
    const Disassembly code = disassemble(build_from_binary(cubin));
    for (const Instruction &one : code.at(job.samples[0].symbol))
      if (const auto load = match(R"(LDC\.64 R.*(c\[0x0\]\[0x21.\]))", one.text); !load.empty())
        loads.emplace_back(load[1]);
    return loads.at(loads.size() - 1);
  };
  REQUIRE_TOOL(find_nvdisasm());
  EXPECT_EQ(pointer_load(job.baseline.build.bytes), "c[0x0][0x218]");
  EXPECT_EQ(pointer_load(read_file(built.file)), "c[0x0][0x218]");
}

TEST_F(Lambdas, AreNamedByTheirLinesAndFittedOneByOne) {
  fs::copy(project_file("tests/data/projects/header_lambda"), ".");
  const std::string flags = "--flags=-x cu --extended-lambda -arch=sm_90";
  const auto other = [&] {
    return report({"explain", "main.cpp", flags, "--kernel", "main.cpp:7"}).at("kernels").at(0);
  };
  const json before = other();
  EXPECT_EQ(before.at("name"), "lambda at main.cpp:7");
  const json fitted = report({"fit", "heavy.cpp", flags, "--max-regs", "32", "--apply"});
  EXPECT_EQ(fitted.at("kernels").at(0).at("name"), "lambda at heavy.cpp:5");
  EXPECT_THAT(read_file("heavy.cpp"), HasSubstr("spillway_bound<1024, 2>("));
  EXPECT_EQ(other().at("code_hash"), before.at("code_hash"));
}

TEST_F(Lambdas, ALibrarysKernelIsTunedInTheUsersFunctor) {
  write("library/each.h", R"(#pragma GCC system_header
template <class F> struct Driver { long first; F f; };
template <class D> __global__ void drive(D d) { d.f(d.first + threadIdx.x); }
template <class F> void each(F f) { drive<<<1, 32>>>(Driver<F>{0, f}); })");
  read(R"(#include "library/each.h"
struct Sum {
  float *v;
  int n;
  __device__ void operator()(int i) const {
    for (int k = 0; k < n; ++k) v[i] += v[k];
  }
};
void go(float *v, int n) { each(Sum{v, n}); }
)");
  select("drive", {{1, 1, 1}, {32, 1, 1}}, {4});
  EXPECT_EQ(job.evidence.source.name->line, 5);
  EXPECT_FALSE(built_with({"unroll 2 at line 6"})
                   .kernel_for(job.samples[0])
                   .same_code(job.evidence.baseline));
}

} // namespace
} // namespace spillway
