// Targets that only some toolkits and libraries have, and HIP's headers on each generation.
#include "harness/harness.h"
#include "machine/operation.h"
#include "toolchain/build.h"
#include "toolchain/compile_database.h"
#include "toolchain/flags.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;

constexpr const char *cuda_kernel = "__global__ void k(float *v) { v[threadIdx.x] *= 2; }\n";

class OnTargets : public InFolder {
protected:
  static bool nvcc_has(const std::string &chip) {
    return contains(split_arguments(must_run({*find_nvcc().path, "--list-gpu-code"})), chip);
  }

  /// The live registers at each kernel's peak, by target.
  std::map<std::string, int> peaks(const Strings &arguments) const {
    std::map<std::string, int> all;
    const json explained = report(arguments);
    for (const json &kernel : explained.at("kernels"))
      all[kernel.at("target")] = kernel.at("peak").at("live");
    return all;
  }
};

TEST_F(OnTargets, AToolkitThatLacksAChipSaysWhichHasIt) {
  REQUIRE_TOOL(find_nvcc());
  write("k.cu", cuda_kernel);
  const bool is_12 = nvcc_has("sm_70");
  EXPECT_THAT(error_of({"explain", "k.cu", "--target", is_12 ? "sm_110" : "sm_101a"}),
              HasSubstr(is_12 ? "does not have sm_110. CUDA 13.0 or later does"
                              : "does not have sm_101a. CUDA 12.8 or 12.9 does, and CUDA 13 calls "
                                "that chip sm_110"));
}

TEST_F(OnTargets, PtxForVoltaIsAssembledForACurrentChipUnlessAsked) {
  REQUIRE_TOOL(find_nvcc());
  write("k.ptx", ".version 7.0\n.target sm_70\n.address_size 64\n.entry k() { ret; }\n");
  EXPECT_EQ(report({"explain", "k.ptx", "--summary"}).at("kernels").at(0).at("target"), "sm_90");
  if (!nvcc_has("sm_70"))
    EXPECT_THAT(error_of({"explain", "k.ptx", "--target", "sm_70"}),
                HasSubstr("does not have sm_70. CUDA 12 does"));
}

TEST_F(OnTargets, VoltaIsExplainedWithAToolkitThatHasIt) {
  REQUIRE_TOOL(find_nvcc());
  REQUIRE_TOOL(find_nvdisasm());
  if (!nvcc_has("sm_70")) GTEST_SKIP() << "this CUDA toolkit has dropped sm_70";
  write("k.cu", cuda_kernel);
  EXPECT_THAT(peaks({"explain", "k.cu", "--target", "sm_70"}), ElementsAre(std::pair("sm_70", 5)));
}

TEST_F(OnTargets, AStepOfVoltasMatrixProductTakesPairs) {
  const Operation op = decode_sass({.text = "HMMA.884.F32.F32.STEP2 R16, R8.ROW, R4.COL, R16"});
  EXPECT_THAT(op.defs, ElementsAre(16, 17));
  EXPECT_EQ(op.uses.size(), 6);
}

TEST_F(OnTargets, AnNvdisasmThatLacksTheChipGivesWayToAnother) {
  REQUIRE_TOOL(find_nvcc());
  REQUIRE_TOOL(find_nvdisasm());
  must_run(
      {*find_nvcc().path, "-cubin", "-arch=sm_90", write("k.cu", cuda_kernel), "-o", "k.cubin"});
  const fs::path old = write("old/nvdisasm", "#!/bin/sh\necho \"nvdisasm fatal   : Cannot decode "
                                             "architecture 'SM90'\"\nexit 1\n");
  fs::permissions(old, fs::perms::owner_all);
  const Exit alone = spillway({"explain", "k.cubin"}, {{"SPILLWAY_NVDISASM", old}});
  EXPECT_EQ(alone.status, 0);
  EXPECT_THAT(alone.output, HasSubstr("64 of 64 warps"));
  EXPECT_THAT(alone.output, HasSubstr("does not read code for sm_90"));

  fs::create_directories("toolkit/bin");
  fs::create_symlink(*find_nvdisasm().path, "toolkit/bin/nvdisasm");
  const std::string path = old.parent_path().string() + ":" + environment("PATH").value_or("");
  EXPECT_THAT(
      spillway({"explain", "k.cubin"}, {{"PATH", path}, {"CUDA_HOME", folder / "toolkit"}}).output,
      HasSubstr("at the peak"));
}

