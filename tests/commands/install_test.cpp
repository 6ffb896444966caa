// Spillway as it reaches its users: installed, from the wheel, from the .deb, and through
// FetchContent.
#include "harness/harness.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;

class Installed : public InFolder {
protected:
  /// What ./dev downloaded is no part of an installation.
  static void name_the_toolkit() {
    setenv("SPILLWAY_NVCC", find_nvcc().require().c_str(), 1);
    setenv("SPILLWAY_NVDISASM", find_nvdisasm().require().c_str(), 1);
  }

  void expect_the_examples_to_work(const fs::path &prefix) const {
    fs::copy(prefix / "share/doc/spillway/examples", folder);
    const auto kernel_in = [&](Strings words) {
      words.insert(words.begin(), prefix / "bin/spillway");
      append(words, {"--format", "json", "-o", "report.json"});
      must_run(words);
      return json::parse(read_file("report.json")).at("kernels").at(0);
    };
    EXPECT_THAT(kernel_in({"explain", "blur.cu"}).at("findings").dump(),
                HasSubstr("runtime-division"));
    write("smooth.toml", replaced(read_file("smooth.toml"), "1048576", "4096"));
    const json tuned = kernel_in({"tune", "smooth.toml", "--budget", "2"});
    EXPECT_EQ(tuned.at("skipped"), nullptr);
    EXPECT_THAT(tuned.at("candidates").dump(), HasSubstr("measured"));
  }

  /// A project that the system's own compiler builds. `way` gives it Spillway.
  void build_project(const std::string &way, Strings options) const {
    write("my project/CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.25)
project(Example CXX CUDA)
)" + way + R"(
add_library(blur STATIC blur.cu)
spillway_budget(blur MAX_REGS ${REGISTERS} BLOCK 256 1 FILE budgets.toml)
add_library(doubling STATIC doubling.cpp)
spillway_budget(doubling MAX_REGS 24)
spillway_amp(doubling --target sm_90)
add_executable(program main.cpp)
target_link_libraries(program doubling))");
    write("my project/blur.cu", read_file(project_file("examples/blur.cu")));
    write("my project/budgets.toml", "[[budget]]\nkernel = 'blur'\nmax_registers = 24");
    write("my project/doubling.cpp", R"(#include <amp.h>
int twice(int x) {
  concurrency::array_view<int> v(1, &x);
  parallel_for_each(v.extent, [=](concurrency::index<1> i) restrict(amp) { v[i] *= 2; });
  return v[0];
})");
    write("my project/main.cpp", "int twice(int);\nint main() { return twice(21) != 42; }");
    options.insert(options.begin(),
                   {SPILLWAY_CMAKE, "-S", "my project", "-B", "out", "-DREGISTERS=24",
                    "-DCMAKE_CUDA_ARCHITECTURES=90", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
                    "-DCMAKE_CUDA_COMPILER=" + find_nvcc().require().string()});
    must_run(options);
    must_run({SPILLWAY_CMAKE, "--build", "out"});
    must_run({"out/program"});
    EXPECT_LE(
        report({"explain", "out/libblur.a", "--summary"})["kernels"][0]["resources"]["registers"],
        24);
  }
};

TEST_F(Installed, TheDebHasAllItsPartsAndFindPackageGivesBudgetsAndAmp) {
  REQUIRE_TOOL(find_nvcc());
  REQUIRE_TOOL(find_nvdisasm());
  name_the_toolkit();
  must_run({fs::path(SPILLWAY_CMAKE).replace_filename("cpack"), "--config",
            installation_root() / "CPackConfig.cmake", "-B", outside / "made", "-D",
            "CPACK_DEBIAN_FILE_NAME=spillway.deb", "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=none"});
  must_run({"dpkg-deb", "--extract", outside / "made/spillway.deb", outside / "root"});
  const fs::path prefix = outside / "root/usr";
  for (const char *part :
       {"man/man1/spillway.1", "bash-completion/completions/spillway", "doc/spillway/LICENSE",
        "doc/spillway/NOTICE", "doc/spillway/licenses/llvm-22-dev"})
    EXPECT_TRUE(fs::is_regular_file(fs::symlink_status(prefix / "share" / part))) << part;

  build_project("find_package(Spillway 0.1 REQUIRED)",
                {"-G", "Unix Makefiles", "-DCMAKE_PREFIX_PATH=" + prefix.string()});
  EXPECT_THAT(read_file("out/compile_commands.json"), HasSubstr("--max-regs=24"));
  EXPECT_THAT(spillway({"explain", "out", "--summary"}).output, HasSubstr("twice::line_4"));
  must_run({SPILLWAY_CMAKE, "out", "-DREGISTERS=64"});
  for (int attempt = 0; attempt < 2; ++attempt) {
    const Exit exit = run({.arguments = {SPILLWAY_CMAKE, "--build", "out"}});
    EXPECT_FALSE(exit.ok());
    EXPECT_THAT(exit.output, HasSubstr("over the budget of 24"));
  }
}

