// Where the parts of a CUDA toolkit lie, which NVIDIA's installer, conda and pip each decide in
// their own way:
//
//   installer, pip's CUDA 13   ROOT/bin  ROOT/include  ROOT/lib64 or ROOT/lib
//   conda                      ROOT/bin  ROOT/targets/x86_64-linux/{include,lib}
//   pip's CUDA 12              a ROOT a package: nvidia/cuda_runtime, nvidia/cuda_cupti, and
//                              nvidia/cuda_nvcc, which has ptxas and no nvcc
#pragma once

#include "support/files.h"

#include <vector>

namespace spillway {

/// The ROOTs in the active virtual or conda environment, and in the one that holds Spillway.
std::vector<fs::path> environment_toolkits();

/// Those of `CUDA_HOME`, the environment and the system, in this order.
std::vector<fs::path> cuda_homes();

/// The same, after that of nvcc.
std::vector<fs::path> cuda_toolkits();

/// The folder under a ROOT that holds its `include` and `lib`.
fs::path target_folder(const fs::path &root);

/// What Clang needs to read CUDA.
struct CudaHeaders {
  fs::path root;
  std::vector<fs::path> folders; ///< besides `target_folder(root) / "include"`
};

/// Those of an nvcc or, with none, of the first toolkit that has them. Throws MissingTool.
CudaHeaders cuda_headers(const std::optional<fs::path> &nvcc);

} // namespace spillway
