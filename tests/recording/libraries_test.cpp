#include "harness/harness.h"
#include "project/project.h"
#include "recording/libraries.h"

#if __has_include(<cupti.h>)
#include "recording/cuda/allocations.h"
#endif

namespace spillway {
namespace {

using Libraries = InFolder;

TEST_F(Libraries, AreKnownByWhatLaunchesTheirKernels) {
  const KernelChoice choice("", outside.path());
  const fs::path packages = "/env/lib/python3.12/site-packages";
  EXPECT_EQ(choice.library_of("/cuda/lib64/libcublasLt.so.13", "sm90_xmma_gemm"), "cuBLAS");
  EXPECT_EQ(choice.library_of(packages / "torch/lib/libtorch_cuda.so", "_Z4fillv"), "PyTorch");
  EXPECT_EQ(choice.library_of(packages / "torch/lib/libtorch_cuda.so", "triton_poi_0"), "Triton");
  EXPECT_EQ(choice.library_of(folder / "cache/__triton_launcher.so", "add"), "Triton");
  EXPECT_EQ(choice.library_of(packages / "cuda/driver.so", "_ZN8__main__3addB2v1B4cw51E"), "Numba");
  EXPECT_EQ(choice.library_of(folder / "build/libtorch_cuda.so", "_Z4fillv"), "");
  EXPECT_EQ(choice.library_of("/elsewhere/app", "_Z4fillv"), "");
  EXPECT_EQ(KernelChoice("gemm", outside.path()).library_of("/cuda/libcublas.so", "gemm"), "");
  EXPECT_THAT(why_not_tuned("Triton", ""), HasSubstr("spillway explain ~/.triton/cache"));
  EXPECT_THAT(why_not_tuned("cuBLAS", "/cuda/libcublas.so"),
              HasSubstr("spillway explain /cuda/libcublas.so"));
}

TEST_F(Libraries, APackagesKernelIsKeptOnlyIfTheProjectHasItsName) {
  write("src/own.cu", "struct Square {};\n__global__ void fill() {}\n");
  write("run.py", "k = RawKernel('''__global__ void pool() {}''')\n");
  Project project;
  project.add_folder(folder);
  KernelChoice::leave_own_names(outside.path(), project.names());
  const KernelChoice choice("", outside.path());
  const fs::path packages = "/env/lib/python3.12/site-packages";
  EXPECT_EQ(choice.library_of(packages / "own.cpython-312.so", "_Z4fillv"), "");
  EXPECT_EQ(choice.library_of(packages / "flash/ops.so", "_Z6attendv"), "flash");
  EXPECT_EQ(choice.library_of(packages / "cupy_backends/driver.so", "pool"), "");
  EXPECT_EQ(choice.library_of(packages / "cupy_backends/driver.so", "scan"), "CuPy");
  EXPECT_EQ(choice.library_of(folder / "app", "_ZN3cub4sortIfEEvv"), "CUB or Thrust");
  EXPECT_EQ(choice.library_of(folder / "app", "_ZN3cub4eachI6SquareEEvv"), "");
}

#if __has_include(<cupti.h>)
TEST(Allocations, MappedPiecesAreOneUntilTheyAreUnmapped) {
  Allocations all;
  for (const uint64_t piece : {3000, 1000, 2000}) {
    const cuMemSetAccess_params call{piece, 1000};
    all.note(CUPTI_DRIVER_TRACE_CBID_cuMemSetAccess, &call, nullptr);
  }
  EXPECT_EQ(all.find(3500)->address, 1000);
  EXPECT_EQ(all.find(3500)->size, 3000);
  const cuMemUnmap_params middle{2000, 1000};
  all.note(CUPTI_DRIVER_TRACE_CBID_cuMemUnmap, &middle, nullptr);
  EXPECT_EQ(all.find(2500), nullptr);
  EXPECT_EQ(all.find(1500)->size, 1000);
  EXPECT_EQ(all.find(3500)->address, 3000);
}

TEST(Allocations, EndWithTheirOwnContextAlone) {
  Allocations all;
  std::array<char, 2> contexts{};
  for (CUdeviceptr address = 1000; char &context : contexts) {
    const cuMemAlloc_v2_params call{&address, 100};
    all.note(CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2, &call, reinterpret_cast<CUcontext>(&context));
    address += 1000;
  }
  all.forget(reinterpret_cast<CUcontext>(&contexts[1]));
  EXPECT_TRUE(all.note_pointer(1000));
  EXPECT_FALSE(all.find(1000)->is_arena);
  EXPECT_TRUE(all.note_pointer(1050));
  EXPECT_TRUE(all.find(1000)->is_arena);
  EXPECT_FALSE(all.note_pointer(2000));
}
#endif

} // namespace
} // namespace spillway
