// `spillway cc`, with each compiler's own output as the judge.
#include "harness/harness.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;
using testing::Gt;
using testing::Le;
using Variables = std::map<std::string, std::string>;

const std::string budget = "#pragma spillway max_regs(24)";

class Launcher : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_nvcc());
    nvcc = *find_nvcc().path;
  }

  static std::string bank(const std::string &pragma) {
    return replaced(read_file(case_file("filter_bank.cu")), "__global__", pragma + "\n__global__");
  }
  /// 32 registers for sm_90 as it is, and 24 once its inner loop is not unrolled.
  static std::string blur(const std::string &pragma, const std::string &name = "blur") {
    return fmt::format(R"({}
__global__ void {}(float *out, const float *in, int w, int h, int r) {{
  int i = blockIdx.x * blockDim.x + threadIdx.x, x = i % w, y = i / w;
  float sum = 0;
  for (int a = -r; a <= r; a++)
    for (int b = -r; b <= r; b++) sum += in[(y + a + h) % h * w + (x + b + w) % w];
  out[i] = sum;
}}
)",
                       pragma, name);
  }
  /// A compiler keeps as many of its loads in flight as it has registers for, so a cap costs
  /// nothing and the search ends at once.
  static std::string sum(const std::string &pragma, const std::string &name = "sum") {
    std::string terms = "p[0]";
    for (int i = 1; i < 64; ++i) terms += fmt::format(" + p[{}]", 16 * i);
    return fmt::format("{}\n__global__ void {}(float *p) {{\n  p += threadIdx.x;\n  *p = {};\n}}\n",
                       pragma, name, terms);
  }
  /// It holds 40 values, so that only a cap that spills goes below that.
  static std::string ring(const std::string &pragma) {
    return pragma + R"(
__global__ void ring(float *p, int steps) {
  unsigned t = threadIdx.x;
  float s[40];
#pragma unroll
  for (int i = 0; i < 40; i++) s[i] = p[t + i * 1024];
#pragma unroll 1
  for (int k = 0; k < steps; k++)
#pragma unroll
    for (int i = 0; i < 40; i++) s[i] += s[(i + 1) % 40];
#pragma unroll
  for (int i = 0; i < 40; i++) p[t + i * 1024] = s[i];
}
)";
  }
  void write_script(const fs::path &name, const std::string &lines) const {
    fs::permissions(write(name, "#!/bin/sh\n" + lines + "\n"), fs::perms::owner_all);
  }

  static Exit cc(const std::string &line, const Variables &variables = {}) {
    return spillway(split_arguments("cc " + line), variables);
  }
  /// Returns whether it searched.
  static bool must_cc(const std::string &line, const Variables &variables = {}) {
    const Exit exit = cc(line, variables);
    EXPECT_EQ(exit.status, 0) << line << "\n" << exit.output;
    for (const std::string_view said : lines_of(exit.output))
      EXPECT_THAT(std::string(said), testing::ContainsRegex("^spillway: (searching|.* fits )"));
    return exit.output.find("searching") != std::string::npos;
  }
  /// The resources of each.
  json kernels_in(const std::string &file) const {
    json all = report({"explain", file, "--summary"}).at("kernels");
    for (json &kernel : all) kernel = json(kernel.at("resources"));
    return all;
  }
  int registers_in(const std::string &file) const { return kernels_in(file).at(0).at("registers"); }

  std::string nvcc;
};

TEST_F(Launcher, APragmaHoldsInNvccsObjectAndSpillsLessThanTheFlag) {
  const std::string source = write("bank.cu", bank("#pragma spillway max_regs(80) block(128)"));
  must_cc("-- " + nvcc + " -arch=sm_90 -Xcompiler -Wall,-Werror -c bank.cu -o fitted.o");
  must_run({nvcc, "-arch=sm_90", "-maxrregcount=80", "-c", "bank.cu", "-o", "capped.o"});
  EXPECT_LE(registers_in("fitted.o"), 80);
  EXPECT_LT(kernels_in("fitted.o").at(0).at("stack_bytes"),
            kernels_in("capped.o").at(0).at("stack_bytes"));
  EXPECT_EQ(read_file(source), bank("#pragma spillway max_regs(80) block(128)"));
}

TEST_F(Launcher, TheOptionHoldsForEachArchitectureAndAPragmaWinsOverIt) {
  write("k.cu", sum("") + sum("#pragma spillway max_regs(64)", "roomy"));
  must_cc("--max-regs 24 -- " + nvcc +
          " -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=[sm_90,compute_90] "
          "-c k.cu");
  std::multiset<int> registers;
  for (const json &kernel : kernels_in("k.o")) registers.insert(kernel.at("registers").get<int>());
  EXPECT_THAT(registers, ElementsAre(Le(24), Le(24), Gt(24), Gt(24)));
}

