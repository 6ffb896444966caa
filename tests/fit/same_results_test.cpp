// Every move and pass of `fit` keeps the results of seeded random kernels, bit for bit.
// SPILLWAY_SEEDS=N tries all of them on N kernels of each language.
#include "emulator/launch.h"
#include "harness/harness.h"
#include "harness/opencl_host.h"
#include "harness/random_kernel.h"
#include "harness/rewrites.h"
#include "harness/simulated.h"
#include "launch_file/launch_file.h"
#include "support/parallel.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <regex>

namespace spillway {
namespace {

using testing::IsSupersetOf;
using Kinds = std::set<std::string>;

unsigned seeds(unsigned usual) {
  return parse_integer(environment("SPILLWAY_SEEDS").value_or("")).value_or(usual);
}

std::string bytes_of(const std::vector<float> &values) {
  return {reinterpret_cast<const char *>(values.data()), 4 * values.size()};
}

/// Takes the target out of a GPU's IR, and leaves its builtins to the emulator.
std::string for_the_cpu(const std::string &ir) {
  static const std::regex target(
      R"re(^target .*|\{ \.reg [^"]*|,? ?addrspace\(\d+\)|(amdgpu|ptx)_kernel |immarg|"target-(cpu|features)"="[^"]*"|(noundef )?range\([^)]*\))re");
  std::string text;
  for (const std::string_view line : lines_of(ir)) {
    // std::regex is slow enough to be worth a look first.
    const bool may_match = std::ranges::any_of(
        std::array{"target", ".reg ", "addrspace(", "_kernel ", "immarg", "range("},
        [&](const char *word) { return line.find(word) != line.npos; });
    text +=
        (may_match ? std::regex_replace(std::string(line), target, "") : std::string(line)) + "\n";
  }
  for (const auto &[from, to] : {std::pair{"addrspacecast", "bitcast"},
                                 {"@llvm.amdgcn.", "@amdgcn."},
                                 {"@llvm.nvvm.", "@nvvm."},
                                 {"\"trap;\"", "\"ud2\""},
                                 {"\"=v,0\"", "\"=r,0\""},
                                 {"\"=f,0\"", "\"=r,0\""},
                                 {"\"=d,0\"", "\"=r,0\""},
                                 {"\"=l,0\"", "\"=r,0\""},
                                 {R"(".pragma \22enable_smem_spilling\22;")", "\"\""}})
    text = replaced(text, from, to);
  return text;
}

/// What the kernel wrote is the `output`.
Exit emulate(const std::string &ir, const std::vector<float> &input,
             int block_y = emulator::block_y) {
  const TempDir scratch;
  write_file(scratch / "kernel.ll", for_the_cpu(ir));
  write_file(scratch / "in", bytes_of(input));
  const Exit linked =
      run({.arguments = {find_clang().require(), "-w", "-O1", "-Xclang", "-disable-llvm-passes",
                         "-no-pie", scratch / "kernel.ll", SPILLWAY_EMULATOR, "-lstdc++", "-o",
                         scratch / "program"}});
  if (!linked.ok()) throw Error("{}", linked.output);
  Exit exit = run(
      {.arguments = {scratch / "program", scratch / "in", scratch / "out", std::to_string(block_y)},
       .timeout_seconds = 60});
  if (exit.ok()) exit.output = read_file(scratch / "out");
  return exit;
}

std::vector<float> input_for(unsigned seed) {
  std::vector<float> values = random_floats(emulator::floats + seed);
  values.resize(emulator::floats);
  return values;
}

fs::path emulators_launch(const std::string &source, unsigned seed) {
  write_file("in.bin", bytes_of(input_for(seed)));
  write_file("sample.toml",
             fmt::format(R"(source = "{0}"
kernel = "sample"
global = [{1}, {3}]
block = [{2}, {3}]
args = [{{ buffer = "float", count = {4}, fill = "zero" }}, {{ buffer = "float", file = "in.bin" }}, {{ int = {5} }}, {{ int = {6} }}]
)",
                         source, emulator::blocks * emulator::block_x, emulator::block_x,
                         emulator::block_y, emulator::floats, emulator::threads, emulator::trips));
  return "sample.toml";
}

