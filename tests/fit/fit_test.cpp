#include "harness/harness.h"
#include "harness/opencl_host.h"
#include "harness/random_kernel.h"
#include "machine/binary.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;
using testing::Contains;

class Fit : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_clang());
    copy(case_file("filter_bank.cl"));
    copy(case_file("filter_bank.cu"));
  }

  json fit(const std::string &arguments) const {
    return report(split_arguments("fit " + arguments));
  }
  json fitted(const std::string &arguments) const { return fit(arguments).at("kernels").at(0); }
  /// The resources that `explain` reads, and the waves.
  json explained(const std::string &arguments) const {
    json kernel = report(split_arguments("explain --summary " + arguments)).at("kernels").at(0);
    kernel["resources"]["waves"] = kernel.at("occupancy").at("waves");
    return kernel["resources"];
  }
  static std::string refusal(const std::string &arguments) {
    return error_of(split_arguments("fit " + arguments));
  }

  /// The report of a budget that is not met.
  json unmet(const std::string &arguments) const {
    EXPECT_EQ(spillway(split_arguments("fit --format json -o unmet.json " + arguments)).status, 1);
    return json::parse(read_file("unmet.json")).at("kernels").at(0);
  }

  static Strings kinds(const json &kernel) {
    Strings all;
    for (const json &move : kernel.at("moves")) all.push_back(move.at("kind"));
    return all;
  }

  static std::string with_line_before_kernel(const char *file, const std::string &line) {
    const std::string text = read_file(case_file(file));
    const size_t at =
        text.rfind('\n', std::min(text.find("__kernel"), text.find("__global__"))) + 1;
    return text.substr(0, at) + line + "\n" + text.substr(at);
  }
};

TEST_F(Fit, FilterBankNeedsNoScratchWhereTheCapAloneSpills) {
  for (const auto &[target, budget] : {std::pair{"gfx942", 128}, {"gfx1100", 120}}) {
    copy(case_file("filter_bank.cl"));
    const json all = fit(fmt::format("filter_bank.cl --target {} --max-regs {}", target, budget));
    const json &kernel = all.at("kernels").at(0);
    EXPECT_GT(kernel.at("vendor_cap").at("stack_bytes"), 0);
    EXPECT_EQ(kernel.at("route"), "source");
    EXPECT_EQ(kernel.at("costly"), false);
    EXPECT_THAT(kinds(kernel), Contains("recompute"));
    EXPECT_EQ(read_file("filter_bank.cl"), read_file(case_file("filter_bank.cl")));
    apply(all.at("patch"));
    const json rebuilt = explained(fmt::format("filter_bank.cl --target {}", target));
    EXPECT_LE(rebuilt.at("registers"), budget);
    EXPECT_EQ(rebuilt.at("registers"), kernel.at("after").at("registers"));
    EXPECT_EQ(rebuilt.at("stack_bytes"), 0);
  }
}

TEST_F(Fit, NoSpillsIsABudgetUnderTheKernelsOwnCapOrAHigherOne) {
  write("capped.cl", replaced(read_file("filter_bank.cl"), "__kernel",
                              "__kernel __attribute__((amdgpu_waves_per_eu(4)))"));
  const json all = fit("capped.cl --target gfx942 --no-spills");
  const json &kernel = all.at("kernels").at(0);
  EXPECT_GT(kernel.at("before").at("spill_bytes"), 0);
  EXPECT_EQ(kernel.at("budget").at("no_spills"), true);
  EXPECT_EQ(fitted("capped.cl --target gfx942 --no-spills --waves 2").at("after").at("spill_bytes"),
            0);
  apply(all.at("patch"));
  const json rebuilt = explained("capped.cl --target gfx942");
  EXPECT_EQ(rebuilt.at("spill_bytes"), 0);
  EXPECT_GE(rebuilt.at("waves"), 4);

  write("pragma.cl",
        with_line_before_kernel("filter_bank.cl", "#pragma spillway no_spills, max_regs(24)"));
  EXPECT_EQ(unmet("pragma.cl --target gfx942 --patch p.patch").at("budget").at("no_spills"), true);
}