TEST_F(Launcher, ClangAndHipccKeepBudgetsToo) {
  REQUIRE_TOOL(find_hip());
  const std::string clang = find_clang().require();
  const std::string libraries =
      " --rocm-device-lib-path=" + find_amd_device_libraries().require().string();
  write("k.cpp", "#include <hip/hip_runtime.h>\n" + sum("#pragma spillway max_regs(40)"));
  const std::string hip = fmt::format(
      " --offload-arch=gfx942 --rocm-path={} -include {} -DSPILLWAY_WAVE_SIZE=64 -w{}",
      find_hip().path->string(), installed_part("share/hip_prelude.h").string(), libraries);
  EXPECT_TRUE(must_cc("-- " + clang + " -O3 -c -xhip k.cpp -ohip.o --offload-arch=gfx1100" + hip));
  ASSERT_EQ(kernels_in("hip.o").size(), 2);
  for (const json &kernel : kernels_in("hip.o")) EXPECT_LE(kernel.at("registers"), 40);

  // hipcc is Clang at -O3, for which every source is HIP.
  write_script("hipcc", fmt::format(R"(exec {} -O3 -x hip "$@")", clang));
  EXPECT_TRUE(must_cc("-- ./hipcc -c k.cpp -o hipcc.o" + hip));
  EXPECT_LE(registers_in("hipcc.o"), 40);

  write("k.cl", replaced(replaced(ring(""), "__global__ void ring(", "kernel void ring(global "),
                         "threadIdx.x", "get_global_id(0)"));
  EXPECT_TRUE(must_cc("--max-regs 40 -- " + clang +
                      " -O3 --target=amdgcn-amd-amdhsa -mcpu=gfx942 k.cl -o k.co" + libraries));
  EXPECT_LE(registers_in("k.co"), 40);

  write("k.cu", ring("#pragma spillway max_regs(32)"));
  EXPECT_TRUE(must_cc(fmt::format(
      "-- {} -O3 -w --offload-arch=sm_90 --cuda-path={} -idirafter {} -c k.cu -o cuda.o", clang,
      cuda_root(nvcc).string(), installed_part("share/optional").string())));
  EXPECT_LE(registers_in("cuda.o"), 32);
}

TEST_F(Launcher, DiagnosticsDependenciesAndFileNamesPointAtTheUsersSource) {
  write("my src/inc/blur.cuh",
        "\xEF\xBB\xBF" +
            replaced(sum(budget) +
                         "inline void idle() { int unused; }\nconst char *header = __FILE__;\n",
                     "\n", "\r\n"));
  write("my src/main.cu", R"(#include <cstdio>
#include "inc/blur.cuh"
int main() { printf("%s:%d %s %s\n", __FILE__, __LINE__, header, __TIMESTAMP__); }
)");
  fs::last_write_time("my src/main.cu", fs::last_write_time(".") - std::chrono::hours(1));
  const std::string command = nvcc + " -arch=sm_90 -g -MD -MF rules.d 'my src/main.cu' -o main";
  const std::string warnings = must_run(split_arguments(command));
  const std::string rules = read_file("rules.d");
  const std::string printed = must_run({"./main"});

  const Exit exit = cc("-- " + command, {{"TMPDIR", write("my été/.keep", "").parent_path()}});
  ASSERT_EQ(exit.status, 0) << exit.output;
  EXPECT_LE(registers_in("main"), 24);
  EXPECT_THAT(
      exit.output,
      HasSubstr(std::string(match(R"(my src/inc/blur.cuh\([0-9]+\): warning)", warnings).at(0))));
  EXPECT_EQ(must_run({"./main"}), printed);
  EXPECT_EQ(read_file("rules.d"), rules);
}

