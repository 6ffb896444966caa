// `spillway cc`, with each compiler's own output as the judge.
#include "harness.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;

class Launcher : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_nvcc());
    nvcc = *find_nvcc().path;
  }

  static std::string bank(const std::string &pragma) {
    return replaced(read_file(case_file("filter_bank.cu")), "__global__", pragma + "\n__global__");
  }
  static Exit cc(const std::string &line) { return spillway(split_arguments("cc " + line)); }
  static void must_cc(const std::string &line) {
    const Exit exit = cc(line);
    EXPECT_EQ(exit.status, 0) << line << "\n" << exit.output;
    EXPECT_EQ(exit.output, "");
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
  write("bank.cu",
        bank("") + replaced(bank("#pragma spillway max_regs(112)"), "filter_bank", "roomy"));
  must_cc("--max-regs 96 -- " + nvcc +
          " -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=[sm_90,compute_90] "
          "-c bank.cu");
  std::multiset<int> registers;
  for (const json &kernel : kernels_in("bank.o"))
    registers.insert(kernel.at("registers").get<int>());
  EXPECT_THAT(registers, ElementsAre(testing::Le(96), testing::Le(96),
                                     testing::AllOf(testing::Gt(96), testing::Le(112)),
                                     testing::AllOf(testing::Gt(96), testing::Le(112))));
}

TEST_F(Launcher, ClangAndHipccKeepBudgetsToo) {
  REQUIRE_TOOL(find_hip());
  const std::string clang = find_clang().require();
  const std::string libraries =
      " --rocm-device-lib-path=" + find_amd_device_libraries().require().string();
  write("bank.hip", "#include <hip/hip_runtime.h>\n" + bank("#pragma spillway max_regs(96)"));
  const std::string hip = fmt::format(" --offload-arch=gfx942 --offload-arch=gfx1100 "
                                      "--rocm-path={} -include {} -DSPILLWAY_WAVE_SIZE=64 -w{}",
                                      find_hip().path->string(),
                                      installed_part("share/hip_prelude.h").string(), libraries);
  must_cc("-- " + clang + " -O3 -c bank.hip -o hip.o" + hip);
  ASSERT_EQ(kernels_in("hip.o").size(), 2);
  for (const json &kernel : kernels_in("hip.o")) EXPECT_LE(kernel.at("registers"), 96);

  // hipcc is Clang at -O3, for which every source is HIP.
  fs::permissions(write("hipcc", fmt::format("#!/bin/sh\nexec {} -O3 -x hip \"$@\"\n", clang)),
                  fs::perms::owner_all);
  fs::rename("bank.hip", "bank.cpp");
  must_cc("-- ./hipcc -c bank.cpp -o hipcc.o" + hip);
  EXPECT_LE(registers_in("hipcc.o"), 96);

  copy(case_file("filter_bank.cl"));
  must_cc("--max-regs 128 -- " + clang +
          " -O3 --target=amdgcn-amd-amdhsa -mcpu=gfx942 filter_bank.cl -o bank.co" + libraries);
  EXPECT_LE(registers_in("bank.co"), 128);
  EXPECT_EQ(kernels_in("bank.co").at(0).at("stack_bytes"), 0);

  write("bank.cu", bank("#pragma spillway max_regs(96)"));
  must_cc(fmt::format(
      "-- {} -O3 -w --offload-arch=sm_90 --cuda-path={} -idirafter {} -c bank.cu -o cuda.o", clang,
      cuda_root(nvcc).string(), installed_part("share/optional").string()));
  EXPECT_LE(registers_in("cuda.o"), 96);
}

TEST_F(Launcher, DiagnosticsDependenciesAndFileNamesPointAtTheUsersSource) {
  write("my src/inc/bank.cuh", "\xEF\xBB\xBF" + replaced(bank("#pragma spillway max_regs(96)") +
                                                             "inline void idle() { int unused; }\n",
                                                         "\n", "\r\n"));
  write("my src/main.cu", "#include <cstdio>\n#include \"inc/bank.cuh\"\nint main() { "
                          "printf(\"%s:%d\\n\", __FILE__, __LINE__); }\n");
  const std::string command = nvcc + " -arch=sm_90 -g -MD -MF rules.d 'my src/main.cu' -o main";
  const std::string warnings = must_run(split_arguments(command));
  const std::string rules = read_file("rules.d");
  const std::string printed = must_run({"./main"});

  const Exit exit = cc("-- " + command);
  ASSERT_EQ(exit.status, 0) << exit.output;
  EXPECT_LE(registers_in("main"), 96);
  EXPECT_THAT(
      exit.output,
      HasSubstr(std::string(match(R"(my src/inc/bank.cuh\([0-9]+\): warning)", warnings).at(0))));
  EXPECT_EQ(must_run({"./main"}), printed);
  const auto files_in = [&](const std::string &text) {
    const Strings words =
        split_arguments(replaced(replaced(text, "\\\n", ""), folder.string() + "/", ""));
    return std::set(words.begin(), words.end());
  };
  EXPECT_EQ(files_in(read_file("rules.d")), files_in(rules));
  EXPECT_EQ(
      must_run({"llvm-dwarfdump-22", "--debug-info", "--debug-line", "main"}).find("/mirror/"),
      std::string::npos);
}