TEST_F(Fit, LaunchBoundsForHipAreOfferedAndWrittenOnlyForANamedBlock) {
  REQUIRE_TOOL(find_hip());
  REQUIRE_TOOL(find_amd_device_libraries("gfx90a"));
  copy(project_file("tests/data/checks/instinct.hip"));
  const std::string common = "instinct.hip --target gfx90a --kernel unbounded ";
  const json offered = unmet(common + "--no-spills --patch p.patch");
  EXPECT_THAT(offered.at("notes").dump(), HasSubstr("--no-spills --block 128"));
  EXPECT_THAT(read_file("p.patch"), Not(HasSubstr("__launch_bounds__(128) unbounded(const")));
  const json all = fit(common + "--no-spills --block 128");
  EXPECT_THAT(all.at("kernels").at(0).at("notes").dump(),
              HasSubstr("more than 128 threads a block now fails"));
  apply(all.at("patch"));
  EXPECT_THAT(read_file("instinct.hip"), HasSubstr("void __launch_bounds__(128) unbounded(const"));
  EXPECT_EQ(explained(common).at("spill_bytes"), 0);
}

TEST_F(Fit, LaunchBoundsReachEachDeclarationOfATemplateAndNoLargerLaunch) {
  REQUIRE_TOOL(find_hip());
  REQUIRE_TOOL(find_amd_device_libraries("gfx942"));
  const std::string source = R"(#include <hip/hip_runtime.h>
template <int N> __global__ void k(float *v, int n);
void run(float *v, int n) { k<140><<<1, n > 4096 ? 256 : 64>>>(v, n); }
template <int N> __global__ void k(float *v, int n) {
  float a[N];
  _Pragma("unroll") for (int i = 0; i < N; i++) a[i] = v[i * 256 + threadIdx.x];
  for (int j = 0; j < n; j++)
    _Pragma("unroll") for (int i = 0; i < N; i++) a[i] = a[i] * v[j] + a[(i + 1) % N];
  _Pragma("unroll") for (int i = 0; i < N; i++) v[i * 256 + threadIdx.x] = a[i];
})";
  write("k.hip", source);
  EXPECT_THAT(
      unmet("k.hip --target gfx942 --no-spills --block 128 --patch p.patch").at("notes").dump(),
      HasSubstr("a launch has 256 threads"));
  apply(fit("k.hip --target gfx942 --no-spills --block 256").at("patch"));
  EXPECT_EQ(read_file("k.hip"), replaced(source, "void k(", "void __launch_bounds__(256) k("));
  EXPECT_EQ(explained("k.hip --target gfx942").at("spill_bytes"), 0);
}

TEST_F(Fit, ABudgetThatMultipliesTheWorkSaysSoInEveryFormat) {
  const Strings command =
      split_arguments("fit filter_bank.cl --target gfx1100 --max-regs 32 --patch p.patch --format");
  for (const std::string format : {"text", "gcc", "json"}) {
    Strings arguments = command;
    arguments.push_back(format);
    const Exit exit = spillway(arguments);
    EXPECT_EQ(exit.status, 0);
    EXPECT_THAT(exit.output, HasSubstr("times the estimated work")) << format;
  }
}

TEST_F(Fit, AKernelThatFitsIsLeftAlone) {
  const json all = fit("filter_bank.cl --target gfx1100 --max-regs 256");
  EXPECT_EQ(all.at("kernels").at(0).at("route"), "unchanged");
  EXPECT_EQ(all.at("patch"), "");
}

TEST_F(Fit, ACapBetweenOccupancyStepsMeansTheSameOnEachTarget) {
  for (const char *target : {"gfx900", "gfx90a", "gfx1201"}) {
    fit(fmt::format("filter_bank.cl --target {} --max-regs 111 --patch p --binary fitted.bin",
                    target));
    const int registers = explained("fitted.bin").at("registers");
    EXPECT_LE(registers, 111) << target;
    EXPECT_GT(registers, 90) << target;
  }
}

