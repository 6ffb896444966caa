// GPU code goes into the sections and containers that the vendors' compilers use, where their
// tools, and `spillway explain`, find it.
#include "amp/driver/driver.h"
#include "support/error.h"
#include "toolchain/tools.h"

namespace spillway::amp {
namespace {

// The values of `Vendor` in spillway/amp/abi.h.
constexpr int nvidia_code = 1;
constexpr int amd_code = 2;

/// Every target's machine code, and the PTX from which the driver makes that of other GPUs.
void make_fat_binary(const std::vector<GpuCode> &code, const TempDir &scratch) {
  Command command{{cuda_root(find_ptxas().require()) / "bin/fatbinary", "-64", "--create=nvidia"},
                  scratch.path()};
  for (const GpuCode &one : code)
    for (const auto &[kind, file] : {std::pair{"elf", one.binary}, {"ptx", one.ptx}})
      command.arguments.push_back(fmt::format("--image3=kind={},sm={},file={}", kind,
                                              one.target.name.substr(3), file.filename().string()));
  if (const Exit exit = run(command); !exit.ok())
    throw Error("fatbinary {}:\n{}", exit.describe(), exit.output);
}

/// Clang's offload bundle, of one entry: its offset, its size and its name.
std::string bundle(const GpuCode &code, const std::string &label) {
  const std::string name = "hipv4-amdgcn-amd-amdhsa--" + code.target.name;
  return fmt::format(R"(.section .hip_fatbin,"a"
.p2align 12
{0}_bundle: .ascii "__CLANG_OFFLOAD_BUNDLE__"
.quad 1, {0} - {0}_bundle, {0}_end - {0}, {1}
.ascii "{2}"
.p2align 12
{0}: .incbin "{3}"
{0}_end:
)",
                     label, name.size(), name, code.binary.filename().string());
}

} // namespace

std::string images_assembly(const std::string &symbol, const std::vector<GpuCode> &code,
                            const TempDir &scratch) {
  std::string data;
  std::string rows;
  const auto add_row = [&](int vendor, const std::string &targets, const std::string &label,
                           bool takes_any_alignment) {
    data += fmt::format(".section .rodata\n{}_name: .asciz \"{}\"\n", label, targets);
    rows += fmt::format(".quad {0}, {1}_name, {1}, {2:d}\n", vendor, label, takes_any_alignment);
  };
  std::vector<GpuCode> nvidia;
  Strings nvidia_names;
  for (const GpuCode &one : code) {
    if (one.target.vendor() == Vendor::nvidia) {
      nvidia.push_back(one);
      nvidia_names.push_back(one.target.name);
      continue;
    }
    const std::string label = fmt::format(".Lamd{}", &one - code.data());
    data += bundle(one, label);
    add_row(amd_code, one.target.name, label, true);
  }
  if (!nvidia.empty()) {
    make_fat_binary(nvidia, scratch);
    data += ".section .nv_fatbin,\"a\"\n.p2align 3\n.Lnvidia: .incbin \"nvidia\"\n";
    add_row(nvidia_code, join(nvidia_names, ", "), ".Lnvidia",
            nvidia.front().unaligned_ptx.empty());
  }
  // Few programs ever need it, so it stays PTX, and outside the container that tools read.
  for (const GpuCode &one : nvidia) {
    if (one.unaligned_ptx.empty()) continue;
    const std::string label = fmt::format(".Lunaligned{}", &one - nvidia.data());
    data += fmt::format(".section .rodata\n{}: .incbin \"{}\"\n.byte 0\n", label,
                        one.unaligned_ptx.filename().string());
    add_row(nvidia_code, one.target.name, label, true);
  }
  return fmt::format(R"({0}.section .data.rel.ro,"aw"
.p2align 3
.globl {1}
.hidden {1}
{1}:
{2}.quad 0, 0, 0, 0
.section .note.GNU-stack,"",@progbits
)",
                     data, symbol, rows);
}

} // namespace spillway::amp
