// Every kind of file that holds GPU code, as the vendors' own tools write it.
#include "harness/harness.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;
using testing::UnorderedElementsAre;

class Inputs : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_nvcc());
    REQUIRE_TOOL(find_nvdisasm());
    copy(case_file("transpose.cu"));
  }

  static void nvcc(Strings arguments) {
    arguments.insert(arguments.begin(), *find_nvcc().path);
    must_run(arguments);
  }

  static void hip(Strings arguments) {
    arguments.insert(arguments.begin(), {"clang-22", "-x", "hip", "-O3", "-nogpuinc", "-nogpulib",
                                         "--offload-arch=gfx942", "--offload-arch=gfx1100"});
    must_run(arguments);
  }

  /// "NAME TARGET SHARED_BYTES" for each kernel.
  Strings kernels(Strings arguments) const {
    arguments.insert(arguments.begin(), "explain");
    Strings found;
    const json explained = report(arguments);
    for (const json &kernel : explained.at("kernels"))
      found.push_back(fmt::format("{} {} {}", kernel.at("name").get<std::string>(),
                                  kernel.at("target").get<std::string>(),
                                  kernel.at("resources").at("shared_bytes").get<int>()));
    return found;
  }

  const std::string sm_80 = "-gencode=arch=compute_80,code=[sm_80,compute_80]";
  const std::string sm_90a = "-gencode=arch=compute_90a,code=sm_90a";
};

TEST_F(Inputs, FatBinariesInEveryCompression) {
  for (const std::string mode : {"none", "speed", "size"}) {
    nvcc({"-fatbin", sm_80, sm_90a, "--compress-mode=" + mode, "transpose.cu", "-o", "k.fatbin"});
    EXPECT_THAT(kernels({"k.fatbin"}),
                UnorderedElementsAre("transpose sm_80 4096", "transpose sm_90a 4096"))
        << mode;
    EXPECT_THAT(kernels({"k.fatbin", "--target", "sm_120"}), ElementsAre("transpose sm_120 4096"))
        << "from its PTX";
  }
  EXPECT_THAT(error_of({"explain", "k.fatbin", "--target", "sm_75"}),
              HasSubstr("was built for sm_80, sm_90a"));
  const std::string whole = read_file("k.fatbin");
  EXPECT_THAT(error_of({"explain", write("cut.fatbin", whole.substr(0, whole.size() / 2))}),
              HasSubstr("damaged"));
}

TEST_F(Inputs, ObjectsArchivesLibrariesAndPrograms) {
  write("main.cu",
        "__global__ void other(int *v) { *v = 1; }\nint main() { other<<<1, 1>>>(nullptr); }\n");
  nvcc({"-c", "-arch=sm_86", "-Xcompiler", "-fPIC", "transpose.cu", "main.cu"});
  must_run({"ar", "rc", "libk.a", "transpose.o", "main.o"});
  nvcc({"-shared", "-arch=sm_86", "transpose.o", "main.o", "-o", "libk.so"});
  nvcc({"-arch=sm_86", "transpose.o", "main.o", "-o", "program"});
  EXPECT_THAT(kernels({"main.o"}), ElementsAre("other sm_86 0"));
  for (const char *file : {"libk.a", "libk.so", "program"})
    EXPECT_THAT(kernels({file}), UnorderedElementsAre("transpose sm_86 4096", "other sm_86 0"))
        << file;
  EXPECT_THAT(error_of({"explain", *find_on_path("ar")}), HasSubstr("holds no GPU code"));
}

