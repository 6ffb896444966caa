// The moves that rewrite a kernel's body hold in the builds that were not seen, or are refused.
#include "analysis/fusion.h"
#include "harness/moves_fixture.h"
#include "harness/on_cpu.h"
#include "harness/opencl_host.h"
#include "runner/floats.h"
#include "tune/workload.h"

#include <llvm/ADT/StringRef.h>
#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using testing::Contains;

/// Small enough for the CPU.
std::string wrong_case(const std::string &name) {
  return replaced(read_file(project_file("tests/data/wrong") / name), "1 << 25", "1 << 11");
}

class SoundBodies : public Moves {
protected:
  SoundBodies() { copy(project_file("tests/data/wrong/show.h")); }

  std::string brighten_with_elements(const std::string &program) {
    read(program);
    select("brighten", {{8, 1, 1}, {256, 1, 1}}, {2048});
    return patched({"4 neighbouring elements a thread in x"});
  }

  /// Only the first body, a control, may get a proposal.
  void expect_refused(const Move &move, const std::string &prelude, const Strings &bodies) {
    std::string text = prelude;
    for (size_t i = 0; i < bodies.size(); ++i)
      text += fmt::format(
          "__global__ void k{0}(int *v, float *f, float4 *p, int n, int d) {{\n"
          "  int t = threadIdx.x;\n  float s = 0;\n{1}\n  f[t] = s;\n}}\n"
          "void go{0}(int *v, float *f, float4 *p) {{ k{0}<<<1, 256>>>(v, f, p, 1, 2); }}\n",
          i, bodies[i]);
    read(text);
    for (size_t i = 0; i < bodies.size(); ++i) {
      select(fmt::format("k{}", i), {{1, 1, 1}, {256, 1, 1}}, {16});
      EXPECT_EQ(proposed(move, job.evidence).empty(), i > 0) << bodies[i];
    }
  }

  const LocalValue &value(const std::string &name) const {
    return *std::ranges::find(job.evidence.routines.at(0).body.values, name, &LocalValue::name);
  }

  /// main.cu builds so without a warning, for another architecture too.
  void expect_builds(const Strings &options) const {
    Strings words{*find_nvcc().path, "-arch=sm_80", "-cubin",
                  "main.cu",         "-o",          outside / "main.cubin"};
    append(words, options);
    EXPECT_EQ(must_run(words), "");
  }
};

TEST_F(SoundBodies, AVariableCanBeDemotedIfItsTypeHasOneSizeInEveryBuild) {
  load(R"(#include <stdint.h>
#ifdef OTHER
typedef uint32_t u32;
using wide = uint64_t;
typedef long long index_t;
typedef struct { int low, high; } word;
typedef int first, listed;
typedef int4 lanes;
#else
typedef unsigned int u32;
typedef unsigned long long ullong;
typedef ullong wide;
typedef int index_t, word, listed;
typedef u32 lanes;
#endif
#ifndef OPTION
#define OPTION int
#endif
typedef const u32 constant;
__global__ void k(int *v) {
  u32 same = v[0];
  wide same_wide = v[1];
  index_t larger = v[2];
  word object = v[3];
  listed unclear = v[4];
  lanes vector = v[5];
  OPTION given = v[6];
  v[7] = same + same_wide + larger + object + unclear + vector + given;
})");
  Strings names;
  for (const LocalValue &one : job.evidence.routines.at(0).body.values)
    if (one.declarator) names.push_back(one.name);
  EXPECT_THAT(names, ElementsAre("same", "same_wide"));
}

TEST_F(SoundBodies, ALastReturnKeepsItsCall) {
  const std::string original = wrong_case("return_call.cu");
  const std::string text = brighten_with_elements(original);
  const OnCpu cpu;
  const OnCpu::Run bright = cpu.run(original, {}, {"bright"});
  ASSERT_THAT(bright.output, HasSubstr("[1]=255"));
  EXPECT_EQ(cpu.run(text, {}, {"bright"}).output, bright.output);
}

