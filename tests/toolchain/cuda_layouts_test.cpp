#include "harness/harness.h"
#include "toolchain/build.h"
#include "toolchain/cuda_layouts.h"

namespace spillway {
namespace {

class CudaLayouts : public InFolder {
protected:
  fs::path program(const fs::path &name, const std::string &script = "") const {
    const fs::path file = write(name, "#!/bin/sh\n" + script);
    fs::permissions(file, fs::perms::owner_all);
    return file;
  }

  void link(const fs::path &name, const fs::path &to) const {
    fs::create_directories((folder / name).parent_path());
    fs::create_symlink(to, folder / name);
  }

  /// With no other environment active, and no toolkit on the PATH.
  static std::string doctor(std::map<std::string, std::string> variables) {
    for (const char *name : {"VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH",
                             "SPILLWAY_NVCC", "SPILLWAY_NVDISASM", "SPILLWAY_CUPTI"})
      variables.try_emplace(name, "");
    variables["PATH"] = variables["OCL_ICD_VENDORS"] = "/nonexistent";
    return spillway({"doctor", "--format", "json"}, variables).output;
  }

  void expect_a_clean_parse(const std::string &compiler) const {
    const Unit unit{.source = write("k.cu",
                                    "#include <cuda/std/limits>\n"
                                    "__global__ void k(int *v) {\n"
                                    "  v[threadIdx.x] = cuda::std::numeric_limits<int>::max();\n}"),
                    .compiler = compiler};
    const SourceModel model = read_source_model(unit, find_target("sm_90"));
    EXPECT_EQ(model.first_error, "");
    EXPECT_EQ(model.kernels.size(), 1);
  }

  static fs::path real_headers() {
    return target_folder(cuda_root(find_nvcc().require())) / "include";
  }

  const fs::path packages = "venv/lib/python3.12/site-packages/nvidia";
};

TEST_F(CudaLayouts, TheToolsOfAVirtualOrCondaEnvironmentAreFound) {
  EXPECT_THAT(doctor({{"VIRTUAL_ENV", folder / "venv"}}), Not(HasSubstr(folder.string())));
  for (const fs::path &file :
       {program(packages / "cu13/bin/nvcc"), write(packages / "cuda_cupti/lib/libcupti.so.12", "")})
    EXPECT_THAT(doctor({{"VIRTUAL_ENV", folder / "venv"}}), HasSubstr(file.string()));

  write("conda/conda-meta/history", "");
  for (const fs::path &file :
       {program("conda/bin/nvcc"), write("conda/targets/x86_64-linux/lib/libcupti.so.12", "")})
    EXPECT_THAT(doctor({{"CONDA_PREFIX", folder / "conda"}}), HasSubstr(file.string()));
}

TEST_F(CudaLayouts, CuptiIsNoNewerThanTheDriver) {
  write(packages / "cu13/lib/libcupti.so.13", "");
  write("toolkit/extras/CUPTI/lib64/libcupti.so.12", "");
  write("driver.c", "int cuDriverGetVersion(int *version) { *version = VERSION; return 0; }");
  for (const int major : {12, 13}) {
    must_run({"cc", "-shared", "-fPIC", fmt::format("-DVERSION={}040", major), "driver.c", "-o",
              "libcuda.so.1"});
    EXPECT_THAT(doctor({{"VIRTUAL_ENV", folder / "venv"},
                        {"CUDA_HOME", folder / "toolkit"},
                        {"LD_LIBRARY_PATH", folder}}),
                HasSubstr(fmt::format("libcupti.so.{}", major)));
  }
}

TEST_F(CudaLayouts, ClangFindsCondasHeaders) {
  REQUIRE_TOOL(find_nvcc());
  link("conda/targets/x86_64-linux/include", real_headers());
  link("conda/targets/x86_64-linux/bin/nvcc", program("conda/bin/nvcc"));
  expect_a_clean_parse(folder / "conda/bin/nvcc");
}

TEST_F(CudaLayouts, ClangFindsTheHeadersBehindAWrapper) {
  REQUIRE_TOOL(find_nvcc());
  write("other/bin/nvcc.profile", "");
  const fs::path other = program("other/bin/nvcc");
  EXPECT_EQ(cuda_root(program("plain/bin/nvcc", fmt::format(R"(exec {} "$@")", other.string()))),
            folder / "other");
  expect_a_clean_parse(program("indirect/bin/nvcc", R"(exec $CUDA_HOME/bin/nvcc "$@")"));
}

TEST_F(CudaLayouts, PipsCuda12HasItsHeadersInSeveralPackages) {
  write(packages / "cuda_nvcc/include/crt/host_defines.h", "");
  write(packages / "cuda_nvcc/bin/nvcc.profile", "");
  EXPECT_THAT(cuda_headers(program(packages / "cuda_nvcc/bin/nvcc")).folders,
              ElementsAre(folder / packages / "cuda_runtime/include",
                          folder / packages / "cuda_cccl/include"));
}

TEST_F(CudaLayouts, TheHeadersOfPackagesAreNotTheUsers) {
  for (const char *file : {"venv/lib/python3.12/site-packages/nvidia/cuda_cccl/include/cub/cub.cuh",
                           "venv/lib/python3.12/site-packages/torch/include/ATen/ATen.h",
                           "conda/targets/x86_64-linux/include/cuda_fp16.h"})
    EXPECT_TRUE(is_system_path(folder / file)) << file;
  EXPECT_FALSE(is_system_path(folder / "venv/lib/python3.12/site-packages/mine/kernel.cu"));
}

} // namespace
} // namespace spillway