class SameResults : public InFolder {
protected:
  void SetUp() override { REQUIRE_TOOL(find_clang()); }

  /// Returns the kinds of move and pass that were run.
  static Kinds compare_on_cpu(unsigned count, Language language, const std::string &target,
                              const std::string &compiler = "") {
    Kinds seen;
    for (unsigned seed = 1; seed <= seeds(count); ++seed) {
      Rewrites rewrites(seed, language, target, compiler);
      if (!environment(
              "SPILLWAY_SEEDS")) // then later kernels are for the kinds that earlier ones lack
        std::erase_if(rewrites.all, [&](const Rewrites::One &one) {
          return !one.passes && std::ranges::all_of(one.plan, [&](const Step &step) {
            return seen.contains(std::string(step.move->kind));
          });
        });
      const std::vector<float> input = input_for(seed);
      const Exit expected = emulate(rewrites.llvm_ir({}).code, input);
      EXPECT_TRUE(expected.ok()) << "seed " << seed << " " << expected.describe();
      std::vector<Rewrites::Made> made(rewrites.all.size());
      parallel_for(made.size(), [&](size_t i) {
        made[i] = rewrites.llvm_ir(rewrites.all[i]);
        EXPECT_TRUE(emulate(made[i].code, input).output == expected.output)
            << "seed " << seed << ": " << made[i].description;
      });
      for (const Rewrites::Made &one : made) seen.insert(one.kinds.begin(), one.kinds.end());
    }
    return seen;
  }
};

const Kinds passes{"recompute pass", "reload pass", "demote pass", "array pass"};

TEST_F(SameResults, InOpenCL) {
  const Kinds seen = compare_on_cpu(6, Language::opencl, "gfx1100");
  EXPECT_THAT(seen, IsSupersetOf(passes));
  EXPECT_THAT(
      seen, IsSupersetOf({"scalar pass", "register-cap", "unroll", "inline", "schedule",
                          "recompute", "reload", "scalar", "narrow-index", "constant", "demote"}));
}

TEST_F(SameResults, InHip) {
  REQUIRE_TOOL(find_hip());
  const Kinds seen = compare_on_cpu(2, Language::hip, "gfx942");
  // These kernels leave no array on gfx942's stack, so the other two languages run that pass.
  EXPECT_THAT(seen, IsSupersetOf({"scalar pass", "recompute pass", "reload pass", "demote pass",
                                  "recompute", "scalar", "demote"}));
}

TEST_F(SameResults, InCuda) {
  REQUIRE_TOOL(find_nvcc());
  const Kinds seen = compare_on_cpu(2, Language::cuda, "sm_90", *find_clang().path);
  EXPECT_THAT(seen, IsSupersetOf(passes));
  EXPECT_THAT(seen, IsSupersetOf({"recompute", "demote"}));
}

TEST_F(SameResults, PoclAgreesWithTheEmulatorAndRunsThePatches) {
  const Rewrites rewrites(1, Language::opencl, "gfx1100");
  const std::vector<float> input = input_for(1);
  const auto on_pocl = [&](const Rewrites::One &one) {
    return run_opencl(rewrites.source(one), "sample", input, {emulator::threads, emulator::trips},
                      {emulator::blocks * emulator::block_x, emulator::block_y},
                      {emulator::block_x, emulator::block_y});
  };
  const std::vector<float> expected = on_pocl({});
  EXPECT_GT(std::set(expected.begin(), expected.end()).size(), 20 * emulator::threads);
  EXPECT_TRUE(std::ranges::all_of(expected, [](float value) { return std::isfinite(value); }));
  EXPECT_TRUE(emulate(rewrites.llvm_ir({}).code, input).output == bytes_of(expected));
  for (const Rewrites::One &one : rewrites.all)
    if (std::ranges::count(one.plan, "demote", [](const Step &step) { return step.move->kind; }) >
        0)
      EXPECT_TRUE(on_pocl(one) == expected) << rewrites.source(one);
}