TEST_F(Inputs, WhatAProgramKeepsAmongItsDataToLoadThroughTheDriver) {
  nvcc({"-fatbin", sm_90a, "--compress-mode=none", "transpose.cu", "-o", "k.fatbin"});
  nvcc({"-cubin", "-arch=sm_86", "transpose.cu", "-o", "k.cubin"});
  write("data.s", R"(.section .rodata
.incbin "k.fatbin", 0, 12
.incbin "k.cubin", 0, 20
.fill 5, 8, -1
.balign 8
.incbin "k.fatbin"
.data
.byte 1
.incbin "k.cubin"
)");
  must_run({"clang-22", "-c", "data.s"});
  EXPECT_THAT(kernels({"data.o"}),
              UnorderedElementsAre("transpose sm_90a 4096", "transpose sm_86 4096"));
}

TEST_F(Inputs, PtxAsSavedOnWindows) {
  nvcc({"-ptx", "-arch=sm_86", "-lineinfo", "transpose.cu", "-o", "k.ptx"});
  write("K 2.PTX", "\xEF\xBB\xBF" + replaced(read_file("k.ptx"), "\n", "\r\n"));
  for (const char *file : {"k.ptx", "K 2.PTX"}) {
    const json kernel = report({"explain", file, "--block", "32,32"}).at("kernels").at(0);
    EXPECT_EQ(kernel.at("target"), "sm_86");
    EXPECT_EQ(kernel.at("findings").at(0).at("check"), "bank-conflict");
    EXPECT_EQ(kernel.at("findings").at(0).at("line"), 7);
  }
}

TEST_F(Inputs, OffloadBundlesPlainCompressedAndInAnObject) {
  write("k.hip", R"(
    struct dim3 { unsigned x, y, z; };
    extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
    __attribute__((global)) void k(int *v) { __attribute__((shared)) volatile int s[8]; s[*v] = 1; })");
  for (const Strings &options : {Strings{"--offload-device-only"},
                                 {"--offload-device-only", "--offload-compress"},
                                 {},
                                 {"--offload-compress"}}) {
    Strings arguments{"-c", "k.hip", "-o", "k.bin"};
    append(arguments, options);
    hip(arguments);
    EXPECT_THAT(kernels({"k.bin"}), UnorderedElementsAre("k gfx942 32", "k gfx1100 32"))
        << join(options, " ");
    EXPECT_THAT(kernels({"k.bin", "--target", "gfx942"}), ElementsAre("k gfx942 32"));
  }
}

TEST_F(Inputs, ATritonCacheGivesEachKernelsLaunchAndSurvivesADamagedFile) {
  fs::create_directories("cache/A1");
  nvcc({"-cubin", "-arch=sm_90", case_file("filter_bank.cu"), "-o", "cache/A1/bank.cubin"});
  nvcc({"-ptx", "-arch=sm_90", case_file("filter_bank.cu"), "-o", "cache/A1/bank.ptx"});
  write("cache/A1/bank.json", R"({"num_warps": 4, "shared": 65536})");
  write("cache/B2/cut.cubin", read_file("cache/A1/bank.cubin").substr(0, 300));
  const json explained = report({"explain", "cache"});
  ASSERT_EQ(explained.at("kernels").size(), 1);
  const json &occupancy = explained.at("kernels").at(0).at("occupancy");
  EXPECT_EQ(occupancy.at("block"), json({128, 1, 1}));
  EXPECT_EQ(occupancy.at("limiter"), "shared_memory");
  EXPECT_THAT(explained.at("skipped").dump(), HasSubstr("cut.cubin"));
}

