// Spillway reads binaries; these tests ask the compilers themselves.
#include "harness/harness.h"
#include "toolchain/build.h"
#include "toolchain/compile_database.h"

#include <set>

namespace spillway {
namespace {

using Figures = std::map<std::string, std::map<std::string, int>>;

std::vector<fs::path> cases(std::string_view extension) {
  std::vector<fs::path> files;
  for (const fs::path &file : fs::directory_iterator(case_file("")))
    if (file.extension() == extension) files.push_back(file);
  return files;
}

Build build_of(const fs::path &source, const std::string &target, const Strings &flags = {}) {
  return build(unit_for(source, {.arguments = flags}, Language::cuda), find_target(target));
}

int number(const char *expression, std::string_view line) {
  const auto found = match(expression, line);
  return found.empty() ? 0 : *parse_integer(found[1]);
}

class ResourceFigures : public InFolder, public testing::WithParamInterface<std::string> {
protected:
  static Figures ask_ptxas(const fs::path &source, const std::string &target,
                           const Strings &flags) {
    Strings command{*find_nvcc().path, "-cubin", "-arch=" + target, "-Xptxas", "-v", "-w", "-o",
                    "own.cubin",       source};
    append(command, flags);
    Figures figures;
    std::string kernel;
    std::string function;
    for (const std::string log = must_run(command); std::string_view line : lines_of(log)) {
      if (const auto name = match("Compiling entry function '([^']+)'", line); !name.empty())
        kernel = name[1];
      if (const auto name = match("Function properties for (.+)", line); !name.empty())
        function = name[1];
      if (line.find("stack frame") != line.npos && function == kernel)
        figures[kernel] = {{"stack", number("([0-9]+) bytes stack frame", line)},
                           {"stores", number("([0-9]+) bytes spill stores", line)}};
      if (line.find("Used ") == line.npos) continue;
      figures[kernel]["registers"] = number("([0-9]+) registers", line);
      figures[kernel]["barriers"] = number("([0-9]+) barriers", line);
      figures[kernel]["shared"] = number("([0-9]+) bytes smem", line);
      figures[kernel]["stack"] =
          std::max(figures[kernel]["stack"], number("([0-9]+) bytes cumulative", line));
    }
    return figures;
  }

  static void expect_as_ptxas(const fs::path &source, const std::string &target,
                              const Strings &flags = {}) {
    Figures figures = ask_ptxas(source, target, flags);
    const Binary binary = build_of(source, target, flags).binary;
    const Binary own = read_binary(read_file("own.cubin"));
    ASSERT_EQ(binary.kernels.size(), figures.size()) << source;
    for (const Kernel &kernel : binary.kernels) {
      SCOPED_TRACE(kernel.symbol);
      auto &expected = figures.at(kernel.symbol);
      EXPECT_EQ(kernel.resources.registers, expected["registers"]);
      EXPECT_EQ(kernel.resources.shared_bytes, expected["shared"]);
      EXPECT_EQ(kernel.resources.stack_bytes, expected["stack"]);
      EXPECT_EQ(kernel.barriers, expected["barriers"]);
      EXPECT_EQ(kernel.resources.spill_bytes > 0, expected["stores"] > 0);
      EXPECT_LE(kernel.resources.spill_bytes, expected["stores"]);
      EXPECT_TRUE(kernel.same_code(*own.find(kernel.symbol)))
          << "Spillway's options changed the code";
    }
  }

  static Figures ask_clang(const fs::path &source, const std::string &target,
                           const Strings &flags) {
    Strings command{*find_clang().path,
                    "-O3",
                    "-w",
                    "-Rpass-analysis=kernel-resource-usage",
                    "-o",
                    "own.co",
                    source,
                    "--rocm-device-lib-path=" + find_amd_device_libraries().path->string()};
    append(command, {"--target=amdgcn-amd-amdhsa", "-mcpu=" + target});
    append(command, flags);
    Figures figures;
    std::string kernel;
    for (const std::string log = must_run(command); std::string_view line : lines_of(log)) {
      if (const auto name = match("Function Name: ([^ ]+)", line); !name.empty()) kernel = name[1];
      const auto figure = match("remark: +([A-Za-z ]*[A-Za-z])( \\[.*\\])?: ([0-9]+)", line);
      if (!figure.empty() && !kernel.starts_with("__clang"))
        figures[kernel][std::string(figure[1])] = *parse_integer(figure[3]);
    }
    return figures;
  }