TEST_F(OnTargets, GenericOnesAreReadFromOptionsAndFromBundles) {
  REQUIRE_TOOL(find_clang());
  Flags flags;
  add_flags(flags, {"--offload-arch=gfx9-4-generic:xnack-,gfx11-generic,gfx90a"}, folder);
  EXPECT_THAT(flags.architectures,
              ElementsAre(std::pair("gfx9-4-generic:xnack-", ""), std::pair("gfx11-generic", ""),
                          std::pair("gfx90a", "")));
  must_run({*find_clang().path, "-O3", "-nogpuinc", "-nogpulib", "--offload-device-only", "-c",
            "--offload-arch=gfx9-generic:xnack-,gfx10-3-generic,gfx1250", "-o", "k.hipfb",
            write("k.hip", "__attribute__((global)) void k(int *v) { *v = 1; }")});
  EXPECT_THAT(peaks({"explain", "k.hipfb"}),
              ElementsAre(std::pair("gfx10-3-generic", 2), std::pair("gfx1250", 2),
                          std::pair("gfx9-generic:xnack-", 2)));
}

TEST_F(OnTargets, OpenClIsBuiltWithRocmsLibrariesForEachOfThem) {
  REQUIRE_TOOL(find_clang());
  REQUIRE_TOOL(find_amd_device_libraries("gfx12-generic"));
  const Unit unit =
      unit_for(write("k.cl", "kernel void k(global float *v) { v[get_global_id(0)] = sin(v[0]); }"),
               {}, Language::opencl);
  for (const std::string chip : {"gfx9-generic", "gfx9-4-generic", "gfx10-1-generic",
                                 "gfx10-3-generic", "gfx11-generic", "gfx12-generic", "gfx1251"}) {
    const Build built = build(unit, find_target(chip));
    EXPECT_EQ(built.binary.target, chip);
    if (find_amd_device_libraries(chip).path)
      EXPECT_THAT(built.notes, IsEmpty());
    else
      EXPECT_THAT(built.notes, ElementsAre(HasSubstr("their code for gfx1201 stands in")));
  }
}

TEST_F(OnTargets, AmpIsBuiltForAGenericOneAndForGfx1250) {
  REQUIRE_TOOL(find_amp_clang());
  REQUIRE_TOOL(find_amd_device_libraries("gfx11-generic"));
  write("k.amp", R"(#include <amp.h>
void twice(concurrency::array_view<float> v) {
  parallel_for_each(v.extent, [=](concurrency::index<1> i) restrict(amp) { v[i] *= 2; });
})");
  const json explained =
      report({"explain", "k.amp", "--summary", "--target", "gfx11-generic", "--target", "gfx1250"});
  std::set<std::string> targets;
  for (const json &kernel : explained.at("kernels")) targets.insert(kernel.at("target"));
  EXPECT_THAT(targets, ElementsAre("gfx11-generic", "gfx1250"));
}

TEST_F(OnTargets, APatchForAGenericOneTestsItsMacro) {
  REQUIRE_TOOL(find_clang());
  REQUIRE_TOOL(find_amd_device_libraries("gfx11-generic"));
  write("k.cl", R"(kernel void k(global float16 *v) {
  float16 a = v[get_global_id(0)], b = v[get_global_id(1)];
  barrier(CLK_GLOBAL_MEM_FENCE);
  v[0] = a * b;
})");
  const Exit exit = spillway({"fit", "k.cl", "--target", "gfx11-generic", "--max-regs", "24"});
  EXPECT_THAT(exit.output,
              HasSubstr("+#if defined(__gfx11_generic__)\n+#define SPILLWAY_ON_GFX11_GENERIC("));
}

class HipHeaders : public InFolder, public testing::WithParamInterface<const char *> {};

TEST_P(HipHeaders, AllCompileAndLink) {
  REQUIRE_TOOL(find_clang());
  REQUIRE_TOOL(find_hip());
  REQUIRE_TOOL(find_amd_device_libraries("gfx1201"));
  const Unit unit =
      unit_for(project_file("tests/data/intrinsics/libraries.hip"), {}, Language::hip);
  const Build built = build(unit, find_target(GetParam()));
  EXPECT_EQ(built.binary.kernels.size(), 8);
  std::string code;
  for (const auto &[symbol, instructions] : disassemble(built))
    for (const Instruction &instruction : instructions) code += instruction.text + "\n";
  for (const char *expected : {"v_rcp_f16", "atomic_inc", "atomic_dec"})
    EXPECT_NE(code.find(expected), code.npos) << expected;
  if (built.target.name == "gfx942")
    EXPECT_EQ(read_source_model(unit, built.target).first_error, "");
}

INSTANTIATE_TEST_SUITE_P(Targets, HipHeaders, testing::Values("gfx942", "gfx1250"));

} // namespace
} // namespace spillway
