// spillway-amp++ as a compiler, and the other commands on C++ AMP.
#include "evaluate/job.h"
#include "harness/amp_harness.h"
#include "harness/schedules.h"
#include "machine/binary.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;
using AmpCompiler = AmpFolder;

std::string tiled_kernel(const std::string &body, const std::string &before = "") {
  return fmt::format(R"(#include <amp.h>
using namespace concurrency; {}
void run(array_view<int> out, int n) {{
  parallel_for_each(out.extent.tile<64>(), [=](tiled_index<64> at) restrict(amp) {{
    {}
  }});
}}
)",
                     before, body);
}

TEST_F(AmpCompiler, EachInvalidLineGetsItsOwnError) {
  const fs::path file = program_file("invalid.cpp");
  const Exit exit = amp({"-c", file, "-ferror-limit=0", "-fno-caret-diagnostics"});
  EXPECT_EQ(exit.status, 1);
  EXPECT_FALSE(fs::exists("invalid.o"));
  const std::string source = read_file(file);
  int marks = 0;
  for (int number = 1; const std::string_view line : lines_of(source)) {
    const auto mark = match("// error: (.*)", line);
    const auto error =
        match(fmt::format("invalid.cpp:{}:[0-9]+: error: [^\n]*", number++).c_str(), exit.output);
    marks += mark.empty() ? 0 : 1;
    EXPECT_EQ(error.empty(), mark.empty()) << line;
    if (!mark.empty() && !error.empty()) EXPECT_THAT(error[0], HasSubstr(std::string(mark[1])));
  }
  EXPECT_EQ(marks, 17);
}

TEST_F(AmpCompiler, AKernelThatNoDeviceCouldRunIsRefusedWithItsLine) {
  const std::array<std::array<const char *, 3>, 5> cases{{
      {"", "if (at.local[0] < n) at.barrier.wait();", "the branch on line 5 depends on the thread"},
      {"", "if (at.local[0] < n) at.barrier.wait(); if (n) return; out[at] = 1;",
       "k.cpp:5:37: error: some threads of a tile may go round"},
      {"int f(int x) restrict(amp) { return x > 0 ? f(x - 1) + 1 : 0; }", "out[at] = f(n);",
       "`f(int)` calls itself"},
      {"int f(int) restrict(amp);", "out[at] = f(n);",
       "k.cpp:5:15: error: a kernel calls `f(int)`, which must be defined"},
      {"", "tile_static int all[12289]; all[at.local[0]] = n; out[at] = all[n];",
       "49156 bytes of tile_static variables; the limit is 49152"},
  }};
  for (const auto &[before, body, message] : cases) {
    const Exit exit =
        amp({"-S", "--target", "cpu", write("k.cpp", tiled_kernel(body, before)).filename()});
    EXPECT_EQ(exit.status, 1);
    EXPECT_THAT(exit.output, HasSubstr(message));
  }
}

