// The figures of kernels with calls, against those of ptxas, nvlink and the disassemblers.
#include "harness/harness.h"
#include "toolchain/build.h"
#include "toolchain/compile_database.h"

namespace spillway {
namespace {

constexpr const char *calling_kernels = R"(
__device__ __noinline__ float pick(const int *p) { float a[20]; for (int i = 0; i < 20; i++) a[i] = p[i]; return a[p[30]]; }
__device__ __noinline__ double hungry(const double *x, int rows) {
  double m[30] = {}, s = 0;
  for (int r = 0; r < rows; r++)
    for (int k = 0; k < 30; k++) m[k] = m[k] * x[r] + k;
  for (int k = 0; k < 30; k++) s = s * m[k] + 1;
  return s;
}
__device__ __noinline__ float second(const int *p) { return p[2]; }
__device__ float (*table[2])(const int *) = {pick, second};
__device__ int (*steps[2])(int *, long);
__device__ int relay(int *p, long n) { return steps[n & 1](p, n - 1) + 1; }
__device__ int (*first_step)(int *, long) = relay;
__device__ int odd(int *p, int n);
__device__ int even(int *p, int n) { return n <= 0 ? 1 : odd(p, n - 1) * p[n] + odd(p, n - 2); }
__device__ int odd(int *p, int n) { return n <= 0 ? 0 : even(p, n - 1) * p[n] + even(p, n - 3); }
extern "C" {
__global__ void by_name(double *v, const int *p) { v[0] = pick(p) + hungry(v, p[1]) / v[1]; }
__global__ void by_pointer(float *v, const int *p) { v[0] = table[p[0]](p); }
__global__ void recurses(int *p) { p[0] = even(p, p[1]); }
__global__ void allocates(int *p) { int *a = (int *)alloca(p[0]); for (int i = 0; i < p[1]; i++) a[i] = p[i]; p[1] = a[p[2]]; }
})";

int figure_after(const std::string &log, const std::string &start, const char *expression) {
  const auto found = match(expression, std::string_view(log).substr(log.find(start)));
  return parse_integer(found.at(1)).value();
}

class Calls : public InFolder {
protected:
  Build built(const std::string &target, const Strings &flags = {}) const {
    write("k.cu", calling_kernels);
    return build(unit_for("k.cu", {.arguments = flags}, Language::cuda), find_target(target));
  }
};

TEST_F(Calls, RecursionAndAllocaLeaveTheStackUnboundedOnEachGeneration) {
  REQUIRE_TOOL(find_nvcc());
  for (const std::string target : {"sm_75", "sm_89", "sm_90", "sm_100", "sm_120"}) {
    SCOPED_TRACE(target);
    const Binary binary = built(target).binary;
    for (const Kernel &kernel : binary.kernels)
      EXPECT_EQ(kernel.unbounded_stack, kernel.name == "recurses" || kernel.name == "allocates")
          << kernel.name;
    const std::string log =
        must_run({*find_nvcc().path, "-cubin", "-arch=" + target, "-Xptxas", "-v", "k.cu"});
    const Kernel &recurses = *binary.find("recurses");
    ASSERT_THAT(recurses.callees, Not(IsEmpty()));
    for (const Callee &callee : recurses.callees) {
      if (!callee.recursive) continue;
      EXPECT_EQ(callee.frame_bytes,
                figure_after(log, "properties for " + callee.symbol, "([0-9]+) bytes stack frame"));
      EXPECT_GE(recurses.resources.stack_bytes, callee.frame_bytes);
    }
  }
}

TEST_F(Calls, BeforeLinkingHaveTheFiguresThatNvlinkGivesThem) {
  REQUIRE_TOOL(find_nvcc());
  const Build separate = built("sm_90", {"-rdc=true"});
  write("k.cubin", separate.bytes);
  const std::string log = must_run({find_nvcc().path->parent_path() / "nvlink", "-arch=sm_90", "-v",
                                    "k.cubin", "-o", "linked.cubin"});
  for (const std::string name : {"by_name", "by_pointer"}) {
    const Kernel &kernel = *separate.binary.find(name);
    const std::string start = "properties for '" + name;
    EXPECT_EQ(kernel.resources.registers, figure_after(log, start, "used ([0-9]+) registers"))
        << name;
    EXPECT_EQ(kernel.resources.stack_bytes, figure_after(log, start, "([0-9]+) stack")) << name;
    EXPECT_THAT(kernel.unlinked_calls(), IsEmpty());
  }
  EXPECT_TRUE(separate.binary.find("recurses")->unbounded_stack);
  EXPECT_TRUE(read_binary(read_file("linked.cubin")).find("recurses")->unbounded_stack);
}

TEST_F(Calls, CountInTheInstructionsAndTheHashOfAnAmdKernel) {
  REQUIRE_TOOL(find_amd_device_libraries("gfx1100"));
  const auto built_with = [&](const std::string &factor) {
    write("k.cl", "__attribute__((noinline)) void body(__global float *v) { for (int i = 0; i < 9; "
                  "i++) v[i] *= " +
                      factor +
                      "; }\n__kernel void k(__global float *v) { body(v + get_global_id(0)); }");
    return build(unit_for("k.cl", {}, Language::opencl), find_target("gfx1100"));
  };
  const Build first = built_with("3.1f");
  const Disassembly code = disassemble(first);
  const Kernel &kernel = first.binary.kernels.at(0);
  EXPECT_EQ(kernel.instructions, code.at("k").size() + code.at("body").size());
  EXPECT_FALSE(kernel.same_code(built_with("3.2f").binary.kernels.at(0)));
}

TEST_F(Calls, AreNotPassedOffAsKnownInAReportOrAGate) {
  REQUIRE_TOOL(find_nvcc());
  copy(project_file("tests/data/checks/calls.cu"));
  const auto text_of = [&](const std::string &more) {
    return spillway(split_arguments("explain calls.cu --flags=-rdc=true " + more)).output;
  };
  EXPECT_THAT(text_of("--kernel heights"),
              testing::AllOf(HasSubstr("unbounded; at least"), Not(HasSubstr("no spills"))));
  EXPECT_THAT(text_of("--kernel evaluate"),
              testing::AllOf(HasSubstr("at least 24 registers, at most 64"),
                             HasSubstr("not known until it is linked")));
  EXPECT_THAT(text_of("--summary"), testing::AllOf(HasSubstr("unbounded"), HasSubstr("unlinked")));
  write("b.toml", "[[budget]]\nkernel = \"*\"\nmax_stack_bytes = 4096\n");
  EXPECT_THAT(text_of("--summary --budgets b.toml"),
              testing::AllOf(HasSubstr("a stack with no bound"),
                             HasSubstr("only the linked program shows")));
}

} // namespace
} // namespace spillway
