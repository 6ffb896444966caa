#include "machine/symbol.h"
#include "support/error.h"
#include "toolchain/amp_language.h"
#include "toolchain/cuda_layouts.h"
#include "toolchain/device_libraries.h"
#include "toolchain/driver.h"
#include "toolchain/tools.h"

namespace spillway {
namespace {

/// Clang's comments in PTX spell out the source's path, and ptxas refuses an accent even there.
constexpr const char *without_comments = "-fno-verbose-asm";

Strings device_library_arguments(const Unit &unit, const Target &target, const Places &places,
                                 Strings &notes) {
  const std::string chip = chip_of(target.name);
  if (const std::string older = library_chip_for(chip); older != chip) {
    notes.push_back(fmt::format("these device libraries predate {}, so their code for {} stands "
                                "in: math functions can differ from a newer ROCm's",
                                chip, older));
    const fs::path folder = places.folder / "device-libraries";
    if (!places.folder.empty()) link_stand_in_libraries(chip, folder); // else only notes are wanted
    return {"--rocm-device-lib-path=" + folder.string()};
  }
  const Tool rocm = find_amd_device_libraries(chip);
  const Tool libclc = find_libclc();
  if (rocm.path || unit.language == Language::hip || !libclc.path)
    return {"--rocm-device-lib-path=" + rocm.require().string()};
  notes.emplace_back("built with libclc, since ROCm's device libraries were not found: register "
                     "counts can differ from ROCm's");
  return {"-nogpulib", "-Xclang", "-mlink-builtin-bitcode", "-Xclang", *libclc.path};
}

/// These chips have no calls, so the twin that Clang makes of each kernel must go once it is
/// inlined. A plain `inline` function has, as in C99, no body to inline unless it is GNU C's.
Strings vliw_arguments(const Unit &unit, const Target &target) {
  const bool cxx = std::ranges::any_of(unit.flags.others, [](const std::string &option) {
    return !match("^-(cl-)?std=.*\\+\\+", option).empty();
  });
  return {cxx ? "-fno-gnu89-inline" : "-fgnu89-inline",
          "-Xclang",
          "-mlink-builtin-bitcode",
          "-Xclang",
          find_libclc(target.name).require(),
          "-mllvm",
          "-amdgpu-internalize-symbols",
          "-fno-crash-diagnostics",
          "-S"};
}

std::string cause_in_pass(std::string_view pass, const std::string &message) {
  if (const auto node = match("Cannot select: [^=\n]*= ([A-Za-z0-9_]+)[^\n]*", message);
      !node.empty()) {
    const auto place = match(", ([^,@]+:[0-9]+):[0-9]+", node[0]);
    return fmt::format("it has no instruction for {}{}", node[1],
                       place.empty() ? "" : fmt::format(", at {}", place[1]));
  }
  if (const auto reason = match("(error in backend|LLVM ERROR): ([^\n]*)", message);
      !reason.empty())
    return std::string(reason[2]);
  if (pass.find("Register") != pass.npos)
    return "it cannot spill, so a kernel must fit 128 registers; unroll less, or keep smaller "
           "arrays";
  return fmt::format("it crashed in its pass '{}'{}", pass,
                     pass.starts_with("Finalize ISel")
                         ? ". It does so on a private array that outgrows the registers, and on a "
                           "read of volatile local memory whose value is not used"
                         : "");
}

Strings cuda_arguments(const Unit &unit, const Target &target) {
  const bool names_nvcc = uses_nvcc(unit) && !uses_nvrtc(unit) && !unit.compiler.empty();
  const CudaHeaders headers = cuda_headers(names_nvcc ? compiler_of(unit) : find_nvcc().path);
  const fs::path home = target_folder(headers.root);
  Strings arguments{"-x", "cuda", "--offload-arch=" + target.name, "--cuda-path=" + home.string(),
                    "-Wno-unknown-cuda-version"};
  if (home != headers.root) append(arguments, {"-B", headers.root / "bin"}); // for ptxas
  for (const fs::path &folder : headers.folders) append(arguments, {"-isystem", folder});
  append(arguments, {"-idirafter", installed_part("share/optional")});
  return arguments;
}

Strings output_arguments(const Unit &unit, Output output) {
  if (output == Output::object) return {"-c"};
  Strings arguments;
  if (unit.language != Language::opencl) arguments.emplace_back("--offload-device-only");
  if (unit.language == Language::hip) arguments.emplace_back("--no-gpu-bundle-output");
  if (output != Output::device_binary) arguments.emplace_back("-S");
  if (output == Output::llvm_ir || (output == Output::ir && unit.language != Language::cuda))
    arguments.emplace_back("-emit-llvm");
  // Without -c, Clang links OpenCL into a code object; for the others -c does that already.
  if (output == Output::device_binary && unit.language != Language::opencl)
    arguments.emplace_back("-c");
  return arguments;
}

} // namespace

std::string triple_option(const Target &target) {
  return target.vendor() == Vendor::amd_vliw ? "--target=r600--" : "--target=amdgcn-amd-amdhsa";
}

std::string cause_of_r600_failure(const std::string &message) {
  if (!match("unsupported call to function [^\n]*(sampler|image)", message).empty())
    return message + "\nlibclc has no images or samplers for these chips.";
  if (const auto call = match("unsupported call to function ([A-Za-z0-9_.]+)", message);
      !call.empty())
    return fmt::format("{}\nThese chips have no calls, and `{}` is not inlined: it is `noinline` "
                       "or recursive, or libclc lacks it for them.",
                       message, name_of(std::string(call[1])));
  const auto pass = match(".*Running pass '([^']*)' on function '@([^']*)'", message);
  if (pass.empty()) return message;
  return fmt::format("{}\nLLVM's R600 back end failed on {}: {}", lines_of(message).at(0), pass[2],
                     cause_in_pass(pass[1], message));
}

Strings clang_language_arguments(const Unit &unit, const Target &target) {
  switch (unit.language) {
  case Language::opencl: return {"-x", "cl", triple_option(target), "-mcpu=" + target.name};
  case Language::amp: return amp_language_arguments(AmpSide::kernels, "spillway_amp_unit");
  case Language::hip:
    return {"-x",
            "hip",
            "--offload-arch=" + target.name,
            "--rocm-path=" + find_hip().require().string(),
            fmt::format("-DSPILLWAY_WAVE_SIZE={}", contains(unit.flags.others, "-mwavefrontsize64")
                                                       ? 64
                                                       : target.architecture.wave_size),
            "-include",
            installed_part("share/hip_prelude.h")};
  default: break;
  }
  return cuda_arguments(unit, target);
}

Strings code_generator_arguments(const Unit &unit, const Build &original) {
  const Target &target = original.target;
  Strings arguments{code_generator_of(unit), "-O3", "-w", "-nogpulib", "-Xclang",
                    "-disable-llvm-passes"};
  if (target.vendor() == Vendor::amd) {
    append(arguments, {"--target=amdgcn-amd-amdhsa", "-mcpu=" + target.name,
                       "-Rpass-analysis=stack-frame-layout"});
  } else {
    const auto version = match(R"(\.version ([0-9]+)\.([0-9]))", original.ir);
    append(arguments, {"--target=nvptx64-nvidia-cuda", "-march=" + target.name, "-S",
                       "-ffp-contract=fast", without_comments});
    if (!version.empty())
      append(arguments, {"-Xclang", "-target-feature", "-Xclang",
                         fmt::format("+ptx{}{}", version[1], version[2])});
  }
  const Strings &options = unit.flags.others;
  for (size_t i = 0; i < options.size(); ++i)
    if (options[i] == "-mllvm" && i + 1 < options.size())
      append(arguments, {"-mllvm", options[++i]});
    else if (!match(
                  "^-(O|ffp-contract|m(no-)?(wavefrontsize64|cumode|tgsplit|code-object-version))",
                  options[i])
                  .empty())
      arguments.push_back(options[i]);
  return arguments;
}

// The driver's own -MD writes nothing for a device-only compile.
Strings clang_dependency_arguments(const Places &places) {
  return each_after(
      "-Xclang", {"-dependency-file", places.dependencies(), "-MT", "output", "-sys-header-deps"});
}

Strings clang_remark_arguments(const Places &places) {
  return each_after("-Xclang",
                    {"-opt-record-file", places.remarks(), "-opt-record-passes", "^loop-unroll$"});
}

Strings each_after(const char *option, const Strings &words) {
  Strings all;
  for (const std::string &word : words) append(all, {option, word});
  return all;
}

Invocation invoke_clang(const Unit &unit, const Target &target, Output output,
                        const Places &places) {
  Invocation invocation;
  Strings &arguments = invocation.command.arguments;
  // ROCm's OpenCL runtime and hipcc both default to -O3. The user's options come later and win.
  arguments = {compiler_of(unit), "-O3", "-gline-tables-only"};
  append(arguments, clang_language_arguments(unit, target));
  if (target.vendor() == Vendor::amd) {
    append(arguments, device_library_arguments(unit, target, places, invocation.notes));
    arguments.emplace_back("-Rpass-analysis=stack-frame-layout");
  }
  if (target.vendor() == Vendor::amd_vliw) append(arguments, vliw_arguments(unit, target));
  if (target.vendor() == Vendor::nvidia) arguments.emplace_back(without_comments);
  append(arguments, unit.flags.others);
  append(arguments, preprocessor_arguments(unit.flags));
  append(arguments, output_arguments(unit, output));
  append(arguments, clang_dependency_arguments(places));
  append(arguments, {"-w", "-o", places.output(), unit.source});
  invocation.for_remarks = clang_remark_arguments(places);
  return invocation;
}

} // namespace spillway