TEST_F(AmpCompiler, ABarrierUnderWhatTheWholeTileSharesIsNoError) {
  must_build({"-S", "--target", "cpu", write("k.cpp", tiled_kernel(R"(
    tile_static int again;
    int steps[3] = {n, 2 * n, at.tile[0]};
    for (int i = 0; i < steps[n % 3]; i++) {
      if (at.local[0] == 0) again = out[i];
      at.barrier.wait();
      if (again && out[at.tile] > 0) at.barrier.wait();
    }
    out[at] = 1;)"))});
}

TEST_F(AmpCompiler, UnrollingIsWarnedOfAndAssemblyShowsItsSource) {
  REQUIRE_TOOL(find_ptxas());
  write("k.cpp", tiled_kernel(R"(int x = n;
#pragma unroll
    for (int i = 0; i < 100; i++)
#pragma unroll
      for (int j = 0; j < 100; j++) x = x * x + out[j];
    out[at] = x; // the end)"));
  const Exit exit = amp({"-S", "k.cpp", "--device-opt", "0", "-O3"});
  EXPECT_THAT(exit.output,
              testing::MatchesRegex("k.cpp:7:5: warning: unrolling this loop 100 times[^\n]*\n"));
  const std::string assembly = read_file("k.s");
  EXPECT_THAT(assembly, HasSubstr("// k.cpp:10: out[at] = x; // the end\n"));
  EXPECT_THAT(assembly, HasSubstr(".entry _ZN3run6line_4ILi64EEEvv"));
  EXPECT_LT(lines_of(assembly).size(), 400) << "--device-opt 0 must unroll nothing";
}

TEST_F(AmpCompiler, TheCpusLoopsOverThreadsAreVectorised) {
  must_build({"-S", "--target", "cpu", write("k.cpp", tiled_kernel(R"(
    tile_static float part[64];
    float sum = 0;
    part[at.local[0]] = out[at];
    at.barrier.wait();
    for (int i = 0; i < n; i++) sum = sum * part[at.local[0]] + part[i];
    out[at] = sum;)"))});
  EXPECT_THAT(read_file("k.s"), testing::ContainsRegex("vfmadd[0-9]+ps[^\n]*ymm"));
  EXPECT_THAT(read_file("k.s"), Not(testing::ContainsRegex("vfmadd[0-9]+ss")));
  EXPECT_THAT(read_file("k.s"), testing::ContainsRegex("vcvtdq2ps\t[^%][^\n]*,4\\), %ymm"))
      << "a tile that stays inside its buffer must load with no mask";
}

TEST_F(AmpCompiler, ALoopGetsACopyWithoutChecksAndAnOptionDropsThemAll) {
  REQUIRE_TOOL(find_ptxas());
  write("k.cpp", tiled_kernel(R"(int sum = 0;
#pragma unroll 1
    for (int i = 0; i < n; i++) sum += out[at.global[0] + 3 * i];
    out[at] = sum;)"));
  // For each loop of the PTX, whether a branch stands before its load.
  const auto checks = [](Strings options) {
    append(options, {"--offload-device-only", "-S", "k.cpp"});
    must_build(options);
    const std::string ptx = read_file("k.s");
    std::vector<bool> all;
    for (size_t at = 0; (at = ptx.find("nounroll", at + 1)) != ptx.npos;)
      all.push_back(ptx.find(" bra ", at) < ptx.find("ld.global", at));
    return all;
  };
  EXPECT_THAT(checks({}), testing::UnorderedElementsAre(false, true));
  EXPECT_THAT(checks({"--direct3d-bounds", "--no-direct3d-bounds"}), ElementsAre(false));
}

TEST_F(AmpCompiler, ItIsCMakesCompilerForLibrariesAndProgramsWithNoToolkit) {
  write("my project/CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.20)
project(Example CXX)
set(CMAKE_CXX_STANDARD 11)
add_library(doubling SHARED doubling.CPP)
add_executable(program main.cpp)
target_link_libraries(program doubling))");
  write("my project/factor.h", "constexpr int factor = 2;");
  // Both files have a kernel of one name.
  const std::string kernel = "\xef\xbb\xbf#include <amp.h>\r\nusing namespace concurrency;\r\n"
                             "static void run(array_view<int> v) { parallel_for_each(v.extent, "
                             "[=](index<1> i) restrict(amp) { v[i] STEP; }); }\r\n";
  write("my project/doubling.CPP",
        replaced(replaced(kernel, "STEP", "*= factor"), "using", "#include \"factor.h\"\r\nusing") +
            "void twice(array_view<int> v) { run(v); }");
  write("my project/main.cpp", replaced(kernel, "STEP", "+= 5") + R"(void twice(array_view<int>);
int main() { array_view<int> v(1); run(v); twice(v); std::printf("%d %d", v[0], accelerator().is_emulated); })");
  const auto cmake = [](Strings words) {
    words.insert(words.begin(), SPILLWAY_CMAKE);
    const Exit exit =
        run({.arguments = words,
             .environment = {{"SPILLWAY_NVCC", "absent"}, {"PATH", "/usr/bin:/bin"}}});
    ASSERT_TRUE(exit.ok()) << exit.output;
  };
  cmake({"-S", "my project", "-B", "out", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=Debug",
         "-DCMAKE_CXX_COMPILER=" + compiler().string()});
  cmake({"--build", "out"});
  EXPECT_EQ(must_run({"out/program"}), "10 1");
  EXPECT_THAT(error_of({"explain", "out/program"}), HasSubstr("no GPU code"));
  EXPECT_LT(fs::file_size("out/program"), 5'000'000);
  write("my project/factor.h", "constexpr int factor = 3;");
  cmake({"--build", "out"});
  EXPECT_EQ(must_run({"out/program"}), "15 1");
}

TEST_F(AmpCompiler, BadUsageNamesItsCause) {
  for (const auto &[words, message] :
       std::map<Strings, const char *>{{{"--target", "sm_09", "k.cpp"}, "unknown target"},
                                       {{"--target", "dg2"}, "not for dg2"},
                                       {{"--device-opt=4"}, "from 0 to 3"},
                                       {{"absent.cpp"}, "no such file"},
                                       {{"-o"}, "needs a value"}}) {
    const Exit exit = amp(words);
    EXPECT_EQ(exit.status, 2);
    EXPECT_THAT(exit.output, HasSubstr(message));
  }
}

class AmpCommands : public AmpFolder, public testing::WithParamInterface<const char *> {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_amp_clang());
    REQUIRE_TOOL(std::string_view(GetParam()).starts_with("sm_")
                     ? find_nvdisasm()
                     : find_amd_device_libraries(GetParam()));
    copy(program_file("trouble.cpp"));
  }

  static std::map<std::string, json> by_name(const json &all) {
    std::map<std::string, json> kernels;
    for (const json &kernel : all.at("kernels")) kernels[kernel.at("name")] = kernel;
    return kernels;
  }
  static Strings findings_of(const json &kernel) {
    Strings found;
    for (const json &one : kernel.at("findings"))
      if (one.at("check") != "near-cliff" && one.at("check") != "unroll-pressure")
        found.push_back(
            fmt::format("{} {}", one.at("check").get<std::string>(), one.at("line").get<int>()));
    return found;
  }
};

TEST_P(AmpCommands, ExplainNamesKernelsByFunctionAndLineAndAgreesWithTheProgram) {
  const auto kernels = by_name(report({"explain", "trouble.cpp", "--target", GetParam()}));
  ASSERT_EQ(kernels.size(), 3);
  const json &bank = kernels.at("bank::line_6");
  EXPECT_THAT(findings_of(bank), ElementsAre("fp64-promotion 16"));
  EXPECT_THAT(bank.at("peak").at("holders").at(0).at("name").get<std::string>(), HasSubstr("sums"));
  EXPECT_THAT(findings_of(kernels.at("image::transpose::line_22<32, 32>")),
              ElementsAre("bank-conflict 27"));
  EXPECT_THAT(findings_of(kernels.at("lanes::line_33")),
              Not(testing::Contains(HasSubstr("lane-switch"))));

  must_build({"-c", "-O0", "trouble.cpp", "--target", GetParam()});
  for (const auto &[name, built] : by_name(report({"explain", "trouble.o"}))) {
    EXPECT_EQ(built.at("resources"), kernels.at(name).at("resources"));
    EXPECT_EQ(built.at("instructions"), kernels.at(name).at("instructions"));
  }
}

TEST_P(AmpCommands, FitsPatchKeepsItsBudgetWhenBuilt) {
  const json fitted = report({"fit", "trouble.cpp", "--target", GetParam(), "--kernel", "bank",
                              "--max-regs", "40", "--patch", "fit.patch"})
                          .at("kernels")
                          .at(0);
  EXPECT_GT(fitted.at("before").at("registers"), 40);
  apply(read_file("fit.patch"));
  must_build({"-c", "trouble.cpp", "--target", GetParam()});
  EXPECT_LE(
      by_name(report({"explain", "trouble.o"})).at("bank::line_6").at("resources").at("registers"),
      40);
}
INSTANTIATE_TEST_SUITE_P(For, AmpCommands, testing::Values("sm_90", "gfx942"),
                         [](const auto &one) { return one.param; });

// As `tune` and `profile` do, when the driver has made sm_90 code of the program's PTX.
TEST_F(AmpCompiler, TheSourceOfARecordedKernelIsFoundAndItsMovesBuild) {
  REQUIRE_TOOL(find_ptxas());
  copy(program_file("trouble.cpp"));
  must_build({"--offload-device-only", "-S", "trouble.cpp", "-o", outside / "k.ptx"});
  must_run({*find_ptxas().path, "-arch", "sm_90", outside / "k.ptx", "-o", outside / "k.cubin"});
  SourceFinder finder({}, {});
  const Baseline &found = finder.find("_ZN4bank6line_6Ev", read_file(outside / "k.cubin"));
  EXPECT_EQ(found.unit.source.filename(), "trouble.cpp");

  Job job = start_job(found, finder.program_for(found), "_ZN4bank6line_6Ev", finder.project());
  job.evidence.launches = {{.geometry = {.grid = {64, 1, 1}, .block = {256, 1, 1}}}};
  std::map<std::string_view, Candidate> first_of_kind;
  for (const Schedule &schedule : propose_moves(job.evidence).schedules)
    first_of_kind.try_emplace(schedule.back().move->kind, apply_schedule(job.evidence, schedule));
  EXPECT_TRUE(first_of_kind.contains("unroll") && first_of_kind.contains("register-cap"));
  for (const auto &[kind, candidate] : first_of_kind) {
    const Build edited =
        build(found.unit, found.build.target,
              {.edited = apply_edits(job.evidence.texts(), candidate.edits, LineNumbers::keep)});
    for (const Kernel &kernel : found.build.binary.kernels)
      EXPECT_NE(edited.binary.find(kernel.symbol), nullptr) << kind;
  }
}

} // namespace
} // namespace spillway