TEST_F(SoundBodies, AMacroThatIsEmptyHereRefusesElements) {
  read(wrong_case("empty_macro.cu"));
  select("brighten", {{8, 1, 1}, {256, 1, 1}}, {2048});
  EXPECT_THAT(proposed(moves::coarsen, job.evidence), IsEmpty());
  EXPECT_THAT(
      propose(moves::coarsen, job.evidence).refusals,
      ElementsAre("the macro `POST_PROCESS` at line 12 may give other code in another build"));
}

TEST_F(SoundBodies, AnAssertThatTheReleaseBuildLeavesOutStillTestsEachElement) {
  const std::string original = wrong_case("assert_debug.cu");
  const std::string text =
      brighten_with_elements("#ifndef CHECKED\n#define NDEBUG\n#endif\n" + original);
  expect_builds({"-DCHECKED", "-G"});
  const OnCpu cpu;
  EXPECT_EQ(cpu.run(text, {"-DCHECKED"}).output, cpu.run(original).output);
  EXPECT_THAT(cpu.run(replaced(text, "] < 256", "] < 90"), {"-DCHECKED"}).output,
              HasSubstr("Assertion"));
}

constexpr const char *macros = R"(#define NDEBUG
#include <assert.h>
#ifndef SIZE
#define SIZE 4
#endif
#ifdef OTHER
#define ROOT sqrt
#define STEP(x) x++
#define LANE threadIdx.x
#define EITHER(a, b) (b)
__device__ int twin(int x) { return x + threadIdx.x; }
#else
#define ROOT sqrtf
#define STEP(x) (x)
#define LANE 0
#define EITHER(a, b) (a)
__device__ int twin(int x) { return x; }
#endif
#ifndef HOOK
#define HOOK(x) (x)
#endif
#define NOTHING(x)
#define WRAPPED(x) (1 + STEP(x))
#define WAIT() __syncthreads()
#define ZERO 0
#define ONE 1
#define ALSO_ONE 1
__device__ int hooked(int x) { return HOOK(x); }
template <int N> __device__ int chosen(int x) { if constexpr (N > 4) return threadIdx.x; else return x; }
template <int N> __device__ int special(int x) { return x; }
template <> __device__ int special<8>(int) { return threadIdx.x; }
)";

TEST_F(SoundBodies, ElementsNeedTheSameCodeInEveryBuild) {
  expect_refused(moves::coarsen, macros,
                 {"s = ROOT(f[t]) * SIZE + ONE;", "s = STEP(n);", "s = LANE;", "s = EITHER(1, t);",
                  "s = twin(t);", "s = hooked(t);", "NOTHING(s);", "s = WRAPPED(n);", "WAIT();",
                  "s = chosen<SIZE>(t);", "s = special<SIZE>(t);", "assert(twin(t) > 0);",
                  "assert(t++ > 0);", "if constexpr (SIZE > 4) s = threadIdx.x;",
                  R"(unsigned m; asm("activemask.b32 %0;" : "=r"(m)); s = m;)"});
}

TEST_F(SoundBodies, AnIntrinsicThatMaySignalIsNotTakenForArithmetic) {
  expect_refused(moves::coarsen, "",
                 {"__stcs(v + t, __ldcs(v + t));", "__stcg(v + t, n);", "__stwt(v + t, n);",
                  "__nv_atomic_store_n(v + t, n, __NV_ATOMIC_RELEASE, __NV_THREAD_SCOPE_DEVICE);",
                  "__nv_atomic_thread_fence(__NV_ATOMIC_SEQ_CST, __NV_THREAD_SCOPE_DEVICE);",
                  "__threadfence_cluster();", "s = *(int *)__nv_aligned_device_malloc(n, 16);"});
}

TEST_F(SoundBodies, AFunctorThatIsMadeInPlaceMayBeAnotherOne) {
  for (const char *call : {"Twice()(3)", "Op()(3)", "Op{}(3)", "Op().operator()(3)"}) {
    load(fmt::format(
        "struct Twice {{ __device__ int operator()(int x) const {{ return 2 * x; }} }};\n"
        "struct Lane {{ __device__ int operator()(int x) const {{ return threadIdx.x; }} }};\n"
        "template <typename Op> __global__ void k(int *v) {{ v[threadIdx.x] = {}; }}\n"
        "void go(int *v) {{ k<Twice><<<1, 256>>>(v); }}\n",
        call));
    EXPECT_EQ(proposed(moves::coarsen, job.evidence).empty(), call[0] == 'O') << call;
  }
}

