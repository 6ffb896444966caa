// The options come from the build itself. No guess has `-DSCALE=7`.
#include "harness/harness.h"
#include "project/source_finder.h"
#include "toolchain/driver.h"
#include "verify/build_watch.h"

namespace spillway {
namespace {

class KnownBuild : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_nvcc());
    write("src/kernel.cu", "__global__ void k(float *v) { v[0] = SCALE / v[1]; }\n");
  }

  std::string module_of(const std::string &source, const std::string &macro = "-DSCALE=7") const {
    must_run({nvcc, "-cubin", "-arch=sm_90", macro, source, "-o", outside / "recorded"});
    return read_file(outside / "recorded");
  }

  /// As PyTorch writes one.
  void write_ninja(const fs::path &place) const {
    fs::create_directories(place);
    write_file(place / "build.ninja", fmt::format(R"(nvcc = {0}
cuda_cflags = -DSCALE=7 -DNAME=\"x\" -gencode=arch=compute_90,code=sm_90 --compiler-options '-fPIC'
cuda_post_cflags = --compiler-options ''"'"'-fPIC'"'"''
rule cuda_compile
  depfile = $out.d
  command = $nvcc --generate-dependencies-with-compile --dependency-output $out.d $cuda_cflags -c $in -o $out $cuda_post_cflags
rule generate
  command = python3 generate.py $in
build kernel.cuda.o: cuda_compile {1}/src/kernel.cu
build table.h: generate {1}/src/kernel.cu
)",
                                                  nvcc, folder.string()));
  }

  const std::string nvcc = find_nvcc().path.value_or("");
  const std::string symbol = "_Z1kPf";
};

TEST_F(KnownBuild, ANinjaFileIsReadBesideTheExtensionAndWhereSetupLeavesIt) {
  const std::string module = module_of("src/kernel.cu");
  write_ninja(outside / "cache/extension");
  EXPECT_EQ(read_compile_database(outside / "cache/extension").size(), 1);
  EXPECT_EQ(
      SourceFinder({}, {}).find(symbol, module, outside / "cache/extension/own.so").unit.source,
      folder / "src/kernel.cu");
  write_ninja("build/temp.linux-x86_64-cpython-312");
  EXPECT_NO_THROW(SourceFinder({}, {}).find(symbol, module, "/env/site-packages/own.so"));
}

TEST_F(KnownBuild, ARebuildThatDiffersSaysWhatWasTried) {
  const std::string module = module_of("src/kernel.cu", "-DSCALE=8");
  write_ninja("build");
  EXPECT_THAT(
      message_of<InputError>([&] { SourceFinder({}, {}).find(symbol, module); }),
      HasSubstr("src/kernel.cu with the options in build/build.ninja (" + nvcc + " -DSCALE=7 "));
}

// Kokkos' nvcc_wrapper writes a list in this way.
TEST_F(KnownBuild, AMacrosCommasMeanToTheCompilerAndTheParserWhatTheyDoToNvcc) {
  const std::string macros = R"(-DSIZES=2\,4,SCALE=7,NAME="a,b",F(a\,b)=a-b)";
  write("src/kernel.cu", R"(template <int A, int B> __device__ int both() { return F(A, B); }
static_assert(sizeof(NAME) == 4, "");
__global__ void k(float *v) { v[0] = SCALE / v[both<SIZES>()]; }
)");
  SourceFinder finder({}, {{macros}});
  const Baseline &home = finder.find(symbol, module_of("src/kernel.cu", macros));
  EXPECT_EQ(finder.program_for(home).parse()->first_error, "");
}

TEST(NvccMacros, ACommaBetweenBracketsSeparatesNone) {
  EXPECT_THAT(
      nvcc_macros({"-DT=pair<int,int>,LIST={1,2}", "-DF(a,b)=a,C=','", "-UA,B"}),
      ElementsAre("-DT=pair<int,int>", "-DLIST={1,2}", "-DF(a,b)=a", "-DC=','", "-UA", "-UB"));
}

TEST_F(KnownBuild, TheObjectFileThatHasAKernelTellsItsSource) {
  KnownBuilds builds;
  for (const char *name : {"a", "b", "c"})
    builds.add(commands_in({"nvcc", "-x", "cu", "-c", write(name + std::string(".cpp"), ""), "-o",
                            name + std::string(".o")},
                           folder),
               "");
  write("a.o", std::string("_Z1kPf\0", 7));
  write("b.o", std::string("_Z1kPf\0_Z5otherv\0", 17));
  write("c.o", std::string("_Z1kPfi\0_Z5otherv\0", 18));
  Strings sources;
  for (const auto &entry : builds.making(symbol, {.kernels = {{symbol}, {"_Z5otherv"}}}))
    sources.push_back(entry.unit.source.filename());
  EXPECT_THAT(sources, ElementsAre("b.cpp", "a.cpp"));
}

TEST_F(KnownBuild, MakeIsWatchedInACopyAndKeepsTheObjectsThatItHas) {
  write("Makefile", fmt::format(R"(N := $(shell echo 7)
app: src/kernel.o
	touch $@ ran
src/%.o: src/%.cu
	cd src && {0} -arch=sm_90 -DSCALE=$(N) -c $*.cu -o $*.o
	grep -qx old $@
	{0} -DKEPT -c src/$*.cu -o $@
)",
                                nvcc));
  write("src/kernel.o", "old");
  const auto watch = [] { return watch_build({.program = {"./app"}}); };
  const std::vector<CompileCommand> commands = watch();
  ASSERT_EQ(commands.size(), 2);
  EXPECT_EQ(commands[0].object, folder / "src/kernel.o");
  EXPECT_THAT(
      SourceFinder({}, {}, {watch}).find(symbol, module_of("src/kernel.cu")).unit.flags.macros,
      ElementsAre("-DSCALE=7"));
  EXPECT_FALSE(fs::exists("ran"));
}

TEST_F(KnownBuild, TheUsersOwnCommandIsWatchedWithTheOptionsInItsEnvironment) {
  write("kernel.o", "old");
  write("setup.py",
        fmt::format("import os, subprocess\nos.environ['NVCC_APPEND_FLAGS'] = '-DSCALE=7'\n"
                    "subprocess.run(['{}', '-c', 'src/kernel.cu', '-o', 'kernel.o'])\n",
                    nvcc));
  const std::vector<CompileCommand> commands =
      watch_build({.program = {"python3", "run.py"}, .build = "python3 setup.py build"});
  ASSERT_EQ(commands.size(), 1);
  EXPECT_EQ(commands[0].unit.source, folder / "src/kernel.cu");
  EXPECT_THAT(commands[0].unit.flags.macros, ElementsAre("-DSCALE=7"));
}

} // namespace
} // namespace spillway