TEST_F(Launcher, ChoicesOutlastEditsElsewhereAndTodaysTextIsCompiled) {
  const std::string checked = replaced(sum(budget), "  p +=", "  assert(p);\n  p +=");
  write("blur.cuh", "#include <cassert>\n" + checked);
  write("main.cu", "#include \"blur.cuh\"\nextern const char text[] = \"OLD TEXT\";\n");
  write_script("bin/nvcc", fmt::format(R"(echo >>calls; exec {} "$@")", nvcc));
  const std::string command = "-- bin/nvcc -arch=sm_90 -c main.cu";
  EXPECT_TRUE(must_cc(command));
  const json fitted = kernels_in("main.o");
  EXPECT_EQ(fitted.at(0).at("registers"), 24);

  fs::remove("calls");
  EXPECT_FALSE(must_cc(command));
  EXPECT_EQ(read_file("calls").size(), 1);

  write("blur.cuh", "// A comment.\n#include <cassert>\nvoid idle() { for (;;); }\n" + checked);
  write("main.cu", replaced(read_file("main.cu"), "OLD", "NEW"));
  fs::remove("calls");
  EXPECT_FALSE(must_cc(command + " -DVERSION=2"));
  EXPECT_EQ(read_file("calls").size(), 3);
  EXPECT_EQ(kernels_in("main.o"), fitted);
  EXPECT_THAT(read_file("main.o"), HasSubstr("NEW TEXT"));
}

TEST_F(Launcher, AChoiceThatNoLongerHoldsIsSearchedForAgain) {
  write("k.cu", sum(budget));
  // With `lax`, this compiler ignores the cap that is tried first.
  write_script("bin/nvcc", fmt::format(R"(exec {} $(cat lax) "$@")", nvcc));
  write("lax", "");
  EXPECT_TRUE(must_cc("-- bin/nvcc -arch=sm_90 -c k.cu"));
  write("lax", "-include no_cap.h");
  write("no_cap.h", "#undef __maxnreg__\n#define __maxnreg__(n)\n");
  write("k.cu", sum(budget) + "\n");
  const Exit exit = cc("-- bin/nvcc -arch=sm_90 -c k.cu");
  EXPECT_THAT(exit.output, HasSubstr("searching"));
  EXPECT_TRUE(exit.ok() ? registers_in("k.o") <= 24 : !fs::exists("k.o")) << exit.output;
}

TEST_F(Launcher, ASourceThatIsSavedDuringTheSearchIsWhatGetsCompiled) {
  write("k.cu", sum(budget) + "extern const char text[] = \"OLD TEXT\";\n");
  write_script("bin/nvcc",
               fmt::format("echo >>calls\n[ $(wc -l <calls) != 2 ] || sed -i s/OLD/NEW/ "
                           "k.cu\nexec {} \"$@\"",
                           nvcc));
  const Exit exit = cc("-- bin/nvcc -arch=sm_90 -c k.cu");
  EXPECT_EQ(exit.status, 0);
  EXPECT_THAT(exit.output, HasSubstr("saved during the build"));
  EXPECT_THAT(read_file("k.o"), HasSubstr("NEW TEXT"));
  EXPECT_LE(registers_in("k.o"), 24);
}

TEST_F(Launcher, TheSavedPatchGivesWhatWasBuilt) {
  write("src/k.cu", blur(budget));
  const Exit exit = cc("--save-patch -- " + nvcc + " -arch=sm_90 -c src/k.cu");
  EXPECT_THAT(exit.output, HasSubstr("blur fits 24 registers on sm_90: cap at 24 registers"));
  apply(read_file("k.o.sm_90.patch"));
  must_run({nvcc, "-arch=sm_90", "-c", "src/k.cu", "-o", "patched.o"});
  EXPECT_EQ(kernels_in("patched.o"), kernels_in("k.o"));
  EXPECT_FALSE(must_cc("--save-patch -- " + nvcc + " -arch=sm_90 -c src/k.cu"));
  EXPECT_FALSE(fs::exists("k.o.sm_90.patch"));
}

TEST_F(Launcher, BudgetsHoldHoweverTheirHeadersAreFound) {
  const auto header = [&](const std::string &place, const std::string &name) {
    write(place, sum(budget, name));
    return "#include <" + fs::path(place).filename().string() + ">\n";
  };
  write("my système/lib/all.h", "#include \"detail/a.cuh\"\n");
  header("my système/lib/detail/a.cuh", "a");
  write("elsewhere/k.cu", "#include \"beside.h\"\n");
  write("elsewhere/beside.h", "#error this is not beside the link\n");
  write("beside.h", "#include <lib/all.h>\n" + header("on path/b.cuh", "b") + "#ifdef EXTRA\n" +
                        header("v1/c.cuh", "c") + "#endif\n");
  fs::create_symlink("elsewhere/k.cu", "k.cu");
  fs::create_directory_symlink("v1", "current");
  write_script("launcher", R"(exec "$@")");
  must_cc("-- ./launcher env 'CPATH=on path' " + nvcc + " -isystem 'my système' -MD -c k.cu",
          {{"NVCC_PREPEND_FLAGS", "-Icurrent"}, {"NVCC_APPEND_FLAGS", "-DEXTRA -arch=sm_90"}});
  const json kernels = kernels_in("k.o");
  ASSERT_EQ(kernels.size(), 3);
  for (const json &kernel : kernels) EXPECT_LE(kernel.at("registers"), 24);
  EXPECT_THAT(read_file("k.d"), HasSubstr("current/c.cuh"));
}