  static void expect_as_clang(const fs::path &source, const std::string &target,
                              const Strings &flags = {}) {
    Figures figures = ask_clang(source, target, flags);
    const Binary binary = build_of(source, target, flags).binary;
    const Binary own = read_binary(read_file("own.co"));
    ASSERT_EQ(binary.kernels.size(), figures.size()) << source;
    for (const Kernel &kernel : binary.kernels) {
      SCOPED_TRACE(kernel.symbol);
      auto &expected = figures.at(kernel.symbol);
      const int vector = expected["VGPRs"];
      const int accumulators = expected["AGPRs"];
      // gfx908 has two register files, of which the fuller one counts; later chips have one.
      EXPECT_EQ(kernel.resources.registers, target == "gfx908" || accumulators == 0
                                                ? std::max(vector, accumulators)
                                                : ((vector + 3) / 4 * 4) + accumulators);
      EXPECT_EQ(kernel.resources.scalar_registers, expected["TotalSGPRs"]);
      EXPECT_EQ(kernel.resources.shared_bytes, expected["LDS Size"]);
      EXPECT_EQ(kernel.resources.stack_bytes, expected["ScratchSize"]);
      EXPECT_LE(kernel.resources.spill_bytes, 4 * expected["VGPRs Spill"]);
      EXPECT_EQ(occupancy(find_target(target), kernel.usage(256)).waves, expected["Occupancy"]);
      EXPECT_EQ(kernel.code_hash, own.find(kernel.symbol)->code_hash)
          << "Spillway's options changed the code";
    }
  }