TEST_F(Installed, FetchContentBuildsItFromAGitUrl) {
  REQUIRE_TOOL(find_nvcc());
  REQUIRE_TOOL(find_nvdisasm());
  name_the_toolkit();
  const std::string repository = outside / "spillway.git";
  must_run({"git", "init", "--bare", "--initial-branch=main", repository});
  for (const Strings &words : {Strings{"add", "--all"}, Strings{"commit", "--message=All"}}) {
    Strings git{"git",
                "--git-dir",
                repository,
                "--work-tree",
                project_file(""),
                "-c",
                "user.name=test",
                "-c",
                "user.email=test@example.invalid"};
    append(git, words);
    must_run(git);
  }
  Strings options{"-G", "Ninja"};
  if (!environment("SPILLWAY_COMPILE_AGAIN")) {
    setenv("FIRST_BUILD", installation_root().c_str(), 1);
    options.push_back("-DSPILLWAY_BUILD_ARGS=-DCMAKE_CXX_COMPILER_LAUNCHER=" +
                      project_file("tests/reuse_objects.sh").string());
  }
  build_project(fmt::format(R"(include(FetchContent)
FetchContent_Declare(Spillway GIT_REPOSITORY "file://{}" GIT_TAG main)
FetchContent_MakeAvailable(Spillway))",
                            repository),
                options);
  must_run({SPILLWAY_CMAKE, "--install", "out/_deps/spillway-build/build", "--prefix",
            outside / "prefix"});
  fs::remove_all("out");
  EXPECT_THAT(must_run({outside / "prefix/bin/spillway", "explain",
                        outside / "prefix/share/doc/spillway/examples/blur.cu"}),
              HasSubstr("runtime-division"));
}

TEST_F(Installed, TheWheelWorksInAVirtualEnvironmentAndInATargetFolder) {
  REQUIRE_TOOL(find_nvcc());
  REQUIRE_TOOL(find_nvdisasm());
  name_the_toolkit();
  must_run(
      {SPILLWAY_CMAKE, "--install", installation_root(), "--strip", "--prefix", outside / "stage"});
  const std::string wheel(trim(must_run({"/usr/bin/python3", project_file("scripts/wheel.py"),
                                         outside / "stage", outside / "made", "--level", "0"})));
  fs::remove_all(outside / "stage");
  must_run({"/usr/bin/python3", "-m", "venv", outside / "venv"});
  const std::string pip = outside / "venv/bin/pip";
  must_run({pip, "install", "--no-index", "--no-deps", wheel});
  EXPECT_THAT(must_run({pip, "show", "--files", "spillway-gpu"}),
              testing::AllOf(HasSubstr("Requires: nvidia-cuda-nvdisasm"),
                             HasSubstr("dist-info/licenses/NOTICE"), HasSubstr("spillway-amp++")));
  expect_the_examples_to_work(outside / "venv");

  // Its parts are found there too, and so is the nvdisasm that pip puts beside them.
  must_run({pip, "install", "--no-index", "--no-deps", "--target", outside / "target", wheel});
  const fs::path nvdisasm = outside / "target/nvidia/cu13/bin/nvdisasm";
  fs::create_directories(nvdisasm.parent_path());
  fs::create_symlink(find_nvdisasm().require(), nvdisasm);
  const Exit exit = run({.arguments = {outside / "target/bin/spillway", "explain", "blur.cu"},
                         .environment = {{"SPILLWAY_NVDISASM", ""}}});
  EXPECT_THAT(exit.output, HasSubstr("runtime-division"));
}

TEST_F(Installed, ItWorksAfterItIsMoved) {
  must_run({SPILLWAY_CMAKE, "--install", installation_root(), "--prefix", outside / "first"});
  fs::rename(outside / "first", outside / "moved here");
  const std::string program = outside / "moved here/bin/spillway";
  // It has none of the parts that ./dev downloads, so libclc stands in unless ROCm is installed.
  const std::string text =
      must_run({program, "explain", case_file("smooth.cl"), "--target", "gfx1100"});
  EXPECT_THAT(text, HasSubstr("smooth  gfx1100"));
  if (!environment("ROCM_PATH") && !fs::exists("/opt/rocm"))
    EXPECT_THAT(text, HasSubstr("built with libclc"));
  // This error needs the runner, and Clang's own headers for the parse.
  copy(case_file("smooth.cl"));
  write("k.toml", replaced(read_file(case_file("smooth.toml")), "{ int = 4 }", "{ float = 4 }"));
  EXPECT_THAT(run({.arguments = {program, "tune", "k.toml"}}).output,
              HasSubstr("takes `int radius`"));
  for (const char *file : {"bin/spillway", "bin/spillway-runner"})
    EXPECT_THAT(must_run({"ldd", outside / "moved here" / file}),
                Not(testing::ContainsRegex("LLVM|clang|stdc|zstd|fmt|OpenCL|cuda")));
}

} // namespace
} // namespace spillway