TEST_F(Launcher, TheCompilerMeetsEachHeaderAsInAPlainBuild) {
  write("compat/unistd.h", "#ifndef COMPAT\n#define COMPAT\n#include_next <unistd.h>\n#endif\n");
  write("inc/blur.cuh", "#pragma once\nstruct Once {};\n" + sum(budget));
  write("host/io.h", "#include \"../inc/blur.cuh\"\n");
  write("guarded.cuh", "#include <unistd.h>\n#ifndef G\n#define G\n#pragma spillway max_regs(64)\n"
                       "__global__ void g() {}\n#endif\n");
  write("k.cu", fmt::format("#include \"{}/inc/blur.cuh\"\n#include <io.h>\n#include "
                            "\"guarded.cuh\"\n#include \"guarded.cuh\"\nint id = getpid();\n",
                            folder.string()));
  write("a.rsp", "-Icompat -arch=sm_90");
  write("b.rsp", "-Xcompiler -Ihost");
  const Exit exit =
      run({.arguments = {"sh", "-c", R"("$@" >k.ptx)", "sh", installation_root() / "bin/spillway",
                         "cc", "--", nvcc, "-optf", "a.rsp,b.rsp", "-ptx", "k.cu", "-o", "-"}});
  ASSERT_TRUE(exit.ok()) << exit.output;
  EXPECT_THAT(read_file("k.ptx"), HasSubstr(".maxnreg 24"));
}

TEST_F(Launcher, APragmaTakesItsMacroAndItsKernelWhereItStands) {
  const std::string pragma = "#pragma spillway max_regs(REGS)\n";
  write("k.cu", "#define REGS (LOW)\n" + pragma + "#ifdef OLD\n" + sum("", "old") + "#else\n" +
                    sum("") + "#endif\n#undef REGS\n#define REGS HIGH\n" + sum(pragma, "roomy") +
                    "#undef REGS\n");
  must_cc("-- " + nvcc + " -arch=sm_90 -DA=1,LOW=24 -Xcompiler -DHIGH=64 -cubin k.cu");
  std::multiset<int> registers;
  for (const json &one : kernels_in("k.cubin")) registers.insert(one.at("registers").get<int>());
  EXPECT_THAT(registers, ElementsAre(Le(24), Gt(24)));
}

TEST_F(Launcher, TheLinkerKeepsTheBudgetOfAKernelThatCallsIntoAnotherFile) {
  write("ring.cu", replaced(ring(""), "__global__", "__device__"));
  write("k.cu", "__device__ void ring(float *, int);\n#pragma spillway max_regs(32)\n"
                "__global__ void k(float *p, int n) { ring(p, n); }\n");
  must_cc("-- " + nvcc + " -arch=sm_90 -rdc=true -cubin k.cu");
  must_run({nvcc, "-arch=sm_90", "-rdc=true", "-cubin", "ring.cu"});
  const Exit link = cc("-- " + nvcc + " -arch=sm_90 -dlink -cubin k.cubin ring.cubin -o all.cubin");
  EXPECT_FALSE(link.ok());
  EXPECT_THAT(link.output, HasSubstr("regcount of 32"));
  EXPECT_THAT(cc("-- " + nvcc + " -arch=sm_90 -dlto -dc k.cu").output,
              HasSubstr("cannot keep a budget with link-time optimisation"));
}