TEST_F(Launcher, ChoicesAreCachedUntilASourceChanges) {
  write("bank.cuh", bank("#pragma spillway max_regs(96)"));
  write("main.cu", "#include \"bank.cuh\"\n");
  fs::permissions(write("bin/nvcc", fmt::format("#!/bin/sh\necho >>{}/calls\nexec {} \"$@\"\n",
                                                folder.string(), nvcc)),
                  fs::perms::owner_all);
  const auto calls = [&] {
    fs::remove("calls");
    must_cc("-- bin/nvcc -arch=sm_90 -c main.cu");
    return read_file("calls").size();
  };
  EXPECT_GT(calls(), 2);
  EXPECT_EQ(calls(), 1);
  EXPECT_LE(registers_in("main.o"), 96);
  write("bank.cuh", bank("#pragma spillway max_regs(72)"));
  EXPECT_GT(calls(), 2);
  EXPECT_LE(registers_in("main.o"), 72);
}

TEST_F(Launcher, ABrokenBudgetFailsTheBuild) {
  write("bank.cu", bank("#pragma spillway max_regs(10)"));
  write("bank.o", "older");
  const Exit exit = cc("-- " + nvcc + " -arch=sm_90 -c bank.cu -o bank.o");
  EXPECT_EQ(exit.status, 1);
  EXPECT_THAT(exit.output,
              testing::ContainsRegex(
                  "^bank.cu:[0-9]+: error: filter_bank  sm_90  does not fit 10 registers"));
  EXPECT_FALSE(fs::exists("bank.o"));
}

TEST_F(Launcher, TheOutputItselfIsReadBack) {
  write("bank.cu", bank("#pragma spillway max_regs(96)"));
  fs::permissions(
      write("bin/nvcc", fmt::format("#!/bin/sh\ncase $* in *bank.o*) exec {0} -arch=sm_90 -c "
                                    "bank.cu -o bank.o;; esac\nexec {0} \"$@\"\n",
                                    nvcc)),
      fs::perms::owner_all);
  const Exit exit = cc("-- bin/nvcc -arch=sm_90 -c bank.cu -o bank.o");
  EXPECT_EQ(exit.status, 1);
  EXPECT_THAT(exit.output, HasSubstr("filter_bank breaks its budget in bank.o"));
  EXPECT_FALSE(fs::exists("bank.o"));
}

TEST_F(Launcher, ACompileErrorIsTheCompilersOwn) {
  write("bank.cu", bank("#pragma spillway max_regs(96)") + "int broken = ;\n");
  const Exit plain = run({.arguments = {nvcc, "-arch=sm_90", "-c", "bank.cu"}});
  const Exit exit = cc("-- " + nvcc + " -arch=sm_90 -c bank.cu");
  EXPECT_EQ(exit.status, plain.status);
  EXPECT_EQ(exit.output, plain.output);
}

TEST_F(Launcher, WhatHasNoBudgetPassesStraightThrough) {
  write("plain.cu", bank(""));
  fs::permissions(write("bin/nvcc", "#!/bin/sh\nprintf '[%s]' \"$@\"\nexit 7\n"),
                  fs::perms::owner_all);
  const Exit exit = cc("-- bin/nvcc -c plain.cu '-DA=$(b) c' --max-regs -- x");
  EXPECT_EQ(exit.status, 7);
  EXPECT_EQ(exit.output, "[-c][plain.cu][-DA=$(b) c][--max-regs][--][x]");
  write("plain.o", "");
  EXPECT_EQ(cc("--max-regs 32 -- bin/nvcc plain.o -o program").output, "[plain.o][-o][program]");
  EXPECT_THAT(error_of({"cc", "--", "no-such-compiler"}), HasSubstr("no-such-compiler"));
  EXPECT_THAT(error_of({"cc"}), HasSubstr("compiler"));
}

TEST_F(Launcher, CMakeUsesItAndRebuildsAfterAHeaderChanges) {
  write("bank.cuh", bank("#pragma spillway max_regs(96)"));
  write("main.cu", "#include <bank.cuh>\nint main() {}\n");
  write("CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.25)\nproject(p CUDA)\nadd_executable(program "
        "main.cu)\ntarget_include_directories(program PRIVATE .)\n");
  must_run({SPILLWAY_CMAKE, "-B", "out", "-G", "Ninja", "-DCMAKE_CUDA_COMPILER=" + nvcc,
            "-DCMAKE_CUDA_ARCHITECTURES=90",
            fmt::format("-DCMAKE_CUDA_COMPILER_LAUNCHER={}/bin/spillway;cc;--",
                        installation_root().string())});
  const Strings make{SPILLWAY_CMAKE, "--build", "out"};
  must_run(make);
  EXPECT_EQ(registers_in("out/program"), 96);
  EXPECT_THAT(must_run(make), HasSubstr("no work to do"));
  write("bank.cuh", bank("#pragma spillway max_regs(80)"));
  must_run(make);
  EXPECT_LE(registers_in("out/program"), 80);
}

} // namespace
} // namespace spillway