  fs::path capped_filter_bank(const std::string &attribute) {
    return write("capped.cl", replaced(read_file(case_file("filter_bank.cl")), "__kernel",
                                       "__kernel __attribute__((" + attribute + "))"));
  }
};

TEST_P(ResourceFigures, EqualTheCompilersOnEveryCase) {
  const std::string &target = GetParam();
  if (target.starts_with("sm_")) {
    REQUIRE_TOOL(find_nvcc());
    for (const fs::path &source : cases(".cu")) expect_as_ptxas(source, target);
    expect_as_ptxas(case_file("filter_bank.cu"), target, {"-maxrregcount=64"});
  } else {
    REQUIRE_TOOL(find_amd_device_libraries(target));
    for (const fs::path &source : cases(".cl")) expect_as_clang(source, target);
    expect_as_clang(capped_filter_bank("amdgpu_waves_per_eu(4)"), target);
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, ResourceFigures,
                         testing::Values("sm_75", "sm_90", "sm_100", "sm_121", "gfx900", "gfx908",
                                         "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030",
                                         "gfx1100", "gfx1201"),
                         [](const auto &test) { return test.param; });

TEST_F(ResourceFigures, EqualPtxasWithCallsDynamicSharedMemoryAndOtherOptions) {
  REQUIRE_TOOL(find_nvcc());
  const fs::path source = write("kinds.cu", R"(
    __noinline__ __device__ float pick(float *v, int i) { float a[32]; for (int j = 0; j < 32; j++) a[j] = v[j]; return a[i & 31]; }
    __global__ void calls(float *v, int i) { v[0] = pick(v, i); }
    __global__ void dynamic(float *v) { extern __shared__ float s[]; s[threadIdx.x] = v[0]; __syncthreads(); v[1] = s[3]; }
    __global__ void tiny(char *v) { __shared__ char s[3]; s[threadIdx.x] = v[0]; asm("bar.sync 5, 64;" ::: "memory"); v[1] = s[2]; }
    extern "C" __global__ void empty() {})");
  expect_as_ptxas(source, "sm_80");
  expect_as_ptxas(source, "sm_90a");
  expect_as_ptxas(source, "sm_120", {"--use_fast_math"});
  expect_as_ptxas(case_file("transpose.cu"), "sm_90", {"-rdc=true"});
  expect_as_ptxas(case_file("transpose.cu"), "sm_90", {"-G"});
}

TEST_F(ResourceFigures, NvidiaSpillBytesAreTheSlotsThatNvdisasmShowsStoresTo) {
  REQUIRE_TOOL(find_nvcc());
  REQUIRE_TOOL(find_nvdisasm());
  for (const char *target : {"sm_75", "sm_90", "sm_120"}) {
    // This kernel has no array on its stack, so every store to the stack is a spill.
    const Build built = build_of(case_file("filter_bank.cu"), target, {"-maxrregcount=48"});
    const Kernel &kernel = built.binary.kernels.at(0);
    const std::vector<Instruction> code = disassemble(built).at(kernel.symbol);
    std::set<int> slots;
    for (const Instruction &instruction : code)
      if (const auto store =
              match(R"(STL(\.(64|128))? \[R1(\+(0x[0-9a-f]+))?\])", instruction.text);
          !store.empty())
        for (int word = 0; word < parse_integer(store[2]).value_or(32) / 32; ++word)
          slots.insert((store[4].empty() ? 0 : std::stoi(std::string(store[4]), nullptr, 16)) +
                       (4 * word));
    EXPECT_GT(slots.size(), 40) << target;
    EXPECT_EQ(kernel.resources.spill_bytes, 4 * slots.size()) << target;
    EXPECT_EQ(kernel.instructions, code.size()) << target;
  }
}

TEST_F(ResourceFigures, AnArrayOnTheStackIsNoSpill) {
  REQUIRE_TOOL(find_nvcc());
  REQUIRE_TOOL(find_amd_device_libraries("gfx1100"));
  const Resources nvidia =
      build_of(case_file("indexing.cu"), "sm_90").binary.find("_Z5tallyPfPKji")->resources;
  EXPECT_EQ(nvidia.stack_bytes, 64);
  EXPECT_EQ(nvidia.spill_bytes, 0);
  const fs::path source = write("array.cl", "kernel void k(global int *v) { int a[300]; for (int i "
                                            "= 0; i < 300; i++) a[i] = v[i]; v[0] = a[v[1]]; }");
  const Resources amd = build_of(source, "gfx1100").binary.kernels.at(0).resources;
  EXPECT_GE(amd.stack_bytes, 1200);
  EXPECT_EQ(amd.spill_bytes, 0);
}

TEST_F(ResourceFigures, AmdCasesGiveTheirKnownFigures) {
  REQUIRE_TOOL(find_amd_device_libraries("gfx1100"));
  const auto resources = [](const Build &built) { return built.binary.kernels.at(0).resources; };
  EXPECT_EQ(resources(build_of(case_file("filter_bank.cl"), "gfx1100")).registers, 202);
  EXPECT_EQ(resources(build_of(case_file("filter_bank.cl"), "gfx942")).registers, 212);
  const Resources capped =
      resources(build_of(capped_filter_bank("amdgpu_waves_per_eu(12)"), "gfx1100"));
  EXPECT_EQ(capped.stack_bytes, 396);
  EXPECT_EQ(capped.spill_bytes, 392); // the last word is the compiler's emergency slot
  for (const auto &[unroll, registers] : {std::pair{"1", 24}, {"4", 48}, {"16", 70}})
    EXPECT_EQ(resources(build_of(case_file("wide_dot.cl"), "gfx1030",
                                 {std::string("-DUNROLL=") + unroll}))
                  .registers,
              registers);
}

TEST_F(ResourceFigures, ACutBinaryIsRefused) {
  REQUIRE_TOOL(find_nvcc());
  const std::string bytes = build_of(case_file("transpose.cu"), "sm_90").bytes;
  for (size_t length = 0; length < bytes.size() / 2; length += 97)
    EXPECT_THROW(read_binary(bytes.substr(0, length)), InputError);
}

} // namespace
} // namespace spillway
