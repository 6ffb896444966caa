#include "harness/harness.h"
#include "tune/footprint.h"

#include <llvm/ADT/StringRef.h>

namespace spillway {
namespace {

constexpr uint64_t mib = 1 << 20;

TEST(Footprint, EachPointerStartsAPieceThatEndsWithItsLastTouchedPage) {
  const auto is_touched = [](uint64_t at) {
    return (at >= 10 * mib && at < 12 * mib) || at / 4096 == 13 * mib / 4096 || at / mib == 90;
  };
  EXPECT_THAT(touched_pieces({mib, 100 * mib}, {0, 10 * mib + 512, 11 * mib, 50 * mib}, is_touched),
              ElementsAre(Piece{10 * mib, 10 * mib + 512}, Piece{10 * mib + 512, 11 * mib},
                          Piece{11 * mib, 13 * mib + 4096}, Piece{50 * mib, 50 * mib + 4096},
                          Piece{90 * mib, 91 * mib}));
}

class PageProbes : public InFolder {
protected:
  void SetUp() override { REQUIRE_TOOL(find_nvcc()); }

  std::string ptx_of(const std::string &text) const {
    return build(unit_for(write("k.cu", text), {}, Language::cuda), find_target("sm_90"),
                 {.with_ir = true})
        .ir;
  }
};

TEST_F(PageProbes, StandBeforeEachAccessToDeviceMemoryAndAssemble) {
  const auto probed = with_page_probes(ptx_of(R"(
__global__ void k(float *v, const float4 *w, int *count) {
  __shared__ float4 tile[32];
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((int)__cvta_generic_to_shared(tile + threadIdx.x)), "l"(w));
  __syncthreads();
  v[-3] = tile[3].x + __ldg(w + 1).y + atomicAdd(count, 1);
})"));
  ASSERT_TRUE(probed);
  EXPECT_EQ(llvm::StringRef(*probed).count("st.global.u8 [%spillway_at]"), 4);
  EXPECT_EQ(build_from_ptx(*probed, find_target("sm_90"), {}, {}).binary.variables.at(0).symbol,
            counters_symbol);
}

TEST_F(PageProbes, AreNotMadeWhereAnAccessHasNoOneAddress) {
  EXPECT_FALSE(with_page_probes(ptx_of(
      "__global__ void k(float *v, cudaTextureObject_t t) { *v = tex1Dfetch<float>(t, 1); }")));
}

} // namespace
} // namespace spillway