TEST_F(Fit, WavesAndScalarRegistersAreReadBack) {
  fit("filter_bank.cl --target gfx1100 --waves 10 --apply");
  EXPECT_GE(explained("filter_bank.cl --target gfx1100").at("waves"), 10);
  write("sample.cl", random_kernel(2, Language::opencl));
  const int before = explained("sample.cl --target gfx900").at("scalar_registers");
  fit(fmt::format("sample.cl --target gfx900 --max-sgprs {} --apply", before - 6));
  EXPECT_LE(explained("sample.cl --target gfx900").at("scalar_registers"), before - 6);
}

TEST_F(Fit, AFittedSourceCanBeFittedAgain) {
  fit("filter_bank.cl --target gfx1100 --max-regs 144 --apply");
  fit("filter_bank.cl --target gfx1100 --max-regs 96 --block 64 --apply");
  fit("filter_bank.cl --target gfx1100 --max-regs 80 --block 64 --apply");
  EXPECT_LE(explained("filter_bank.cl --target gfx1100").at("registers"), 80);
}

TEST_F(Fit, AnImpossibleBudgetGivesTheClosestResultAndWhatIsInTheWay) {
  REQUIRE_TOOL(find_nvcc());
  const json kernel = unmet("filter_bank.cu --target sm_90 --max-regs 10 --apply");
  EXPECT_EQ(kernel.at("met"), false);
  EXPECT_EQ(kernel.at("after").at("registers"), 24);
  EXPECT_THAT(kernel.at("in_the_way").at("holders"), Not(IsEmpty()));
  EXPECT_EQ(read_file("filter_bank.cu"), read_file(case_file("filter_bank.cu")));
  EXPECT_THAT(
      spillway({"fit", "filter_bank.cl", "--target", "gfx942", "--waves", "9", "--patch", "p"})
          .output,
      HasSubstr("this chip holds no more than 8 waves"));
}

TEST_F(Fit, TheSweepIsNeverWorseThanTheCapAlone) {
  write("sample.cl", random_kernel(1, Language::opencl));
  const json kernel = fitted("sample.cl --target gfx942 --sweep");
  ASSERT_GE(kernel.at("sweep").size(), 3);
  int waves = kernel.at("before").at("waves");
  for (const json &step : kernel.at("sweep")) {
    EXPECT_GT(step.at("after").at("waves"), std::exchange(waves, step.at("after").at("waves")));
    EXPECT_LE(step.at("after").at("registers"), step.at("budget").at("registers"));
    EXPECT_LE(step.at("after").at("stack_bytes"), step.at("vendor_cap").at("stack_bytes"));
    EXPECT_LE(step.at("compiles"), 21);
  }
  EXPECT_EQ(waves, 8);
  EXPECT_THAT(spillway({"fit", "sample.cl", "--target", "gfx942", "--sweep"}).output,
              HasSubstr("the cap alone"));
}

TEST_F(Fit, DemotionNeedsABlockAndCostsNoWave) {
  EXPECT_EQ(fitted("filter_bank.cl --target gfx1100 --max-regs 80").at("after").at("shared_bytes"),
            0);
  const json kernel = fitted("filter_bank.cl --target gfx1100 --max-regs 80 --block 64");
  EXPECT_GT(kernel.at("after").at("shared_bytes"), 0);
  EXPECT_EQ(kernel.at("after").at("waves"), kernel.at("vendor_cap").at("waves"));
  EXPECT_THAT(kernel.at("notes").dump(), HasSubstr("now fails"));
}

