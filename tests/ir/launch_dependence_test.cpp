#include "harness/harness.h"
#include "ir/launch_dependence.h"
#include "ir/ptx.h"
#include "toolchain/build.h"
#include "toolchain/compile_database.h"

namespace spillway {
namespace {

using Regrouping = InFolder;

TEST_F(Regrouping, IsProvenOnlyForKernelsThatSeeNothingButTheGlobalIndex) {
  REQUIRE_TOOL(find_nvcc());
  const std::vector<std::pair<bool, std::string>> bodies{
      {true, "int i = GLOBAL; if (i < n) v[i] *= 2;"},
      {true, "size_t i = (size_t)blockDim.x * blockIdx.x + threadIdx.x; v[i] = n;"},
      {true, "for (int i = GLOBAL; i < n; i += gridDim.x * blockDim.x) v[i] += 1;"},
      {true, "v[4 * threadIdx.x + 4 * blockDim.x * blockIdx.x + n] = 1;"},
      {true, "v[GLOBAL] = cooperative_groups::this_thread_block().group_index().y;"},
      {true, "v[GLOBAL] = sinf(v[GLOBAL]) / n; v[GLOBAL + n] = by_global(v);"},
      {true, "v[GLOBAL] = blockIdx.y + threadIdx.z;"},
      {false, "v[GLOBAL] = threadIdx.x;"},
      {false, "v[GLOBAL] = blockIdx.x;"},
      {false, "v[GLOBAL] = blockDim.x;"},
      {false, "v[GLOBAL] = gridDim.x;"},
      {false, "v[blockIdx.x * 256 + threadIdx.x] = 1;"},
      {false, "v[blockIdx.x * blockDim.x * 2 + threadIdx.x] = 1;"},
      {false, "v[blockIdx.x * blockDim.y + threadIdx.x] = 1;"},
      {false, "if (threadIdx.x == 0) v[GLOBAL] = 1;"},
      {false, "for (int i = GLOBAL; i < n; i += blockDim.x) v[i] += 1;"},
      {false, "int i = n > 3 ? threadIdx.x : 0; v[blockIdx.x * blockDim.x + i] = 1;"},
      {false, "__shared__ float s[9]; s[n] = v[GLOBAL]; __syncthreads(); v[GLOBAL] = s[1];"},
      {false, "v[GLOBAL] = __shfl_down_sync(~0u, v[GLOBAL], 1);"},
      {false, "v[GLOBAL] = __activemask();"},
      {false, R"(int lane; asm("mov.u32 %0, %%laneid;" : "=r"(lane)); v[GLOBAL] = lane;)"},
      {false,
       R"(int t; asm("{ .reg .u32 r; mov.u32 r, %%tid.x; mov.u32 %0, r; }" : "=r"(t)); v[GLOBAL] = t;)"},
      {false, "v[GLOBAL] = by_thread(v);"},
      {false, "v[GLOBAL] = (n > 0 ? by_global : by_thread)(v + 1) + chosen(v);"},
  };
  std::string source =
      "#include <cooperative_groups.h>\n#define GLOBAL (blockIdx.x * blockDim.x + threadIdx.x)\n"
      "__noinline__ __device__ float by_global(float *v) { return v[GLOBAL]; }\n"
      "__noinline__ __device__ float by_thread(float *v) { return v[threadIdx.x]; }\n"
      "__device__ float (*chosen)(float *) = by_global;\n";
  for (size_t i = 0; i < bodies.size(); ++i)
    source += fmt::format("extern \"C\" __global__ void k{}(float *v, int n) {{ {} }}\n", i,
                          bodies[i].second);
  const Disassembly ptx = parse_ptx(build(unit_for(write("k.cu", source), {}, Language::cuda),
                                          find_target("sm_90"), {.with_ir = true})
                                        .ir);

  for (size_t i = 0; i < bodies.size(); ++i) {
    const std::string symbol = fmt::format("k{}", i);
    ASSERT_TRUE(ptx.contains(symbol));
    EXPECT_EQ(launch_dependence(ptx, symbol).regroupable[0], bodies[i].first) << bodies[i].second;
  }
  EXPECT_THAT(launch_dependence(ptx, "k6").regroupable, ElementsAre(true, false, false));
  EXPECT_THAT(launch_dependence(ptx, "k2").sizes_read,
              ElementsAre(LaunchSize{LaunchSize::block, 0}, LaunchSize{LaunchSize::grid, 0}));
}

} // namespace
} // namespace spillway