TEST_F(SoundBodies, AnotherInstantiationMayCallOrConstructWhatReadsItsThread) {
  const auto is_proposed = [&](const char *other, const char *body) {
    load(fmt::format(
        "__device__ int twice(int x) {{ return 2 * x; }}\n"
        "struct Plain {{ int t = 1; static __device__ int of(int x) {{ return x; }} }};\n"
        "struct Other {{ {} }};\n"
        "template <class S, int (*F)(int)> __global__ void k(int *v) {{\n{}\n}}\n"
        "void go(int *v) {{ k<Plain, twice><<<1, 256>>>(v); }}\n",
        other, body));
    return !proposed(moves::coarsen, job.evidence).empty();
  };
  const char *made = "S s{}; v[threadIdx.x] = s.t;";
  EXPECT_TRUE(is_proposed("int t; __device__ Other() : t(2) {}", made));
  EXPECT_FALSE(is_proposed("int t; __device__ Other() : t(threadIdx.x) {}", made));
  EXPECT_FALSE(is_proposed("int t = threadIdx.x;", "v[threadIdx.x] = S{}.t;"));
  EXPECT_FALSE(is_proposed("static __device__ int of(int) { return threadIdx.x; }",
                           "v[threadIdx.x] = S::of(3);"));
  EXPECT_FALSE(is_proposed("", "v[threadIdx.x] = F(3);"));
}

TEST_F(SoundBodies, AFunctorOfAnotherInstantiationMayReadItsThreadOrChangeItself) {
  const auto is_proposed_beside = [&](const char *other) {
    load(fmt::format(
        "struct Twice {{ __device__ int operator()(int x) const {{ return 2 * x; }} }};\n"
        "struct Other {{ int calls; __device__ int operator()(int x) {{ return {}; }} }};\n"
        "template <typename Op> __global__ void k(int *v, Op op) {{ v[threadIdx.x] = op(3); }}\n"
        "void go(int *v) {{ k<<<1, 256>>>(v, Twice()); }}\n",
        other));
    return !proposed(moves::coarsen, job.evidence).empty();
  };
  EXPECT_TRUE(is_proposed_beside("x + calls"));
  EXPECT_FALSE(is_proposed_beside("x + threadIdx.x"));
  EXPECT_FALSE(is_proposed_beside("x + calls++"));
}

TEST_F(SoundBodies, ElementsDoNotShareAnObjectWithAMutableMember) {
  for (const char *qualifier : {"", "const"}) {
    load(fmt::format("struct Rows {{ int *p; mutable int row;\n"
                     "  __device__ void put(int i) const {{ p[row++ * 256 + i] = i; }} }};\n"
                     "__global__ void k({} Rows out) {{ out.put(threadIdx.x); }}\n"
                     "void go(int *v) {{ k<<<1, 256>>>(Rows{{v, 0}}); }}\n",
                     qualifier));
    const Schedule schedule = proposed(moves::coarsen, job.evidence).at(0);
    EXPECT_THAT(unified_diff(job.files(), apply_schedule(job.evidence, schedule).edits).text,
                HasSubstr("out_of[e"));
  }
}

TEST_F(SoundBodies, ADivisorMustStayInEveryBuild) {
  const std::string loop = "for (int i = 0; i < n; i++) ";
  expect_refused(moves::division, macros,
                 {loop + "{\n#ifdef OTHER\ns++;\n#endif\nv[i] = i * SIZE / d; }",
                  loop + "{ v[i] = i / d; s += STEP(d); }", loop + "{ v[i] = i / d; NOTHING(d); }",
                  loop + "{\n#ifdef OTHER\nd++;\n#endif\nv[i] = i / d; }",
                  loop + "{\n#ifndef OTHER\nv[i] = i / d;\n#endif\n}",
                  loop + "v[i] = i / (d / SIZE);",
                  "#ifdef OTHER\nif (t > 0)\n#endif\n" + loop + "v[i] = i / d;",
                  "auto next = [&] { return d++; };\n" + loop + "v[i] = i / next();"});
}