TEST_F(Fit, AKernelWithDynamicSharedMemoryIsDemotedWithoutBankConflicts) {
  REQUIRE_TOOL(find_nvcc());
  write("sample.cu", replaced(random_kernel(1, Language::cuda), "__shared__ float tile[64]",
                              "extern __shared__ float tile[]"));
  const json kernel =
      fitted("sample.cu --target sm_90 --max-regs 64 --block 16,4 --shared 256 --apply");
  EXPECT_THAT(kinds(kernel), Contains("demote"));
  EXPECT_LT(kernel.at("after").at("stack_bytes"), kernel.at("vendor_cap").at("stack_bytes"));
  const json rebuilt =
      report({"explain", "sample.cu", "--target", "sm_90", "--block", "16,4", "--shared", "256"})
          .at("kernels")
          .at(0);
  EXPECT_EQ(rebuilt.at("occupancy").at("waves"), kernel.at("vendor_cap").at("waves"));
  EXPECT_THAT(rebuilt.at("findings").dump(), Not(HasSubstr("bank-conflict")));
}

/// The whole body in one macro, which no source move can enter.
std::string in_a_macro(const char *file) {
  const std::string text = read_file(case_file(file));
  const size_t open = text.find("{\n");
  std::string body;
  for (std::string_view line : lines_of(std::string_view(text).substr(open)))
    body += trim(line).starts_with("#pragma") ? "_Pragma(\"unroll\") "
                                              : std::string(line.substr(0, line.find("//"))) + " ";
  return fmt::format("#define BODY {}\n{} {{ BODY }}\n", body, text.substr(0, open));
}

TEST_F(Fit, PassesReachWhatTheSourceCannotAndGiveACodeObjectForOpenCL) {
  write("macro.cl", in_a_macro("filter_bank.cl"));
  const json kernel = fitted("macro.cl --target gfx942 --max-regs 128 --binary fitted.co");
  EXPECT_EQ(kernel.at("route"), "passes");
  EXPECT_LT(2 * kernel.at("after").at("stack_bytes").get<int>(),
            kernel.at("patched").at("stack_bytes"));
  EXPECT_EQ(explained("fitted.co").at("stack_bytes"), kernel.at("after").at("stack_bytes"));
  EXPECT_EQ(fitted("macro.cl --target gfx942 --max-regs 128 --patch p").at("route"), "source");

  // What clCreateProgramWithBinary needs: a linked code object, with a descriptor and the
  // arguments.
  const std::string elf =
      must_run({"llvm-readelf-22", "--file-header", "--dyn-symbols", "--notes", "fitted.co"});
  for (const char *part :
       {"DYN (Shared object file)", "AMDGPU - HSA", "filter_bank.kd", "amdgcn-amd-amdhsa--gfx942",
        "OpenCL C", ".value_kind:     global_buffer"})
    EXPECT_THAT(elf, HasSubstr(part));
  EXPECT_EQ(elf.find(" UND "), elf.rfind(" UND ")) << elf; // only the null symbol
}

TEST_F(Fit, APatchStillBuildsWherePtxasCannotSpillToSharedMemory) {
  REQUIRE_TOOL(find_nvcc());
  write("filter_bank.cu", in_a_macro("filter_bank.cu"));
  fit("filter_bank.cu --target sm_90 --max-regs 80 --block 128 --apply");
  ASSERT_THAT(read_file("filter_bank.cu"), HasSubstr("SPILLWAY_"));
  for (const char *option : {"-G", "--ptxas-options=--compile-only"})
    must_run({*find_nvcc().path, "-arch=sm_90", option, "-cubin", "filter_bank.cu"});
}

TEST_F(Fit, InOneBuildPtxasSpillsToSharedMemoryUnderABoundOfWholeWarps) {
  REQUIRE_TOOL(find_nvcc());
  const auto built = [&](const std::string &text) {
    write("k.cu", text);
    must_run({installation_root() / "bin/spillway", "cc", "--max-regs", "80", "--block", "100",
              "--", *find_nvcc().path, "-arch=sm_90", "-cubin", "k.cu", "-o", "k.cubin"});
    return read_binary(read_file("k.cubin")).kernels.at(0);
  };
  const std::string text = in_a_macro("filter_bank.cu");
  const Kernel open = built(text);
  EXPECT_GT(open.resources.shared_bytes, 0);
  EXPECT_EQ(open.max_threads, 128);
  EXPECT_EQ(built(replaced(text, "__global__ void", "__global__ void __launch_bounds__(100)"))
                .resources.shared_bytes,
            0);
}

