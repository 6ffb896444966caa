// HLSL, GLSL and SPIR-V. The figures are held to RADV's own report on glslang's untouched output.
#include "harness/harness.h"
#include "support/files.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;

constexpr const char *two_loops = R"(RWStructuredBuffer<float> data;
[numthreads(8, 4, 2)] void first(uint lane : SV_GroupIndex) {
  for (int i = 0; i < 4; i++) data[lane] += data[64 * i];
  [loop] for (int j = 0; j < 5; j++) data[lane] *= data[j];
}
[numthreads(32, 1, 1)] void second(uint lane : SV_GroupIndex) { data[lane] = 1; }
)";

class Shaders : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_glslang());
    REQUIRE_TOOL(find_spirv_tools());
    REQUIRE_TOOL(find_radv());
  }

  json kernel(Strings arguments) const {
    arguments.insert(arguments.begin(), "explain");
    return report(arguments).at("kernels").at(0);
  }

  static void compile(const fs::path &source, Strings options) {
    append(options, {"-V", "-S", "comp", "--target-env", "vulkan1.1", source, "-o", "own.spv"});
    options.insert(options.begin(), find_glslang().require());
    must_run(options);
  }

  std::map<std::string, int> ask_radv(const std::string &family) const {
    const Exit exit = run(
        {.arguments = {installation_root() / "bin/spillway-radv", find_radv().require(), "own.spv",
                       "main", "-O3", outside.path(), "0", "0", "storage_buffer", "1"},
         .environment = {{"RADV_FORCE_FAMILY", family},
                         {"RADV_DEBUG", "shaderstats"},
                         {"MESA_SHADER_CACHE_DISABLE", "true"}}});
    std::map<std::string, int> figures;
    for (const std::string_view line : lines_of(exit.output))
      if (const auto figure = match("^([A-Za-z ]+): ([0-9]{1,9})$", line); !figure.empty())
        figures[std::string(figure[1])] = parse_integer(figure[2]).value();
    return figures;
  }
};

TEST_F(Shaders, FiguresEqualRadvsOwn) {
  const fs::path source = project_file("tests/data/shaders/crowded.comp");
  std::set<std::string> limiters;
  for (const auto &[target, family] :
       {std::pair{"gfx906", "vega20"}, {"gfx1030", "navi21"}, {"gfx1100", "gfx1100"}})
    for (Strings macros : {Strings{"-DVALUES=4", "-DARRAY=2", "-DTILE=64"},
                           {"-DVALUES=90", "-DARRAY=2", "-DTILE=64"},
                           {"-DVALUES=4", "-DARRAY=600", "-DTILE=4096"},
                           {"-DVALUES=270", "-DARRAY=2", "-DTILE=64"}}) {
      SCOPED_TRACE(target + join(macros, " "));
      compile(source, macros);
      const auto own = ask_radv(family);
      append(macros, {source, "--target", target, "--summary"});
      const json found = kernel(macros);
      const json &resources = found.at("resources");
      EXPECT_EQ(resources.at("registers"), own.at("VGPRs"));
      EXPECT_EQ(resources.at("scalar_registers"), own.at("SGPRs"));
      EXPECT_EQ(resources.at("shared_bytes"), own.at("LDS size"));
      EXPECT_EQ(resources.at("stack_bytes"), own.at("Scratch size") / 64);
      EXPECT_EQ(resources.at("spill_bytes") > 0, own.at("Spilled VGPRs") > 0);
      EXPECT_EQ(found.at("instructions"), own.at("Instructions"));
      // On RDNA, RADV counts each wave of 64 as two.
      EXPECT_EQ(found.at("occupancy").at("waves"),
                own.at("Subgroups per SIMD") / (std::string(target) == "gfx906" ? 1 : 2));
      limiters.insert(found.at("occupancy").at("limiter"));
    }
  EXPECT_THAT(limiters, testing::IsSupersetOf({"registers", "shared_memory"}));
}