TEST_F(SoundBodies, SelectsNeedTheSameCheapArmInEveryBuild) {
  const std::string loop = "for (int i = 0; i < n; i++) { if (i < d) ";
  expect_refused(
      moves::select, macros,
      {loop + "s += fminf(f[i / 2], SIZE); }", loop + "s += v[i] / SIZE; }",
       loop + "s += f[i] + STEP(t); }", loop + "s += f[i];\n#ifdef OTHER\nelse s--;\n#endif\n}",
       loop + "s += expf(f[i]); }", loop + "s += 1 / f[i]; }",
       loop + "s += ((((((f[i] * s + 1) * s + 2) * s + 3) * s + 4) * s + 5) * s + 6) * s; }"});
}

TEST_F(SoundBodies, ADearArmStaysBehindItsBranch) {
  read(wrong_case("selects_slow.cu"));
  select("energy", {{128, 1, 1}, {128, 1, 1}}, {0});
  EXPECT_THAT(proposed(moves::select, job.evidence), IsEmpty());
  EXPECT_THAT(propose(moves::select, job.evidence).refusals,
              Contains(HasSubstr("would pay for `erfcf`")));
}

TEST_F(SoundBodies, ALaneIsIndexedOnlyWhereTheNumbersAreWrittenOut) {
  expect_refused(moves::indexed_lane, macros,
                 {"s = n == 0 ? p[t].x * ONE : n == 1 ? p[t].y * ONE : p[t].z * ONE;",
                  "s = n == ZERO ? p[t].x : n == ONE ? p[t].y : p[t].z;",
                  "s = n == 0 ? p[t].x * ONE : n == 1 ? p[t].y * ALSO_ONE : p[t].z * ONE;",
                  "switch (n) { case 0: s = p[t].x; break; case 1: s = p[t].y; break;\n"
                  "#ifdef OTHER\ncase 3: s = 1; break;\n#endif\ncase 2: s = p[t].z; }"});
}

TEST_F(SoundBodies, ALoopThatAnotherBuildHintsGetsNoSecondHint) {
  const std::string loop = "for (int i = 0; i < n; i++) s += f[i];";
  expect_refused(moves::unroll,
                 "#ifdef OTHER\n#define HINT _Pragma(\"unroll 2\")\n#else\n#define HINT\n#endif\n",
                 {"#ifdef OTHER\ns++;\n#endif\n" + loop, "HINT " + loop,
                  "#ifdef OTHER\n#pragma unroll 2\n#endif\n" + loop});
}

TEST_F(SoundBodies, NoProofAboutAVariableRestsOnAMacroOrATypedef) {
  load(std::string(macros) + R"(#define RESTRICT __restrict__
#ifdef OTHER
typedef unsigned long long word;
#define TOUCH touched++
#else
typedef unsigned word;
#define TOUCH (void)0
#endif
__global__ void k(float *f, const float *__restrict__ in, const float *RESTRICT maybe, unsigned u, word w) {
  size_t masked = u & 255, by_macro = (size_t)u * ONE, by_typedef = w;
  int same = u + SIZE, per_lane = u + LANE, touched = u;
  float loaded = in[u], aliased = maybe[u];
  float row[4] = {0}, sized[SIZE] = {0}, filled[4] = {ZERO};
  word own = w;
  TOUCH;
  f[0] = masked + by_macro + by_typedef + same + per_lane + touched + loaded + aliased + row[u] +
         sized[u] + filled[u] + own;
}
)");
  EXPECT_EQ(value("masked").bound({}), 255);
  EXPECT_GT(value("by_macro").bound({}), UINT32_MAX);
  EXPECT_GT(value("by_typedef").bound({}), UINT32_MAX);
  EXPECT_TRUE(value("same").uniform && value("same").recipe);
  EXPECT_FALSE(value("per_lane").uniform || value("per_lane").recipe);
  EXPECT_FALSE(value("touched").plain);
  EXPECT_TRUE(value("loaded").recipe);
  EXPECT_FALSE(value("aliased").recipe);
  EXPECT_TRUE(value("row").declarator);
  EXPECT_FALSE(value("sized").declarator || value("filled").declarator || value("own").declarator);
}

