#include "harness/harness.h"
#include "machine/symbol.h"
#include "toolchain/build.h"
#include "toolchain/compile_database.h"

namespace spillway {
namespace {

using Toolchain = InFolder;

TEST_F(Toolchain, OptionsAreSortedAndOutputsDropped) {
  Flags flags;
  add_flags(
      flags,
      split_arguments("-O3 -Iinc -I /abs -isystem=sys -D A=1 -UB -std c++20 -arch=sm_80 -gencode "
                      "arch=compute_75,code=sm_90 "
                      "-Xcompiler -o -Xptxas -v -c main.cu -o main.o -lm -L lib -lineinfo -dc"),
      "/project");
  EXPECT_THAT(flags.include_folders, ElementsAre("/project/inc", "/abs"));
  EXPECT_THAT(flags.system_folders, ElementsAre("/project/sys"));
  EXPECT_THAT(flags.macros, ElementsAre("-DA=1", "-UB"));
  EXPECT_THAT(flags.architectures,
              ElementsAre(std::pair("sm_80", ""), std::pair("sm_90", "compute_75")));
  EXPECT_THAT(flags.others,
              ElementsAre("-O3", "-std=c++20", "-Xcompiler", "-o", "-Xptxas", "-v", "-rdc=true"));
}

TEST_F(Toolchain, AnOptionsFileThatNamesItselfIsRefused) {
  write("loop.rsp", "@loop.rsp");
  Flags flags;
  EXPECT_THROW(add_flags(flags, {"@loop.rsp"}, folder), InputError);
}

TEST_F(Toolchain, AnEditedHeaderIsCompiledHoweverItIsIncluded) {
  REQUIRE_TOOL(find_nvcc());
  const std::array headers{write("src/beside.h", "#define A 1\n"),
                           write("other/above.h", "#define B 1\n"),
                           write("inc/searched.h", "#define C 1\n")};
  const fs::path source = write(
      "src/k.cu", "#include \"beside.h\"\n#include \"../other/above.h\"\n#include <searched.h>\n"
                  "__global__ void k(int *v) { __shared__ int s[A + B + C]; s[v[0]] = 1; "
                  "__syncthreads(); v[1] = s[v[2]]; }");
  const Unit unit = unit_for(source, {.arguments = {"-Iinc"}}, Language::cuda);
  const Target target = find_target("sm_90");
  BuildOptions options;
  for (const fs::path &header : headers)
    options.edited[header] = replaced(read_file(header), "1", "10");
  EXPECT_EQ(build(unit, target, options).binary.kernels.at(0).resources.shared_bytes, 120);
  EXPECT_EQ(build(unit, target).binary.kernels.at(0).resources.shared_bytes, 12);

  write_file(source, replaced(read_file(source), "beside.h", headers[0].string()));
  EXPECT_EQ(build(unit, target, options).binary.kernels.at(0).resources.shared_bytes, 120);

  Unit isolated = unit;
  isolated.launcher = {"env", "-u", "LD_PRELOAD"};
  EXPECT_THAT(message_of<InputError>([&] { build(isolated, target, options); }),
              HasSubstr("did not read the edits"));
}

TEST_F(Toolchain, SymbolsAreComparedWithoutTheirHashes) {
  EXPECT_EQ(signature_of("_ZN35_GLOBAL__N__4a65ac69_4_a_cu__Z1kPfi2k2EPfi"), "k2(float*, int)");
  EXPECT_EQ(signature_of("_ZN25_INTERNAL_0a1b2c3d_4_a_cu2ns5tableE"), "ns::table");
  EXPECT_EQ(name_of("_ZN2ns5scaleIfEEvPT_i"), "ns::scale<float>");
  EXPECT_EQ(signature_with_identifier("_ZN2ns5scaleIfEEvPT_i", "other"),
            "ns::other<float>(float*, int)");
  for (const char *pattern : {"scale", "ns::scale", "scale<float>", "sc*", "_ZN2ns5scaleIfEEvPT_i"})
    EXPECT_TRUE(kernel_matches(pattern, "_ZN2ns5scaleIfEEvPT_i")) << pattern;
  EXPECT_FALSE(kernel_matches("scal", "_ZN2ns5scaleIfEEvPT_i"));
}

} // namespace
} // namespace spillway