TEST_F(SameResults, TheSimulatorOfProfileAgreesWithTheEmulator) {
  REQUIRE_TOOL(find_nvcc());
  for (unsigned seed = 1; seed <= seeds(2); ++seed)
    for (const auto &[language, source, target, compiler] :
         {std::tuple{Language::opencl, "sample.cl", "gfx1100", std::string()},
          {Language::cuda, "sample.cu", "sm_90", find_clang().require().string()}}) {
      write(source, random_kernel(seed, language));
      const SimulatedLaunch launch(emulators_launch(source, seed), target,
                                   {.arguments = {"-ffp-contract=off"}, .compiler = compiler});
      const Simulated run = launch.run();
      EXPECT_THAT(run.faults, IsEmpty()) << source << ", seed " << seed;
      EXPECT_TRUE(run.memory.at("argument 1") ==
                  emulate(llvm_ir_of(launch.unit, find_target(target), {}), input_for(seed)).output)
          << source << ", seed " << seed;
    }
}

TEST_F(SameResults, InThePtxThatThePassesLeadTo) {
  REQUIRE_TOOL(find_nvcc());
  const std::string clang = find_clang().require();
  for (unsigned seed = 1; seed <= seeds(1); ++seed) {
    const Rewrites rewrites(seed, Language::cuda, "sm_90", clang);
    const SimulatedLaunch launch(emulators_launch(fmt::format("sample{}.cu", seed), seed), "sm_90",
                                 {.arguments = {"-ffp-contract=off"}, .compiler = clang});
    const std::string expected = launch.run().memory.at("argument 1");
    for (const Rewrites::One &one : rewrites.all) {
      if (!one.passes) continue;
      const Rewrites::Made made = rewrites.binary(one);
      // ptxas takes such a store of half a double for a conversion.
      EXPECT_THAT(match(R"(st\.volatile\.shared\.b32[^;]*, %rd[0-9]+;)", made.ptx), IsEmpty());
      const Simulated run = launch.run(made.ptx);
      EXPECT_THAT(run.faults, IsEmpty()) << made.description;
      EXPECT_TRUE(run.memory.at("argument 1") == expected) << made.description;
    }
  }
}

TEST_F(SameResults, EveryRewriteBuildsOnAChipWhoseTrapIsSimulated) {
  const Rewrites rewrites(2, Language::opencl, "gfx1100");
  parallel_for(rewrites.all.size(), [&](size_t i) {
    EXPECT_NO_THROW(rewrites.binary(rewrites.all[i]))
        << rewrites.llvm_ir(rewrites.all[i]).description;
  });
}

TEST_F(SameResults, TheEmulatorShowsASharedSlotAndAValueThatIsNotUniform) {
  const auto output_of = [&](const std::string &code) {
    write("planted.cl",
          "__kernel void sample(__global float *out, __global const float *in, int n, int m) {\n"
          "  __local volatile int slots[64];\n  const int lane = get_local_id(0) + 16 * "
          "get_local_id(1);\n  int x = lane;\n" +
              code + "\n  out[lane] = x;\n}\n");
    const Unit unit{.source = folder / "planted.cl", .language = Language::opencl};
    return emulate(llvm_ir_of(unit, find_target("gfx1100"), {}), input_for(1)).output;
  };
  const std::string right = output_of("");
  EXPECT_TRUE(output_of("slots[lane] = x; barrier(CLK_LOCAL_MEM_FENCE); x = slots[lane];") ==
              right);
  EXPECT_FALSE(
      output_of("slots[lane & 15] = x; barrier(CLK_LOCAL_MEM_FENCE); x = slots[lane & 15];") ==
      right);
  EXPECT_FALSE(output_of("x = __builtin_amdgcn_readfirstlane(x);") == right);
}

TEST_F(SameResults, ALaunchPastTheBoundOfDemotionFails) {
  REQUIRE_TOOL(find_hip());
  const Rewrites rewrites(1, Language::hip, "gfx942");
  int demotions = 0;
  for (const Rewrites::One &one : rewrites.all)
    if (one.passes || std::ranges::count(one.plan, "demote",
                                         [](const Step &step) { return step.move->kind; }) > 0) {
      const Rewrites::Made made = rewrites.llvm_ir(one);
      const bool demotes = std::ranges::any_of(made.kinds, [](const std::string &kind) {
        return kind.starts_with("demote") || kind == "array pass";
      });
      EXPECT_EQ(emulate(made.code, input_for(1), emulator::block_y + 1).ok(), !demotes)
          << made.description;
      demotions += demotes ? 1 : 0;
    }
  EXPECT_GE(demotions, 4);
}