constexpr const char *typedefs = R"(#ifdef WIDE
typedef double real;
typedef unsigned long long index_t;
#else
typedef float real;
typedef int index_t;
#endif
)";

TEST_F(SoundBodies, RecomputingBuildsWithAnotherSizeOfVariable) {
  load(std::string(typedefs) + "__global__ void k(real *v) {\n  const index_t t = threadIdx.x;\n"
                               "  const index_t at = 3 * t;\n  v[at] = 1;\n  v[at + 1] = 2;\n}\n");
  const std::string &file = job.evidence.routines.at(0).file;
  job.evidence.pressure.holders = {
      {.name = {"at", Name::variable, {file, 10}}, .registers = 1, .next_use = {file, 12}}};
  const Schedule plan = propose_relief(moves::remake, job.evidence).schedules.at(0);
  ASSERT_THAT(plan, testing::SizeIs(1));
  write("main.cu", patched_with(job.evidence, plan));
  expect_builds({});
  expect_builds({"-DWIDE"});
}

TEST_F(SoundBodies, DivisionsAndLossyFloatsLeaveABuildForWiderTypesAsItWas) {
  const std::string original = std::string(typedefs) + R"(extern "C" {
__global__ void k(real *v, index_t d, short n) {
  for (int i = 0; i < 4; i++) v[i] = v[i] * 0.3 + exp(v[i]) / v[4] + 1 / sqrt(v[5]) + v[i] / n + (d + i) / n % d;
}
}
)";
  const auto ptx = [&](const char *option) {
    must_run(
        {*find_nvcc().path, "-arch=sm_90", option, "-ptx", "main.cu", "-o", outside / "main.ptx"});
    return read_file(outside / "main.ptx");
  };
  load(original);
  const std::string wide = ptx("-DWIDE");
  patched({"divide by multiplying in `k`", "floats in place of promoted doubles",
           "approximate `exp`", "approximate division"});
  EXPECT_THAT(ptx("-DNARROW"), testing::AllOf(HasSubstr("div.approx.f32"), HasSubstr("mul.hi.u32"),
                                              Not(HasSubstr(".f64")), Not(HasSubstr("rem.s32"))));
  const std::string now = ptx("-DWIDE");
  EXPECT_THAT(now, Not(HasSubstr("approx.f32")));
  for (const char *operation : {"div.rn.f64", "rem.u64", "0d3FD3333333333333"})
    EXPECT_EQ(llvm::StringRef(now).count(operation), llvm::StringRef(wide).count(operation))
        << operation;
  expect_builds({"-DWIDE", "-std=c++11"});
}

class SoundOpenCl : public InFolder {};

TEST_F(SoundOpenCl, ADivisionOfATypedefIsRightForItsOtherType) {
  write("index64.toml", wrong_case("index64.toml"));
  const std::string original = wrong_case("index64.cl");
  write("index64.cl", original);
  const Job job = jobs_from_launch_file("index64.toml", {}, outside / "launch").jobs.at(0);
  // The kernel becomes a function, under one that gives it indices past 32 bits.
  const auto results = [](const std::string &source, const char *define) {
    return run_opencl(define + replaced(source, "__kernel ", "") + R"(
__kernel void host(__global float *out, __global float *in) {
  __global index_t *all = (__global index_t *)in;
  all[0] = (index_t)1 << (8 * sizeof(index_t) - 12), all[1] = 123;
  rows(all + 2, all, all + 1);
  out[0] = all[2] % 1000003;
})",
                      "host", std::vector<float>(8), {}, 1, 1);
  };
  const std::vector<Schedule> plans = proposed(moves::division, job.evidence);
  ASSERT_EQ(plans.size(), 2);
  for (const char *define : {"", "#define INDEX64\n"}) {
    const std::vector<float> expected = results(original, define);
    EXPECT_NE(expected[0], 0);
    for (const Schedule &plan : plans)
      EXPECT_EQ(results(patched_with(job.evidence, plan), define), expected);
  }
}