TEST_F(Fit, PassesAlsoServeHipAndClangsCuda) {
  REQUIRE_TOOL(find_hip());
  REQUIRE_TOOL(find_nvcc());
  write("macro.hip", "#include <hip/hip_runtime.h>\n" + in_a_macro("filter_bank.cu"));
  write("macro.cu", "extern __shared__ float own[];\n" +
                        replaced(in_a_macro("filter_bank.cu"), "* gain", "* own[k]"));
  for (const std::string &source :
       Strings{"macro.hip --target gfx942",
               "macro.cu --target sm_90 --shared 64 --compiler " + find_clang().path->string()}) {
    const json kernel = fitted(source + " --max-regs 80 --block 128 --binary fitted.bin");
    EXPECT_EQ(kernel.at("route"), "passes") << source;
    EXPECT_LT(kernel.at("after").at("stack_bytes"), kernel.at("patched").at("stack_bytes"))
        << source;
    const json written = explained("fitted.bin");
    EXPECT_LE(written.at("registers"), 80);
    EXPECT_EQ(written.at("stack_bytes"), kernel.at("after").at("stack_bytes"));
  }
}

TEST_F(Fit, EveryInstanceOfATemplateHoldsAndOtherKernelsAreUntouched) {
  REQUIRE_TOOL(find_nvcc());
  const std::string kernel = read_file("filter_bank.cu");
  const size_t head = kernel.find("__global__");
  write("many.cu", kernel + "template <int N> " +
                       replaced(kernel.substr(head), "filter_bank", "banks") +
                       "void *uses[] = {(void *)banks<1>, (void *)banks<2>};\n");
  const int before = explained("many.cu --target sm_90 --kernel filter_bank").at("registers");
  EXPECT_THAT(
      fitted("many.cu --target sm_90 --kernel 'banks<1>' --max-regs 112").at("notes").dump(),
      HasSubstr("reaches 1 other instantiation"));
  EXPECT_EQ(
      fit("many.cu --target sm_90 --kernel 'banks*' --max-regs 96 --apply").at("kernels").size(),
      2);
  for (const json all = report({"explain", "many.cu", "--target", "sm_90", "--summary"});
       const json &one : all.at("kernels"))
    EXPECT_EQ(one.at("resources").at("registers"), one.at("name") == "filter_bank" ? before : 96);
}

TEST_F(Fit, OnNvidiaMultiplesOfAUniformStrideAreRecomputed) {
  REQUIRE_TOOL(find_nvcc());
  write("rows.cu",
        R"(__global__ void rows(double *out, const double *in, unsigned stride, unsigned count) {
#pragma unroll 1
  for (unsigned t = threadIdx.x; t < count; t += blockDim.x) {
    double v[32];
#pragma unroll
    for (unsigned i = 0; i < 32; i++) v[i] = in[i * stride + t];
    __threadfence_block();
#pragma unroll
    for (unsigned i = 0; i < 32; i++) out[i * stride + t] = v[31 - i];
  }
}
)");
  const json kernel = fitted("rows.cu --target sm_90 --max-regs 80");
  EXPECT_GT(kernel.at("vendor_cap").at("stack_bytes"), 0);
  EXPECT_EQ(kernel.at("after").at("stack_bytes"), 0);
  EXPECT_THAT(kernel.at("moves").dump(), HasSubstr("`stride`"));
}

TEST_F(Fit, ADeclaredConstantIsFoldedBehindATest) {
  write("taps.cl", R"(__kernel void taps(__global float *out, __global const float *in, int wide) {
  float v[100];
#pragma unroll
  for (int i = 0; i < 100; i++) v[i] = wide || i < 8 ? in[get_global_id(0) + 64 * i] : 0;
  barrier(CLK_GLOBAL_MEM_FENCE);
#pragma unroll
  for (int i = 0; i < 100; i++) out[get_global_id(0) + 64 * i] = v[i];
}
)");
  const json kernel = fitted("taps.cl --target gfx1100 --max-regs 64 --assume wide=0 --apply");
  EXPECT_THAT(kinds(kernel), Contains("constant"));
  EXPECT_EQ(kernel.at("after").at("stack_bytes"), 0);
  EXPECT_THAT(read_file("taps.cl"), HasSubstr("if (wide != 0) { /* fail the launch */"));
  EXPECT_THAT(refusal("filter_bank.cl --target gfx942 --max-regs 64 --assume nothing=0"),
              HasSubstr("no kernel has a variable 'nothing'"));
}

