#include "harness/harness.h"
#include "target/occupancy.h"

#if __has_include(<cuda_occupancy.h>)
#include <cuda.h>
#include <cuda_occupancy.h>
#endif

namespace spillway {
namespace {

Strings names_of(Vendor vendor) {
  Strings names;
  for (const Target &target : known_targets())
    if (target.vendor() == vendor) names.push_back(target.name);
  return names;
}

#if __has_include(<cuda_occupancy.h>)
/// The calculator takes two figures from the device; these are from NVIDIA's architecture traits.
cudaOccDeviceProp device_properties(int sm) {
  const std::map<int, std::pair<int, size_t>> threads_and_kib{
      {70, {2048, 96}},   {72, {2048, 96}},   {75, {1024, 64}},   {80, {2048, 164}},
      {86, {1536, 100}},  {87, {1536, 164}},  {88, {1536, 100}},  {89, {1536, 100}},
      {90, {2048, 228}},  {100, {2048, 228}}, {101, {1536, 228}}, {103, {2048, 228}},
      {110, {1536, 228}}, {120, {1536, 100}}, {121, {1536, 100}}};
  cudaOccDeviceProp device;
  device.computeMajor = sm / 10;
  device.computeMinor = sm % 10;
  device.maxThreadsPerBlock = 1024;
  device.maxThreadsPerMultiprocessor = threads_and_kib.at(sm).first;
  device.regsPerBlock = device.regsPerMultiprocessor = 65536;
  device.warpSize = 32;
  device.numSms = 1;
  device.sharedMemPerBlock = 48 << 10;
  device.sharedMemPerMultiprocessor = threads_and_kib.at(sm).second << 10;
  device.reservedSharedMemPerBlock = sm >= 80 ? 1024 : 0;
  device.sharedMemPerBlockOptin =
      device.sharedMemPerMultiprocessor - device.reservedSharedMemPerBlock;
  return device;
}

int warps_by_nvidia(const cudaOccDeviceProp &device, const Usage &usage) {
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = 1024;
  kernel.numRegs = usage.registers;
  kernel.numBlockBarriers = usage.barriers;
  kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  kernel.maxDynamicSharedSizeBytes = usage.shared_bytes;
  const cudaOccDeviceState state;
  cudaOccResult result{};
  if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state,
                                              usage.block_threads,
                                              usage.shared_bytes) != CUDA_OCC_SUCCESS)
    return -1;
  return result.activeBlocksPerMultiprocessor * ((usage.block_threads + 31) / 32);
}

TEST(Occupancy, EqualsNvidiasCalculator) {
  for (const std::string &name : names_of(Vendor::nvidia)) {
    const Target target = find_target(name);
    const cudaOccDeviceProp device = device_properties(std::stoi(name.substr(3)));
    if (CUDA_VERSION < 13000 && (name == "sm_103" || name == "sm_110" || name == "sm_121"))
      continue; // not every CUDA 12 knows these
    for (int registers = 1; registers <= 255; ++registers)
      for (int threads :
           {1, 32, 33, 64, 96, 128, 160, 192, 256, 320, 384, 512, 640, 768, 992, 1024})
        for (int shared : {0, 1, 1000, 3073, 4096, 6273, 12345, 16384, 33000, 49152, 65536, 101376,
                           101377, 200000, 232448})
          for (int barriers : {0, 1, 3, 16}) {
            if (name == "sm_103" && barriers > 1 && CUDA_VERSION < 13030) continue; // see below
            const Usage usage{registers, 0, shared, barriers, threads};
            ASSERT_EQ(occupancy(target, usage).waves, warps_by_nvidia(device, usage))
                << name << ": " << registers << " registers, " << threads << " threads, " << shared
                << " B, " << barriers << " barriers";
          }
  }
}
#else
TEST(Occupancy, EqualsNvidiasCalculator) { GTEST_SKIP() << "the CUDA toolkit is not installed"; }
#endif

