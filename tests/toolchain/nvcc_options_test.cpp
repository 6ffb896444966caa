#include "harness/harness.h"
#include "toolchain/build.h"
#include "toolchain/compile_database.h"
#include "toolchain/forwarded.h"

namespace spillway {
namespace {

class NvccOptions : public InFolder {
protected:
  Flags read(const Strings &arguments) const {
    Flags flags;
    add_flags(flags, arguments, folder);
    return flags;
  }

  /// nvcc and the parser must both hold the source's assertions.
  void expect_builds(const std::string &name, const std::string &text, const Strings &options) {
    write(name, text + "\n__global__ void k(int *v) { *v = 1; }\n");
    const Unit unit = unit_for(name, {.arguments = options}, Language::cuda);
    EXPECT_EQ(build(unit, find_target("sm_90")).binary.kernels.size(), 1);
    EXPECT_EQ(read_source_model(unit, find_target("sm_90")).first_error, "");
  }
};

TEST_F(NvccOptions, ThoseOfAPyTorchExtensionBuild) {
  REQUIRE_TOOL(find_nvcc());
  write("a/a.h", "");
  write("b c/b.h", "");
  write("system/c.h", "");
  Strings options{"--compiler-options", "'-fPIC'", R"(-Ia,"b c")"};
  append(options,
         split_arguments("--generate-dependencies-with-compile --dependency-output k.o.d "
                         "--dependency-target-name k.o -DTORCH_EXTENSION_NAME=x -x cu "
                         R"('-DPYBIND11_COMPILER_TYPE="_gcc"' -D_GLIBCXX_USE_CXX11_ABI=0 )"
                         "-isystem=system -ccbin g++ -forward-unknown-to-host-compiler -pthread "
                         "-Xcompiler=-O2 -compress-mode=size -arch=all-major -c k.cpp -o k.o"));
  expect_builds("k.cpp", R"(#include <a.h>
#include <b.h>
#include <c.h>
#include <string>
static_assert(sizeof PYBIND11_COMPILER_TYPE == 5, "");
static_assert(sizeof(std::string) == 8, "the macro came after the library had chosen its ABI");)",
                options);
  EXPECT_FALSE(fs::exists("k.o.d"));
}

TEST_F(NvccOptions, QuotedTextReachesTheHostCompilerAndNoShell) {
  REQUIRE_TOOL(find_nvcc());
  expect_builds("k.cu", R"(static_assert(PLAIN == 2 && SUM == 3 && sizeof TEXT == 13, "");
#ifndef __clang__
static_assert(sizeof LISTED == 20, "");
#endif)",
                {"-Xcompiler", R"x('-DPLAIN=2',"-DSUM=1 + 2" '-DTEXT=\"$(touch ran)\"')x",
                 "-Xcompiler=" + forwarded_value(R"(-DLISTED="a,b ';`touch ran`'\\")"), "-Xptxas",
                 R"("-O2")"});
  EXPECT_FALSE(fs::exists("ran"));
}

TEST_F(NvccOptions, AValueThatAShellWouldExpandHasNoWords) {
  for (const char *value : {"-DA=$B", R"("-DA=$B")", "`a`", "-O2;a", "-I*", "'open"})
    EXPECT_EQ(forwarded_words(value), std::nullopt) << value;
  EXPECT_THAT(forwarded_words(R"(,"-Wl,a",-Wl\,b '$c')").value(),
              ElementsAre("-Wl,a", "-Wl,b", "$c"));
}

TEST_F(NvccOptions, AMacroThatIsGivenAgainKeepsItsLastValue) {
  REQUIRE_TOOL(find_nvcc());
  expect_builds("k.cu", R"(static_assert(A == 2 && B == 3, "");)", {"-DA=(1)", "-UA", "-DB=3,A=2"});
}

TEST_F(NvccOptions, ListsAreSplit) {
  const Flags flags = read({"-Ia,b,", "--pre-include", "x.h,y.h"});
  EXPECT_THAT(flags.include_folders, ElementsAre(folder / "a", folder / "b"));
  EXPECT_THAT(flags.forced_includes, ElementsAre("x.h", "y.h"));
}

// Whatever becomes of an option, its value goes with it, and the next option is left alone.
TEST_F(NvccOptions, NoValueInTheHelpIsTakenForAnInput) {
  REQUIRE_TOOL(find_nvcc());
  write("value.o", "");
  int checked = 0;
  for (const std::string help = must_run({*find_nvcc().path, "--help"});
       const std::string_view line : lines_of(help)) {
    const auto option = match("^(--[a-z-]+) +<(file|file name|path|directory|library|options|"
                              "arguments|prefix|target|string|seed)>[^(]*\\((-[^)]+)\\)",
                              line);
    for (size_t form = 1; form < option.size(); form += 2, ++checked) {
      const std::string name(option[form]);
      EXPECT_THAT(read({name, "value.o", "-G"}).others,
                  testing::AnyOf(ElementsAre("-G"), ElementsAre(name, "value.o", "-G")));
    }
  }
  EXPECT_GT(checked, 40);
}

} // namespace
} // namespace spillway