TEST_F(Launcher, ABudgetThatCannotBeKeptFailsTheBuild) {
  const auto failure = [&](const std::string &line) {
    write("k.o", "older");
    const Exit exit = cc(line + " -arch=sm_90 -c k.cu");
    EXPECT_FALSE(exit.ok()) << line;
    EXPECT_FALSE(fs::exists("k.o")) << line;
    return exit.output;
  };
  write_script("launcher", R"(exec "$@" -DEXTRA -Ihidden)");
  write("hidden/blur.cuh", blur(budget));
  write("k.cu", "#include <blur.cuh>\n");
  EXPECT_THAT(failure("-- ./launcher " + nvcc), HasSubstr("blur.cuh has a #pragma spillway"));
  write("k.cu", "#ifdef EXTRA\n" + blur(budget) + "#endif\n");
  EXPECT_THAT(failure("-- ./launcher " + nvcc), HasSubstr("did not see this budget"));
  EXPECT_THAT(error_of({"cc", "--", "sh", "-c", "my-compiler -c k.cu"}),
              HasSubstr("cannot keep a budget through sh"));

  write("k.cu", "#ifdef EXTRA\n#define R 24\n#else\n#define R 64\n#endif\n" +
                    sum("#pragma spillway max_regs(R)"));
  EXPECT_THAT(failure("-- ./launcher " + nvcc), HasSubstr("read this budget with R == 64"));
  write("k.cu", "#define TYPED(name) name##_f32\n" + blur(budget, "TYPED(blur)"));
  EXPECT_THAT(failure("-- " + nvcc), HasSubstr("a macro or a library makes it"));

  write("k.cu", sum("#pragma spillway max_regs(10)"));
  EXPECT_THAT(failure("-- " + nvcc),
              testing::ContainsRegex("k.cu:2: error: sum  sm_90  does not fit 10 registers"));

  // The output itself is read back, also for a kernel that no other compile showed.
  write("k.cu", "#ifdef EXTRA\n" + blur("") + "#endif\n");
  write_script("launcher", R"(case $* in *" -c "*) exec "$@" -DEXTRA;; esac; exec "$@")");
  EXPECT_THAT(failure("--max-regs 24 -- ./launcher " + nvcc),
              HasSubstr("blur breaks its budget in k.o"));
}

TEST_F(Launcher, ABudgetInABranchForTheHostOrAnotherChipIsNoError) {
  write("k.cu", blur("#if __CUDA_ARCH__ >= 900\n#pragma spillway max_regs(64)\n#else\n"
                     "#pragma spillway \\\n max_regs(10)\n#endif") +
                    "static_assert(__LINE__ == 14);\n");
  EXPECT_FALSE(must_cc("-- " + nvcc + " -arch=sm_90 -Xcompiler -Wall,-Werror -c k.cu"));
}

TEST_F(Launcher, ACompileErrorIsTheCompilersOwn) {
  write("blur.cu", blur(budget) + "int broken = ;\n");
  const Exit plain = run({.arguments = {nvcc, "-arch=sm_90", "-c", "blur.cu"}});
  const Exit exit = cc("-- " + nvcc + " -arch=sm_90 -c blur.cu");
  EXPECT_EQ(exit.status, plain.status);
  EXPECT_EQ(exit.output, plain.output);
}

TEST_F(Launcher, WhatHasNoBudgetPassesStraightThrough) {
  write("plain.cu", blur(""));
  write_script("bin/nvcc", R"(printf '[%s]' "$@"; exit 7)");
  const Exit exit = cc("-- bin/nvcc -c plain.cu '-DA=$(b) c' --max-regs -- x");
  EXPECT_EQ(exit.status, 7);
  EXPECT_EQ(exit.output, "[-c][plain.cu][-DA=$(b) c][--max-regs][--][x]");
  // Only the compiler can tell what this includes, and it needs no GPU named for that.
  write("named.cu", "#define HEADER <cstdio>\n#include HEADER\n");
  EXPECT_EQ(cc("-- " + nvcc + " -arch=native -ptx named.cu").status, 0);
  write("plain.o", "");
  EXPECT_EQ(cc("--max-regs 32 -- bin/nvcc plain.o -o program").output, "[plain.o][-o][program]");
  EXPECT_THAT(error_of({"cc", "--", "no-such-compiler"}), HasSubstr("no-such-compiler"));
  EXPECT_THAT(error_of({"cc"}), HasSubstr("compiler"));
}

TEST_F(Launcher, CMakeUsesItAndRebuildsAfterAHeaderChanges) {
  write("blur.cuh", sum(budget));
  write("main.cu", "#include <blur.cuh>\nint main() {}\n");
  write("CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.25)\nproject(p CUDA)\nadd_executable(program "
        "main.cu)\ntarget_include_directories(program PRIVATE .)\n");
  must_run({SPILLWAY_CMAKE, "-B", "out", "-G", "Ninja", "-DCMAKE_CUDA_COMPILER=" + nvcc,
            "-DCMAKE_CUDA_ARCHITECTURES=90",
            fmt::format("-DCMAKE_CUDA_COMPILER_LAUNCHER={}/bin/spillway;cc;--",
                        installation_root().string())});
  const Strings make{SPILLWAY_CMAKE, "--build", "out"};
  must_run(make);
  EXPECT_LE(registers_in("out/program"), 24);
  EXPECT_THAT(must_run(make), HasSubstr("no work to do"));
  write("blur.cuh", sum("#pragma spillway max_regs(64)"));
  must_run(make);
  EXPECT_GT(registers_in("out/program"), 24);
}

} // namespace
} // namespace spillway