// The calculator gave sm_103 the 64 of sm_100 until CUDA 13.3.
TEST(Occupancy, Sm103HasHalfTheBarriersOfSm100) {
  const Usage usage{.registers = 16, .barriers = 16, .block_threads = 128};
  EXPECT_EQ(occupancy(find_target("sm_100"), usage).waves, 16);
  EXPECT_EQ(occupancy(find_target("sm_103"), usage).waves, 8);
}

/// A kernel that takes what `usage` says, by naming its last registers.
std::string amd_kernel(size_t number, const Usage &usage, const Architecture &chip) {
  const int vector = chip.unified_agprs ? std::min(usage.registers, 256) : usage.registers;
  const std::string accumulator =
      usage.registers > vector ? fmt::format(",~{{a{}}}", usage.registers - vector - 1) : "";
  return fmt::format(
      "@lds{0} = internal addrspace(3) global [{1} x i8] poison\n"
      "define amdgpu_kernel void @k{0}() \"amdgpu-flat-work-group-size\"=\"{2},{2}\" {{\n"
      "  call void asm sideeffect \"\", \"~{{v{3}}},~{{s{4}}}{5}\"()\n{6}  ret void\n}}\n",
      number, std::max(usage.shared_bytes, 1), usage.block_threads, vector - 1,
      usage.scalar_registers - 1, accumulator,
      usage.shared_bytes > 0
          ? fmt::format("  store volatile i8 0, ptr addrspace(3) @lds{}\n", number)
          : "");
}

std::vector<Usage> amd_sweep(const Target &target) {
  std::vector<Usage> sweep;
  for (int registers = 4; registers <= target.architecture.max_registers; registers += 4)
    for (int more : {0, 1})
      if (registers + more <= target.architecture.max_registers)
        sweep.push_back({registers + more, 8, 0, 0, 64});
  for (int scalar = 70; scalar <= 100; ++scalar) sweep.push_back({8, scalar, 0, 0, 256});
  for (int threads : {32, 64, 128, 192, 256, 320, 512, 768, 1024})
    for (int shared :
         {0, 1000, 2049, 3277, 4096, 6500, 9362, 13100, 16385, 21845, 32768, 43600, 65536})
      sweep.push_back({8 + (shared % 50), 8, shared, 0, threads});
  if (!target.architecture.has_wgps) // the two CUs of a WGP have more than one block can take
    for (int shared = 81920; shared <= target.architecture.shared_bytes; shared *= 2)
      for (int less : {0, 1, 30000}) sweep.push_back({8, 8, shared - less, 0, 256});
  return sweep;
}

class AmdOccupancy : public InFolder, public testing::WithParamInterface<std::string> {
protected:
  void sweep(const std::string &feature, int wave_size, bool cu_mode) {
    const Target target = find_target(GetParam());
    std::vector<Usage> usages = amd_sweep(target);
    std::string module;
    for (size_t i = 0; i < usages.size(); ++i)
      module += amd_kernel(i, usages[i], target.architecture);
    const std::string assembly =
        must_run({"llc-22", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=" + target.name,
                  "-mattr=" + feature, "-o", "-", write("sweep.ll", module)});
    size_t compared = 0;
    Usage usage;
    for (std::string_view line : lines_of(assembly)) {
      const auto figure = line.starts_with("; ") ? match("^; ([A-Za-z]+): ([0-9]+)", line)
                                                 : std::vector<std::string_view>();
      if (figure.empty()) continue;
      const int value = *parse_integer(figure[2]);
      if (figure[1] == "TotalNumSgprs") usage.scalar_registers = value;
      if (figure[1] == "NumVgprs" || figure[1] == "TotalNumVgprs") usage.registers = value;
      if (figure[1] == "LDSByteSize") usage.shared_bytes = value;
      if (figure[1] != "Occupancy") continue;
      usage.block_threads = usages.at(compared++).block_threads;
      usage.wave_size = wave_size;
      usage.cu_mode = cu_mode;
      ASSERT_EQ(occupancy(target, usage).waves, value)
          << feature << " " << usage.registers << " VGPRs, " << usage.scalar_registers << " SGPRs, "
          << usage.shared_bytes << " B, " << usage.block_threads << " threads";
    }
    EXPECT_EQ(compared, usages.size());
  }
};

