#include "harness/harness.h"
#include "report/report.h"

#include <llvm/ADT/StringRef.h>

namespace spillway {
namespace {

using testing::ContainsRegex;
using testing::StartsWith;

TunedKernel searched(const char *name, double share) {
  return {.name = name, .place = Span{"k.cu"}, .share = share, .timing = {100, 100, 1, 1}};
}

std::string text_of(std::vector<TunedKernel> kernels) {
  return to_text(TuneReport{.result = {.kernel_ns = 1000,
                                       .kernels = std::move(kernels),
                                       .edits = {{}},
                                       .patch = {.text = "a patch"}}},
                 Style{});
}

TEST(TuneText, LeadsWithTheWholeProgramAndFoldsLibraryKernelsAndSmallOnes) {
  TunedKernel fast = searched("fast", 0.5);
  fast.timing = {100, 25, 4, 4};
  fast.moves = {{.move = &moves::constants, .description = "n = 16", .pins = true}};
  fast.general_speedup = 1.5;
  const auto left = [](const char *name, double share, TunedKernel::Group group) {
    return TunedKernel{.name = name, .share = share, .skipped = "a reason", .group = group};
  };
  const std::string text = text_of({fast, left("gemm_a", 0.3, TunedKernel::library),
                                    left("gemm_b", 0.195, TunedKernel::library),
                                    left("tiny", 0.005, TunedKernel::small)});
  EXPECT_THAT(text, StartsWith("1.60x in the program's kernels"));
  EXPECT_THAT(text, ContainsRegex("fast .* 4.00x +1.50x for other values\n +2 library kernels "
                                  "+49.5%.*\n +1 small kernel "));
  EXPECT_THAT(text, Not(ContainsRegex("gemm|tiny")));
}

TEST(TuneText, TellsOfATemplatesSearchOnce) {
  std::vector kernels{searched("k<1>", 0.6), searched("k<2>", 0.3), searched("other", 0.1)};
  for (TunedKernel &kernel : kernels) {
    kernel.moves = {{.move = &moves::unroll, .description = "unroll 4"}};
    kernel.refused = {{&moves::coarsen, "its block varies"}};
  }
  kernels[1].timing = {100, 50, 2, 2};
  kernels[2].place = Span{"other.cu"};
  const std::string text = text_of(kernels);
  EXPECT_THAT(text, ContainsRegex(
                        "k<2>  k.cu:[0-9]\n +speed-up +2.00x[^\n]*\n +the rest +as for k<1>\n\n"));
  EXPECT_EQ(llvm::StringRef(text).count("its block varies"), 2);
}

TEST(TuneText, SaysWhyAMoveWasRefusedACandidateFailedOrAGainIsNotPatched) {
  const Schedule unroll{{.move = &moves::unroll, .description = "unroll 4"}};
  TunedKernel kernel = searched("k", 1);
  EXPECT_THAT(text_of({kernel}), HasSubstr("no gain beyond the noise"));
  kernel.unpatched = {unroll, {.reason = "it slows another recorded launch", .overall = {100, 50}}};
  kernel.tried = {{unroll, {Outcome::failed, "nvcc failed:\nk.cu(3): error: no such name\n"}}};
  kernel.refused = {{&moves::coarsen, "its block varies"},
                    {&moves::block_size, "its block varies"}};
  const std::string text = text_of({kernel});
  EXPECT_THAT(text, Not(HasSubstr("no gain")));
  for (const char *part :
       {"2.00x with unroll 4: it slows another", "no such name: 1 candidate, such as unroll 4",
        "elements, block-size: its block varies"})
    EXPECT_THAT(text, HasSubstr(part));
}

} // namespace
} // namespace spillway