TEST_F(Shaders, TheReportNamesItsCompilerAndListsTheCodeWithLiveRegisters) {
  copy(project_file("tests/data/shaders/reduce.hlsl"));
  const json all = report({"explain", "reduce.hlsl", "--asm", "--compile-time"});
  const json &found = all.at("kernels").at(0);
  EXPECT_THAT(found.at("notes").dump(), HasSubstr("figures of RADV in Mesa"));
  EXPECT_THAT(found.at("listing").dump(),
              testing::AllOf(HasSubstr("OpControlBarrier"), HasSubstr("s_endpgm")));
  EXPECT_GT(found.at("peak").at("live"), 1);
  EXPECT_LE(found.at("peak").at("live"), found.at("resources").at("registers"));
  EXPECT_EQ(all.at("builds").at(0).at("stages").size(), 2);
  EXPECT_GT(kernel({"reduce.hlsl", "--opt", "0"}).at("instructions"), found.at("instructions"));
}

TEST_F(Shaders, EachEntryPointHasItsBlockAndItsLoops) {
  const json kernels = report({"explain", write("two.hlsl", two_loops)}).at("kernels");
  ASSERT_EQ(kernels.size(), 2);
  const json &first = kernels.at(kernels.at(0).at("name") == "first" ? 0 : 1);
  EXPECT_EQ(first.at("occupancy").at("block"), json({8, 4, 2}));
  const json &loops = first.at("loops");
  ASSERT_EQ(loops.size(), 2);
  EXPECT_EQ(loops[0].at("line"), 3);
  EXPECT_EQ(loops[0].at("fate"), "fully_unrolled");
  EXPECT_EQ(loops[0].at("unrolled"), 4);
  EXPECT_EQ(loops[1].at("line"), 4);
  EXPECT_EQ(loops[1].at("fate"), "kept");
}

TEST_F(Shaders, SpirvAndAFileSavedOnWindowsGiveTheSameFigures) {
  const fs::path source = project_file("tests/data/shaders/reduce.hlsl");
  const json expected = kernel({source});
  compile(source, {"-D", "-e", "main"});
  for (const fs::path &file :
       {fs::path("own.spv"),
        write("My Shader.HLSL", "\xef\xbb\xbf" + replaced(read_file(source), "\n", "\r\n"))}) {
    const json found = kernel({file});
    EXPECT_EQ(found.at("resources"), expected.at("resources")) << file;
    EXPECT_EQ(found.at("instructions"), expected.at("instructions")) << file;
  }
}

TEST_F(Shaders, ASpecialisationConstantCanBeSet) {
  write("k.comp", "#version 450\nlayout(local_size_x_id = 3) in;\n"
                  "layout(binding = 0) buffer B { uint v[]; };\n"
                  "void main() { v[gl_LocalInvocationIndex] = 1; }\n");
  EXPECT_EQ(kernel({"k.comp", "--flags=--spec 3=96"}).at("occupancy").at("block"),
            json({96, 1, 1}));
  EXPECT_THAT(error_of({"explain", "k.comp", "--flags=--spec 4=1"}), HasSubstr("it has 3"));
}

TEST_F(Shaders, EachRefusalNamesItsCause) {
  write("two.hlsl", two_loops);
  compile(write("k.comp", "#version 450\nvoid main() {}\n"), {});
  for (const auto &[arguments, cause] : std::vector<std::pair<Strings, std::string>>{
           {{"explain", write("bad.hlsl", replaced(two_loops, "= 1;", "= oops;"))}, "oops"},
           {{"explain", write("pixel.hlsl", "float4 main() : SV_Target { return 0; }")},
            "no function is marked [numthreads"},
           {{"explain", write("cut.spv", read_file("own.spv").substr(0, 60))}, "cut.spv"},
           {{"explain", write("k.cso", "DXBC and more")}, "Direct3D bytecode"},
           {{"explain", "two.hlsl", "--target", "sm_90"}, "compiled for AMD targets"},
           {{"explain", "two.hlsl", "--target", "gfx942"}, "CDNA"},
           {{"explain", "two.hlsl", "--unroll", "two.hlsl:3=1,2"}, "takes no unroll factor"},
           {{"fit", "two.hlsl", "--target", "gfx1100", "--max-regs", "8"}, "register cap"}})
    EXPECT_THAT(error_of(arguments), HasSubstr(cause));
  EXPECT_THAT(error_of({"explain", "two.hlsl"}, {{"SPILLWAY_GLSLANG", "absent"}}),
              HasSubstr("apt install glslang-tools"));
  EXPECT_THAT(error_of({"explain", "own.spv"}, {{"SPILLWAY_RADV", "absent"}}),
              HasSubstr("apt install mesa-vulkan-drivers"));
}

} // namespace
} // namespace spillway