TEST_P(AmdOccupancy, EqualsLlvms) {
  sweep("", 0, false);
  if (!find_target(GetParam()).architecture.has_wgps) return;
  sweep("+wavefrontsize64", 64, false);
  sweep("+cumode", 0, true);
}

INSTANTIATE_TEST_SUITE_P(Targets, AmdOccupancy, testing::ValuesIn(names_of(Vendor::amd)),
                         [](const auto &test) { return replaced(test.param, "-", "_"); });

TEST(Occupancy, NamesTheLimiterAndTheNextStep) {
  const Occupancy found =
      occupancy(find_target("gfx1100"), {.registers = 202, .block_threads = 256});
  EXPECT_EQ(found.waves, 7);
  EXPECT_EQ(found.limiter, Limiter::registers);
  EXPECT_EQ(found.next->registers, 192);
  EXPECT_EQ(found.next->waves, 8);
}

TEST(Occupancy, TheNextStepLowersEveryResourceThatTies) {
  // Both allow four blocks. A fifth needs 48 registers, and 228 KiB / 5 less the reserved 1 KiB.
  const Occupancy found = occupancy(find_target("sm_90"),
                                    {.registers = 64, .shared_bytes = 49152, .block_threads = 256});
  EXPECT_EQ(found.waves, 32);
  EXPECT_EQ(found.next->registers, 48);
  EXPECT_EQ(found.next->shared_bytes, 45568);
  EXPECT_EQ(found.next->waves, 40);
}

TEST(Occupancy, SmallBlocksAreTheirOwnLimit) {
  const Occupancy found = occupancy(find_target("sm_90"), {.registers = 16, .block_threads = 32});
  EXPECT_EQ(found.limiter, Limiter::block_size);
  EXPECT_EQ(found.next->block_threads, 64);
  EXPECT_EQ(found.next->waves, 64);
}

TEST(Occupancy, RegisterStepsAreTheMostThatEachOccupancyAllows) {
  std::vector<int> registers;
  for (const RegisterStep &step : register_steps(find_target("sm_90"), {.block_threads = 256}))
    registers.push_back(step.registers);
  EXPECT_THAT(registers, ElementsAre(32, 40, 48, 64, 80, 128, 255));
}

TEST(Targets, IncludeAllThatNvccKnows) {
  REQUIRE_TOOL(find_nvcc());
  const Strings listed =
      split_arguments(run({.arguments = {*find_nvcc().path, "--list-gpu-code"}}).output);
  ASSERT_THAT(listed, Not(IsEmpty()));
  for (const std::string &name : listed)
    if (std::stoi(name.substr(3)) >= 70) EXPECT_EQ(find_target(name).name, name);
}

TEST(Targets, IncludeAllThatLlvmKnowsFromGfx9On) {
  const Exit help = run({.arguments = {"llc-22", "-mtriple=amdgcn", "-mcpu=help"}});
  Strings theirs;
  for (const std::string_view line : lines_of(help.output))
    if (const auto chip = match("^ *(gfx[19][^ ]*) +- Select the", line); !chip.empty())
      theirs.emplace_back(chip[1]);
  EXPECT_THAT(names_of(Vendor::amd), testing::UnorderedElementsAreArray(theirs));
}

TEST(Targets, AGenericOneTakesFeaturesAndHasAMacro) {
  const Target target = find_target("GFX9-4-generic:sramecc+:xnack-");
  EXPECT_EQ(target.name, "gfx9-4-generic:sramecc+:xnack-");
  EXPECT_EQ(chip_of(target.name), "gfx9-4-generic");
  EXPECT_EQ(macro_of(target), "__gfx9_4_generic__");
  EXPECT_TRUE(target.architecture.unified_agprs);
}

TEST(Occupancy, Gfx1250HasNoWgpToHalve) {
  const Usage usage{
      .registers = 8, .shared_bytes = 160 << 10, .block_threads = 256, .cu_mode = true};
  EXPECT_EQ(occupancy(find_target("gfx1250"), usage).waves, 4);
}

} // namespace
} // namespace spillway
