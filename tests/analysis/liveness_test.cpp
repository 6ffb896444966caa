// Live registers against the vendors' own counts, and against code small enough to count by eye.
#include "analysis/liveness.h"
#include "harness/harness.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;

/// The vector registers that are taken at each instruction.
std::vector<int> pressure_of(Vendor vendor, const Strings &lines) {
  Disassembly listing;
  const uint64_t size = vendor == Vendor::nvidia ? 16 : 4;
  for (const std::string &line : lines) listing["k"].push_back({size * listing["k"].size(), line});
  Code code = read_code(listing, "k", vendor, 32);
  std::vector<int> counts;
  for (const Pressure &pressure : find_liveness(code).pressure)
    counts.push_back(pressure.registers);
  return counts;
}

TEST(Liveness, APredicatedWriteKeepsTheOldValueUnlessItsTwinFollows) {
  EXPECT_THAT(pressure_of(Vendor::nvidia, {"MOV R2, 0x1", "MOV R3, 0x2", "@P0 MOV R2, 0x3",
                                           "STS [R3], R2", "EXIT"}),
              ElementsAre(1, 2, 2, 2, 0));
  EXPECT_THAT(pressure_of(Vendor::nvidia, {"MOV R2, 0x1", "MOV R3, 0x2", "@P0 MOV R2, 0x3",
                                           "@!P0 MOV R2, 0x4", "STS [R3], R2", "EXIT"}),
              ElementsAre(1, 1, 2, 2, 2, 0));
}

TEST(Liveness, AValueLivesAroundALoopAndATupleTakesAllItsRegisters) {
  EXPECT_THAT(pressure_of(Vendor::nvidia, {"MOV R2, 0x1", "LDS.128 R4, [R2]", "STS.64 [RZ], R6",
                                           "@P0 BRA 0x10", "EXIT"}),
              ElementsAre(1, 5, 3, 1, 0));
}

TEST(Liveness, AWriteOfHalfAVgprKeepsTheOtherHalf) {
  const auto with = [](const char *load) {
    return pressure_of(Vendor::amd, {"v_mov_b32_e32 v1, 1", "v_mov_b32_e32 v0, 2", load,
                                     "ds_store_b32 v0, v1", "s_endpgm"});
  };
  EXPECT_THAT(with("ds_load_u16_d16_hi v1, v0"), ElementsAre(1, 2, 2, 2, 0));
  EXPECT_THAT(with("ds_load_b32 v1, v0"), ElementsAre(1, 1, 2, 2, 0));
}

class AgainstNvdisasm : public InFolder, public testing::WithParamInterface<const char *> {
protected:
  /// By section and offset.
  static std::map<std::pair<std::string, int>, int> counts_in(const fs::path &cubin) {
    const std::string listing =
        must_run({*find_nvdisasm().path, "-c", "-plr", "-lrm=count", cubin});
    std::map<std::pair<std::string, int>, int> counts;
    std::string symbol;
    for (std::string_view line : lines_of(listing))
      if (const auto section = match(R"(\.section.\.text\.([^,]+))", line); !section.empty())
        symbol = section[1];
      else if (const auto row = match(R"(/\*([0-9a-f]+)\*/.*// \| *([0-9]+))", line); !row.empty())
        counts[{symbol, std::stoi(std::string(row[1]), nullptr, 16)}] = *parse_integer(row[2]);
    return counts;
  }
};

TEST_P(AgainstNvdisasm, EveryInstructionHasItsCount) {
  REQUIRE_TOOL(find_nvcc());
  REQUIRE_TOOL(find_nvdisasm());
  if (must_run({*find_nvcc().path, "--list-gpu-code"}).find(chip_of(GetParam())) ==
      std::string::npos)
    GTEST_SKIP() << "this CUDA toolkit does not have " << GetParam();
  must_run({*find_nvcc().path, "-cubin", "-arch", GetParam(),
            project_file("tests/data/programs/operand_shapes.cu"), "-o", "k.cubin"});
  const auto theirs = counts_in("k.cubin");
  size_t compared = 0;
  const json explained = report({"explain", "k.cubin", "--asm"});
  for (const json &kernel : explained.at("kernels"))
    for (const json &instruction : kernel.at("listing").at(0).at("machine"))
      if (const auto count = theirs.find({kernel.at("symbol"), instruction.at("offset")});
          count != theirs.end() && instruction.at("live") > 0) {
        ASSERT_EQ(instruction.at("live"), count->second) << kernel.at("name") << " " << instruction;
        ++compared;
      }
  EXPECT_GT(compared, 250);
}

INSTANTIATE_TEST_SUITE_P(Targets, AgainstNvdisasm,
                         testing::Values("sm_70", "sm_75", "sm_86", "sm_90a", "sm_100", "sm_120"));

class AgainstLlvm : public InFolder, public testing::WithParamInterface<const char *> {};

// LLVM counts before it allocates registers and schedules for the last time.
TEST_P(AgainstLlvm, ThePeakIsWithinATenth) {
  const std::string chip = GetParam();
  REQUIRE_TOOL(find_amd_device_libraries(chip));
  for (const char *name : {"filter_bank.cl", "wide_dot.cl", "smooth.cl"}) {
    must_run({"clang-22", "-O3", "--target=amdgcn-amd-amdhsa", "-mcpu=" + chip, "-S", "-emit-llvm",
              "--rocm-device-lib-path=" + find_amd_device_libraries(chip).path->string(),
              case_file(name), "-o", "k.ll"});
    must_run({"llc-22", "-O3", "-stop-before=greedy", "k.ll", "-o", "k.mir"});
    const std::string printed = must_run({"llc-22", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=" + chip,
                                          "-run-pass=amdgpu-print-rp", "k.mir", "-o", "k.out"});
    int theirs = 0;
    for (std::string_view line :
         lines_of(std::string_view(printed).substr(0, printed.find("name: __clang_ocl"))))
      if (const auto row = match("^ +[0-9]+ +([0-9]+)", line); !row.empty())
        theirs = std::max<int>(theirs, *parse_integer(row[1]));
    const int ours = report({"explain", case_file(name), "--target", chip})
                         .at("kernels")
                         .at(0)
                         .at("peak")
                         .at("live");
    EXPECT_NEAR(ours, theirs, 2 + 0.1 * theirs) << name;
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, AgainstLlvm,
                         testing::Values("gfx906", "gfx942", "gfx1030", "gfx1100", "gfx1201"));

} // namespace
} // namespace spillway