TEST_F(SoundOpenCl, TheFloatsOfAStructWithAnIntegerAreVariedToo) {
  write("k.cl",
        "typedef struct { float x; int id; } Particle;\n"
        "__kernel void k(__global Particle *p) { p[get_global_id(0)].x += 1024 - 1000; }\n");
  write("k.toml", "source = 'k.cl'\nkernel = 'k'\nglobal = 64\nblock = 64\n"
                  "args = [{ buffer = 'float', count = 128, fill = 'iota' }]\n");
  const Job job = jobs_from_launch_file("k.toml", {}, outside / "launch").jobs.at(0);
  const auto &[file, text] = *job.evidence.texts().begin();
  const size_t at = text.find("+= 1024");
  const Step reordered = planted({{file, at, at + 7, 2}, "= p[get_global_id(0)].x + 1024"});
  EXPECT_EQ(verdict_of(job, {reordered}).reason, "other results on random floats");
}

TEST(StructFloats, OnlyTheFloatsChangeHoweverTheBytesAreCutUp) {
  struct Particle {
    double x = 1;
    int id = 7;
    float mass = 2;
  };
  const FloatMembers members{0, sizeof(Particle), {{0, 8}, {12, 4}}};
  std::array<Particle, 3> whole;
  std::array<Particle, 3> in_parts;
  const auto bytes_of = [](auto &all) {
    return std::span(reinterpret_cast<char *>(&all), sizeof all);
  };
  scramble_floats(bytes_of(whole), members, 0, 0);
  scramble_floats(bytes_of(in_parts).first(24), members, 0, 0);
  scramble_floats(bytes_of(in_parts).subspan(24), members, 0, 24);
  EXPECT_TRUE(std::ranges::equal(bytes_of(whole), bytes_of(in_parts)));
  for (const Particle &one : whole) EXPECT_TRUE(one.x != 1 && one.id == 7 && one.mass != 2);
}

class Rounding : public SoundBodies {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_nvcc());
    REQUIRE_TOOL(find_nvdisasm());
  }

  /// Of a loop whose statement changes from the first to the others.
  Strings changes(const char *target, const Strings &statements) const {
    const bool amd = std::string_view(target).starts_with("gfx");
    std::vector<Fusion> fusions;
    for (const std::string &statement : statements) {
      const std::string text = fmt::format(
          "{0} void k({1} float *out, {1} float *a, {1} float *b, {1} float *c, int n) {{\n"
          "  const int t = {2};\n  float s = out[t];\n{3}\n  out[t] = s;\n}}\n",
          amd ? "__kernel" : "__global__", amd ? "__global" : "",
          amd ? "get_global_id(0)" : "threadIdx.x", statement);
      const Build built = build(
          unit_for(write(amd ? "k.cl" : "k.cu", text), {}, amd ? Language::opencl : Language::cuda),
          find_target(target));
      fusions.push_back(read_fusion(built, built.binary.kernels.at(0)));
    }
    Strings found;
    for (const Fusion &after : std::span(fusions).subspan(1))
      found.push_back(other_rounding(fusions[0], after));
    return found;
  }
};

TEST_F(Rounding, TheMachineCodeShowsWhichProductIsFusedHoweverALoopIsUnrolled) {
  const auto loop = [](int copies, const char *sum) {
    return fmt::format(
        "#pragma unroll {}\n  for (int i = t; i < n; i++) {{\n    const float x = a[i], "
        "y = b[i], z = c[i], p = x * y, q = z * z;\n    s = {};\n  }}",
        copies, sum);
  };
  for (const char *target : {"sm_90", "gfx942", "gfx1100"})
    EXPECT_THAT(
        changes(target, {loop(1, "fmax(s, fma(x, y, q))"), loop(4, "fmax(s, fma(x, y, q))"),
                         loop(1, "fmax(s, fma(z, z, p))"), loop(4, "fmax(s, fma(z, z, p))")}),
        ElementsAre("", HasSubstr("are now fused"), HasSubstr("are now fused")))
        << target;
}

TEST_F(Rounding, AProductThatIsNoLongerFusedIsFound) {
  EXPECT_THAT(changes("gfx1100", {"s += a[t] * b[t];", "const float p = a[t] * b[t]; s += p;"}),
              ElementsAre("a multiply and an add at k.cl:4 are no longer fused"));
}

