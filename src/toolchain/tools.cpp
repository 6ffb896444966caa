#include "toolchain/tools.h"

#include "support/error.h"
#include "support/shared_library.h"
#include "support/text.h"
#include "toolchain/cuda_layouts.h"

namespace spillway {
namespace {

using Paths = std::vector<fs::path>;

Paths homes(std::initializer_list<const char *> variables, const Paths &usual) {
  Paths all;
  for (const char *variable : variables)
    if (const auto value = environment(variable)) all.emplace_back(*value);
  append(all, usual);
  return all;
}

Paths rocm_homes() {
  return homes({"ROCM_PATH"}, {"/opt/rocm", installed_part("deps/rocm"), "/usr"});
}

/// The first `home / place` for which `home / place / proof` exists.
std::optional<fs::path> first_of(const Paths &folders, const Paths &places,
                                 const fs::path &proof = {}) {
  for (const fs::path &home : folders)
    for (const fs::path &place : places)
      if (std::error_code ignored;
          fs::exists(proof.empty() ? home / place : home / place / proof, ignored))
        return fs::weakly_canonical(home / place);
  return std::nullopt;
}

std::optional<fs::path> first_program(const Strings &names, const Paths &folders) {
  for (const std::string &name : names) {
    if (auto found = find_on_path(name)) return found;
    for (const fs::path &folder : folders)
      if (auto found = find_on_path((folder / "bin" / name).string())) return found;
  }
  return std::nullopt;
}

/// SPILLWAY_NVCC and its like name a tool outright; no other is tried then.
std::optional<fs::path> program(const char *variable, const Strings &names, const Paths &folders) {
  const auto chosen = environment(variable);
  return chosen ? find_on_path(*chosen) : first_program(names, folders);
}

/// The major version of CUDA that the driver supports.
std::optional<int> driver_major() {
  try {
    int version = 0;
    if (SharedLibrary("libcuda.so.1", "").find<int(int *)>("cuDriverGetVersion")(&version) != 0)
      return std::nullopt;
    return version / 1000;
  } catch (const MissingTool &) {
    return std::nullopt;
  }
}

/// The environment's comes first: PyTorch loads that one too, and a process should hold only one.
std::optional<fs::path> first_cupti(const Strings &files) {
  Paths places;
  for (const char *folder :
       {"lib64", "lib", "targets/x86_64-linux/lib", "extras/CUPTI/lib64", "lib/x86_64-linux-gnu"})
    for (const std::string &file : files) places.push_back(fs::path(folder) / file);
  Paths folders = environment_toolkits();
  append(folders, cuda_toolkits());
  return first_of(folders, places);
}

/// A CUPTI works with the driver of its own major version, and with later ones.
std::optional<fs::path> cupti_for_driver() {
  if (const auto chosen = environment("SPILLWAY_CUPTI"))
    return first_of({fs::current_path()}, {*chosen});
  if (driver_major() == 12)
    if (auto older = first_cupti({"libcupti.so.12"})) return older;
  return first_cupti({"libcupti.so.13", "libcupti.so.12", "libcupti.so"});
}

/// Any environment's, since a recorded program need not be of the active one.
bool is_header_of_package(const std::string &file) {
  return !match("/(site|dist)-packages/(nvidia|torch/include|cupy/_core/include)/|"
                "/targets/x86_64-linux/include/|/x86_64-conda-linux-gnu/",
                file)
              .empty();
}

} // namespace

const fs::path &Tool::require() const {
  if (!path) throw MissingTool("{} was not found. It is needed to {}: {}", name, purpose, remedy);
  return *path;
}

Tool find_nvcc() {
  return {"nvcc", "compile CUDA", "install the CUDA toolkit and put nvcc on PATH, or set CUDA_HOME",
          program("SPILLWAY_NVCC", {"nvcc"}, cuda_homes())};
}

Tool find_ptxas() {
  const Tool nvcc = find_nvcc();
  return {"ptxas", "assemble PTX", nvcc.remedy,
          nvcc.path
              ? find_on_path((cuda_root(*nvcc.path) / "bin/ptxas").string())
              : first_program({"ptxas"}, environment("SPILLWAY_NVCC") ? Paths{} : cuda_homes())};
}

Tool find_nvdisasm() {
  return {"nvdisasm", "list NVIDIA machine code",
          "install the CUDA toolkit's cuda-nvdisasm package, or PyPI's nvidia-cuda-nvdisasm",
          program("SPILLWAY_NVDISASM", {"nvdisasm"}, cuda_toolkits())};
}

Tool find_cupti() {
  return {"CUPTI", "record CUDA programs",
          "install the CUDA toolkit's cuda-cupti package, or PyPI's nvidia-cuda-cupti",
          cupti_for_driver()};
}

Tool find_compute_sanitizer() {
  return {"compute-sanitizer", "let verify find stray reads and races in shared memory",
          "install the CUDA toolkit's cuda-sanitizer package",
          program("SPILLWAY_COMPUTE_SANITIZER", {"compute-sanitizer"}, cuda_toolkits())};
}

Tool find_clang() {
  Paths folders;
  for (const fs::path &home : rocm_homes()) folders.push_back(home / "llvm");
  std::optional<fs::path> path = program("SPILLWAY_CLANG", {"amdclang", "clang-22"}, folders);
  if (!path) path = program("SPILLWAY_CLANG", {"clang"}, folders);
  return {"clang", "compile for AMD GPUs", "install ROCm, or run `apt install clang-22 lld-22`",
          path};
}

Tool find_amp_clang() {
  return {"clang++-22", "compile C++ AMP", "run `apt install clang-22 lld-22`",
          program("SPILLWAY_AMP_CLANG", {"clang++-22"}, {})};
}

Tool find_amd_device_libraries(const std::string &chip) {
  const std::string proof =
      chip.empty() ? "ocml.bc" : fmt::format("oclc_isa_version_{}.bc", chip.substr(3));
  return {chip.empty() ? "ROCm device libraries" : "A ROCm device library for " + chip,
          "compile HIP, and OpenCL C as ROCm does",
          "install ROCm, or conda-forge's rocm-device-libs and set ROCM_PATH",
          first_of(rocm_homes(),
                   {"amdgcn/bitcode", "lib/amdgcn/bitcode", "lib/x86_64-linux-gnu/amdgcn/bitcode"},
                   proof)};
}

Tool find_libclc(const std::string &chip) {
  if (!chip.empty())
    return {"libclc for " + chip, "compile OpenCL C for AMD's VLIW chips",
            "run `apt install libclc-22`",
            first_of({"/usr/lib/clc", "/usr/share/clc"}, {chip + "-r600--.bc"})};
  return {"libclc", "compile OpenCL C without ROCm's device libraries",
          "run `apt install libclc-22`",
          first_of({"/usr/lib/clc", "/usr/share/clc"}, {"amdgcn-amd-amdhsa.bc"})};
}

Tool find_hip() {
  return {"HIP headers", "compile HIP", "install ROCm, or run `apt install libamdhip64-dev`",
          first_of(rocm_homes(), {"."}, "include/hip/hip_runtime.h")};
}

Tool find_glslang() {
  return {"glslangValidator", "compile HLSL and GLSL",
          "run `apt install glslang-tools`, or install the Vulkan SDK",
          program("SPILLWAY_GLSLANG", {"glslangValidator", "glslang"}, homes({"VULKAN_SDK"}, {}))};
}

Tool find_spirv_tools() {
  return {"spirv-dis", "read SPIR-V", "run `apt install spirv-tools`, or install the Vulkan SDK",
          program("SPILLWAY_SPIRV_DIS", {"spirv-dis"}, homes({"VULKAN_SDK"}, {}))};
}

Tool find_radv() {
  const auto chosen = environment("SPILLWAY_RADV");
  return {"RADV", "compile shaders for AMD GPUs",
          "run `apt install mesa-vulkan-drivers`, or name libvulkan_radeon.so in SPILLWAY_RADV",
          chosen
              ? first_of({fs::current_path()}, {*chosen})
              : first_of({"/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib", "/usr/local/lib"},
                         {"libvulkan_radeon.so"})};
}

Tool find_ocloc() {
  return {"ocloc", "compile OpenCL C for Intel GPUs",
          "run `apt install intel-opencl-icd`, or install Intel's intel-ocloc package",
          program("SPILLWAY_OCLOC", {"ocloc"}, {})};
}

bool is_system_path(const fs::path &file) {
  static const Paths roots = [] {
    Paths all{"/usr/include",          "/usr/lib",           "/usr/local/include", "/opt/rocm",
              installed_part("share"), installed_part("amp")};
    for (const fs::path &toolkit : cuda_toolkits())
      append(all, {toolkit / "include", toolkit / "targets"});
    for (fs::path &root : all) root = fs::weakly_canonical(root);
    return all;
  }();
  const fs::path real = fs::weakly_canonical(file);
  return is_header_of_package(real) ||
         std::ranges::any_of(roots, [&](const fs::path &root) { return is_inside(real, root); });
}

} // namespace spillway