TEST_F(Fit, APragmaIsReadHoweverTheFileWasSaved) {
  const std::string clean =
      with_line_before_kernel("filter_bank.cl", "#pragma spillway max_regs(128)");
  write("clean.cl", clean);
  const json expected = fitted("clean.cl --target gfx942 --patch p").at("after");
  for (const std::string &text : {"\xEF\xBB\xBF" + replaced(clean, "\n", "\r\n"),
                                  replaced(clean, "#pragma spillway max_regs(128)",
                                           " #  pragma Spillway MAX_REGS ( 128 ) // two waves")}) {
    write("my kernels/Bank.CL", text);
    EXPECT_EQ(fitted("'my kernels/Bank.CL' --target gfx942 --apply").at("after"), expected);
    EXPECT_EQ(explained("'my kernels/Bank.CL' --target gfx942").at("registers"),
              expected.at("registers"));
    const std::string patched = read_file("my kernels/Bank.CL");
    if (text.starts_with("\xEF"))
      EXPECT_EQ(std::ranges::count(patched, '\r'), std::ranges::count(patched, '\n'));
  }
}

TEST_F(Fit, ABadPragmaIsNamedWithItsLine) {
  for (const char *pragma : {"max_regs", "max_regs()", "max_regs(0)", "max_regs(-4)", "max_regs(N)",
                             "maxregs(64)", "max_regs(99999999999)", "waves(2", ""}) {
    write("bad.cl", fmt::format("\n#pragma spillway {}\n__kernel void k() {{}}\n", pragma));
    EXPECT_THAT(refusal("bad.cl --target gfx942"), HasSubstr("bad.cl:2: ")) << pragma;
  }
  write("bad.cl", "#pragma spillway waves(4)\nvoid helper() {}\n__kernel void k() {}\n");
  EXPECT_THAT(refusal("bad.cl --target gfx942"), HasSubstr("must stand just before a kernel"));
  write("off.cl", "#if 0\n#pragma spillway waves(4)\n#endif\n// #pragma spillway "
                  "waves(4)\n__kernel void k() {}\n");
  EXPECT_THAT(refusal("off.cl --target gfx942"), HasSubstr("needs a budget"));
}

TEST_F(Fit, BadUsageIsRefusedAndNothingIsLost) {
  EXPECT_THAT(refusal("filter_bank.cl --max-regs 64"), HasSubstr("--target"));
  EXPECT_THAT(refusal("filter_bank.cl --target gfx942 --max-regs 0"), HasSubstr("--max-regs"));
  EXPECT_THAT(refusal("filter_bank.cl --target gfx942 --max-regs 64 --kernel filter_bonk"),
              HasSubstr("filter_bank"));
  EXPECT_THAT(refusal("filter_bank.cu --target sm_90 --max-sgprs 64"), HasSubstr("is for AMD"));
  write("bounded.cl", replaced(read_file("filter_bank.cl"), "__kernel",
                               "__kernel __attribute__((reqd_work_group_size(64, 1, 1)))"));
  EXPECT_THAT(refusal("bounded.cl --target gfx942 --max-regs 64 --block 128"),
              HasSubstr("allows 64 threads"));
  EXPECT_THAT(refusal("filter_bank.cl --target gfx942 --max-regs 64 --binary filter_bank.cl"),
              HasSubstr("filter_bank.cl"));
  EXPECT_EQ(read_file("filter_bank.cl"), read_file(case_file("filter_bank.cl")));
}

} // namespace
} // namespace spillway
