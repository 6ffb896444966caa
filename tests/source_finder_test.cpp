#include "harness.h"
#include "search/source_finder.h"

namespace spillway {
namespace {

class FindSource : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_nvcc());
    write("src/a_decoy.cu", "__global__ void other(float *v) { v[0] = 1; }\n");
    write("include/kernel.cuh", "#ifndef SCALE\n#define SCALE 2\n#endif\nnamespace { __global__ "
                                "void k(float *v) { v[0] = SCALE / v[1]; } }\n");
    write("src/main.cu", "#include <kernel.cuh>\nint main() { k<<<1, 1>>>(0); }\n");
  }

  /// Finds the source of what nvcc makes of main.cu with `flags`.
  Unit find(const std::string &flags, const CompilerOptions &options = {},
            const fs::path &elsewhere = {}) const {
    Strings command{*find_nvcc().path, "-cubin", "-Iinclude",
                    "src/main.cu",     "-o",     outside / "recorded"};
    append(command, split_arguments(flags));
    must_run(command);
    if (!elsewhere.empty()) fs::current_path(elsewhere);
    const std::string module = read_file(outside / "recorded");
    return SourceFinder({}, options).find(read_binary(module).kernels.at(0).symbol, module).unit;
  }
};

TEST_F(FindSource, InTheCurrentFolderWithTheOptionsThatTheBinaryTells) {
  const Unit unit = find("-gencode arch=compute_75,code=sm_90 -maxrregcount=40");
  EXPECT_EQ(unit.source, folder / "src/main.cu");
  EXPECT_THAT(unit.flags.others, ElementsAre("-maxrregcount=40"));
  EXPECT_THAT(unit.flags.architectures, ElementsAre(std::pair("sm_90", "compute_75")));
}

TEST_F(FindSource, GuessesFastMath) {
  EXPECT_THAT(find("-arch=sm_90a --use_fast_math").flags.others, ElementsAre("--use_fast_math"));
}

TEST_F(FindSource, ReadsAMakefileWithoutRunningIt) {
  write("Makefile", "X := $(shell touch ran)\nFLAGS=-DSCALE=7 -Iinclude\nifdef DEBUG\nFLAGS += "
                    "-DSCALE=9\nendif\n");
  EXPECT_THAT(find("-arch=sm_90 -DSCALE=7").flags.macros, ElementsAre("-DSCALE=7"));
  EXPECT_FALSE(fs::exists("ran"));
}

TEST_F(FindSource, RefusesARebuildThatDiffersUntilItHasTheOptions) {
  EXPECT_THAT(message_of<InputError>([&] { find("-arch=sm_90 -DSCALE=7"); }),
              HasSubstr("src/main.cu rebuilds to other code than was recorded"));
  EXPECT_EQ(find("-arch=sm_90 -DSCALE=7", {.arguments = {"-DSCALE=7", "-Iinclude"}}).source,
            folder / "src/main.cu");
}

TEST_F(FindSource, FromAnotherFolderOnlyThroughLineTables) {
  write("src/main.cu", "__global__ void k(float *v) { v[0] = 3; }\n");
  fs::create_directory(outside / "empty");
  EXPECT_EQ(find("-arch=sm_90 -lineinfo", {}, outside / "empty").source, folder / "src/main.cu");
  fs::current_path(folder);
  EXPECT_THAT(message_of<InputError>([&] { find("-arch=sm_90", {}, outside / "empty"); }),
              HasSubstr("--source"));
}

} // namespace
} // namespace spillway