TEST_F(Rounding, FitRejectsAProductThatFusesWhenItIsRecomputed) {
  write("bank.cu", wrong_case("fit_fma.cu"));
  const auto fused_in = [&] {
    const Build built = build(unit_for("bank.cu", {}, Language::cuda), find_target("sm_90"));
    int fused = 0;
    for (const auto &[line, sums] : read_fusion(built, built.binary.kernels.at(0)).by_line)
      fused += sums.fused;
    return fused;
  };
  const int before = fused_in();
  const nlohmann::json kernel =
      report({"fit", "bank.cu", "--target", "sm_90", "--max-regs", "24", "--apply"})
          .at("kernels")
          .at(0);
  EXPECT_THAT(
      kernel.at("notes").dump(),
      HasSubstr("a candidate with `recompute` was rejected, since it would round otherwise: "
                "a multiply and an add at bank.cu:"));
  EXPECT_EQ(kernel.at("after").at("registers"), 24);
  EXPECT_EQ(fused_in(), before);
}

TEST_F(Rounding, AConstantThatLetsAStructsFloatsFuseShowsInTheCodeAndOnRandomFloats) {
  read(wrong_case("fma_struct.cu"));
  select("push", {{4096, 1, 1}, {256, 1, 1}}, {std::bit_cast<int32_t>(1.0F)});
  const Sample &sample = job.samples.at(0);
  EXPECT_THAT(sample.float_members,
              ElementsAre(testing::Pair(0, FloatMembers{0, 16, {{0, 4}, {4, 4}, {8, 4}}})));
  const Step constant = proposed(moves::float_constants, job.evidence).at(0).at(0);
  EXPECT_THAT(built_with({constant.description}).other_rounding(sample), HasSubstr("fused"));
  EXPECT_EQ(built_with({"unroll 2 at line 7"}).other_rounding(sample), "");
}

TEST_F(Rounding, FloatsBehindAStructsPointersAndInDeviceVariablesAreKnown) {
  read(R"(struct Pair { int key; float value; };
struct Views { const int *index; double *sums; Pair *pairs; };
__device__ float total;
__device__ int count;
__device__ void note(float x) { total += x, ++count; }
__global__ void k(Views v) { v.sums[v.index[0]] += v.pairs[1].value, note(1); })");
  const std::string symbol = start("k");
  Launch launch;
  for (const char *variable : {"", "", "", "total", "count"}) {
    const uint64_t address = 4096 * (1 + launch.regions.size());
    launch.regions.push_back({address, variable, {.size = 64}});
    if (*variable == 0)
      launch.arguments.resize(1), launch.arguments[0].bytes += encode_integer(address, 8);
  }
  add_samples(job, {.samples = {launch}}, {.symbol = symbol});
  EXPECT_THAT(job.samples.at(0).float_bytes, ElementsAre(testing::Pair(1, 8), testing::Pair(3, 4)));
  EXPECT_THAT(job.samples.at(0).float_members,
              ElementsAre(testing::Pair(2, FloatMembers{0, 8, {{4, 4}}})));
}

class RoundingGpu : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_GPU();
    REQUIRE_TOOL(find_nvcc());
    copy(project_file("tests/data/wrong/show.h"));
  }

  void expect_tuning_keeps_real_data(const std::string &program) const {
    write("main.cu", program);
    const auto results = [] {
      must_run({*find_nvcc().path, "-O3", "-arch=native", "main.cu", "-o", "main"});
      return must_run({"./main", "real"});
    };
    const std::string expected = results();
    const Exit tuned = spillway({"tune", "--budget", "10", "--apply", "--", "./main"});
    EXPECT_EQ(results(), expected) << tuned.output;
  }
};

TEST_F(RoundingGpu, FloatsInAStructWithAnInteger) {
  expect_tuning_keeps_real_data(wrong_case("fma_struct.cu"));
}

TEST_F(RoundingGpu, FloatsBehindAPointerToBytes) {
  expect_tuning_keeps_real_data(
      replaced(replaced(wrong_case("fma_struct.cu"), "(Particle *p, float mass) {",
                        "(char *bytes, float mass) {\n  Particle *p = (Particle *)bytes;"),
               ">>>(p, mass)", ">>>((char *)p, mass)"));
}

} // namespace
} // namespace spillway