/// A GPU host need not have Clang: with SPILLWAY_KEPT_BUILDS=FOLDER, a run without a GPU leaves the
/// cubins there, and a run with one takes them.
class SameResultsOnGpu : public InFolder {
protected:
  void SetUp() override {
    if (!environment("SPILLWAY_KEPT_BUILDS")) REQUIRE_GPU();
  }

  /// The first cubin is the unedited kernel's. Beside each stand its kinds, and then its
  /// description.
  static void build_into(const fs::path &place, unsigned seed, const Tool &compiler,
                         const std::string &target) {
    const Rewrites rewrites(seed, Language::cuda, target, compiler.require());
    fs::create_directories(place);
    parallel_for(rewrites.all.size() + 1, [&](size_t i) {
      const Rewrites::Made made = rewrites.binary(i == 0 ? Rewrites::One{} : rewrites.all[i - 1]);
      write_file(place / fmt::format("{}.cubin", i), made.code);
      write_file(place / fmt::format("{}.txt", i),
                 join(made.kinds, "\n") + "\n" + made.description);
    });
  }

  void compare(const fs::path &place, unsigned seed, Kinds &seen) const {
    write("sample.cu", "");
    const LaunchFile launch = read_launch_file(emulators_launch("sample.cu", seed));
    write_as_recording(launch, "sample", Api::cuda, folder / "sample.rec");
    Runner runner({.kind = Request::open,
                   .device = choose_device(Api::cuda, ""),
                   .recording = folder / "sample.rec"});
    const auto executable = [&](int i) {
      return Executable{place / fmt::format("{}.cubin", i), "", "sample", launch.geometry};
    };
    EXPECT_TRUE(
        runner.ask({.kind = Request::run_baseline, .replay = {executable(0)}}, 60).writes_memory);
    Replay too_large{executable(0)};
    for (int i = 1; fs::exists(executable(i).file); ++i) {
      const std::string about = read_file(place / fmt::format("{}.txt", i));
      const Reply reply =
          runner.ask({.kind = Request::compare, .replay = {executable(0), executable(i)}}, 60);
      EXPECT_EQ(reply.comparison.verdict, Comparison::identical)
          << "seed " << seed << ": " << about;
      for (std::string_view kind : lines_of(about)) seen.emplace(kind);
      if (about.starts_with("demote")) too_large.candidate = executable(i);
    }
    too_large.candidate.geometry.block[1] += 1;
    if (seed == 1)
      EXPECT_THROW(runner.ask({.kind = Request::compare, .replay = too_large}, 60), RunError);
  }

  void run_all(const char *name, const Tool &compiler, const Kinds &kinds) const {
    const bool has_gpu = has_nvidia_gpu();
    Kinds seen;
    for (unsigned seed = 1; seed <= seeds(6); ++seed) {
      const fs::path place = fs::path(environment("SPILLWAY_KEPT_BUILDS").value_or(folder)) /
                             fmt::format("{}-{}", name, seed);
      if (!fs::exists(place)) {
        if (!compiler.path) GTEST_SKIP() << compiler.name << " is not installed";
        build_into(place, seed, compiler, has_gpu ? choose_device(Api::cuda, "").target : "sm_90");
      }
      if (has_gpu) compare(place, seed, seen);
    }
    REQUIRE_GPU();
    EXPECT_THAT(seen, IsSupersetOf(kinds));
  }
};

TEST_F(SameResultsOnGpu, ThroughNvcc) {
  run_all("nvcc", find_nvcc(),
          {"register-cap", "unroll", "inline", "recompute", "reload", "narrow-index", "constant",
           "demote"});
}

TEST_F(SameResultsOnGpu, ThroughClang) { run_all("clang", find_clang(), passes); }

} // namespace
} // namespace spillway