TEST_F(Inputs, TritonsVariantsAreNamedByWhatTellsThemApart) {
  nvcc({"-cubin", "-arch=sm_90", write("add.cu", "extern \"C\" __global__ void add() {}")});
  const auto variant = [&](const std::string &hash, int warps, int block, const char *pointer) {
    write("cache/" + hash + "/add.cubin", read_file("add.cubin"));
    write("cache/" + hash + "/add.json",
          json{{"num_warps", warps}, {"num_stages", 3}, {"num_ctas", 1}, {"shared", block}}.dump());
    write("cache/" + hash + "/add.ttir",
          fmt::format("  tt.func public @add(%x: !tt.ptr<{1} loc(\"x\"), %n: i32) {{\n"
                      "    %v = tt.load %p, %m : tensor<{0}x!tt.ptr<f32>>\n",
                      block, pointer));
  };
  variant("AAAAAAAA", 4, 128, "f32>");
  variant("BBBBBBBB", 8, 256, "f32>");
  variant("CCCCCCCC", 8, 256, "f16> {tt.divisibility = 16 : i32}");
  variant("DDDDDDDD", 4, 128, "f32>");
  const std::string text = spillway({"explain", "cache", "--summary", "--kernel", "add"}).output;
  for (const char *name : {"add<num_warps=4, num_stages=3, tile=128, x=*f32, hash=AAAAAA>",
                           "add<num_warps=8, num_stages=3, tile=256, x=*f32>",
                           "add<num_warps=8, num_stages=3, tile=256, x=*f16:16>",
                           "add<num_warps=4, num_stages=3, tile=128, x=*f32, hash=DDDDDD>"})
    EXPECT_THAT(text, HasSubstr(name));
  EXPECT_EQ(report({"explain", "cache/BBBBBBBB", "--summary"}).at("kernels").at(0).at("name"),
            "add<num_warps=8, num_stages=3, tile=256>");
}

TEST_F(Inputs, ABinaryNamesTheFlagThatItLacksAndWithItFindsItsSource) {
  copy(case_file("filter_bank.cu"));
  nvcc({"-cubin", "-arch=sm_90", "filter_bank.cu", "-o", "bare.cubin"});
  nvcc({"-cubin", "-arch=sm_90", "-lineinfo", "filter_bank.cu", "-o", "lines.cubin"});
  const json bare = report({"explain", "bare.cubin"}).at("kernels").at(0);
  const json lines = report({"explain", "lines.cubin"}).at("kernels").at(0);
  EXPECT_THAT(bare.at("notes").dump(), HasSubstr("-lineinfo"));
  EXPECT_EQ(bare.at("peak").at("live"), lines.at("peak").at("live"));
  EXPECT_EQ(lines.at("peak").at("holders").at(0).at("name"), "coef");
  write("filter_bank.cu", replaced(read_file("filter_bank.cu"), "coef", "changed"));
  EXPECT_THAT(report({"explain", "lines.cubin"}).dump(), Not(HasSubstr("\"changed\"")));
}

TEST_F(Inputs, AWholeProjectIsRankedWorstFirst) {
  json database = json::array();
  for (const auto &[name, flag] : {std::pair{"transpose.cu", "-O3"},
                                   {"filter_bank.cu", "-maxrregcount=64"},
                                   {"indexing.cu", "-O3"}}) {
    copy(case_file(name));
    database.push_back({{"directory", folder},
                        {"file", name},
                        {"arguments", {*find_nvcc().path, "-arch=sm_89", flag, "-c", name}}});
  }
  database.push_back({{"directory", folder}, {"file", "host.cpp"}, {"command", "c++ -c host.cpp"}});
  write("build/compile_commands.json", database.dump());
  EXPECT_EQ(kernels({"-p", "build"}).size(), 4);
  const std::string text = spillway({"explain", "build/compile_commands.json"}).output;
  EXPECT_THAT(text, testing::StartsWith("4 kernels, the worst first"));
  EXPECT_THAT(std::string(lines_of(text).at(2)), testing::ContainsRegex("filter_bank +sm_89 +64"));
}

TEST_F(Inputs, TheSummaryNeedsNoDisassembler) {
  nvcc({"-cubin", "-arch=sm_90", "transpose.cu", "-o", "k.cubin"});
  const Exit exit =
      spillway({"explain", "k.cubin", "--summary"}, {{"SPILLWAY_NVDISASM", "/absent"}});
  EXPECT_TRUE(exit.ok());
  EXPECT_THAT(exit.output, testing::AllOf(HasSubstr("transpose"), Not(HasSubstr("nvdisasm"))));
}

} // namespace
} // namespace spillway
