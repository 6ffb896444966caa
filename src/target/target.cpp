#include "target/target.h"

#include "support/error.h"
#include "support/text.h"

namespace spillway {
namespace {

constexpr int kib = 1024;

// Sources: allocation granules, block and barrier limits from the toolkit's cuda_occupancy.h; warps
// and shared memory an SM from CCCL's cuda/__device/arch_traits.h. That lacks sm_72, which has the
// limits of sm_70, and sm_101, which CUDA 13 renamed to sm_110.
constexpr Architecture sm(std::string_view family, int warps, int shared_kib, int blocks,
                          int barriers = 0) {
  const bool before_ampere = family == "Volta" || family == "Turing";
  return {.vendor = Vendor::nvidia,
          .family = family,
          .wave_size = 32,
          .simds = 4,
          .waves_per_simd = warps / 4,
          .registers = 512,
          .register_granule = 8,
          .max_registers = 255,
          .shared_bytes = shared_kib * kib,
          .shared_granule = before_ampere ? 256 : 128,
          .shared_reserved = before_ampere ? 0 : kib,
          .max_blocks = blocks,
          .barriers = barriers,
          .scalar_registers_limit = false};
}

// Source: LLVM 22's AMDGPU back end, against whose own occupancy the tests sweep every row.
// A block of several waves takes one of 16 barriers a CU, and a WGP is two CUs.
constexpr Architecture gfx(std::string_view family, int waves, int registers, int granule,
                           int lds_kib, int banks = 32) {
  const bool rdna = family.starts_with("RDNA");
  return {.vendor = Vendor::amd,
          .family = family,
          .wave_size = rdna ? 32 : 64,
          .simds = 4,
          .waves_per_simd = waves,
          .registers = registers,
          .register_granule = granule,
          .max_registers = rdna ? 256 : registers,
          .shared_bytes = lds_kib * kib,
          .shared_granule = 1, // LLVM does not round LDS up to the hardware's granule
          .shared_reserved = 0,
          .max_blocks = rdna ? 32 : 16,
          .barriers = 0,
          .scalar_registers_limit = !rdna,
          .shared_banks = banks,
          .has_wgps = rdna,
          .unified_agprs = !rdna && registers > 256};
}

// It has RDNA's waves, but no WGPs: a CU has four SIMDs. A thread can take a SIMD's whole file.
// The count of banks is from AMD's Composable Kernel.
constexpr Architecture gfx125() {
  Architecture chip = gfx("GFX12.5", 16, 1024, 16, 320, 64);
  chip.wave_size = 32;
  chip.scalar_registers_limit = chip.unified_agprs = false;
  return chip;
}

// Source: AMD's OpenCL optimization guide, on Evergreen and Northern Islands. Of a CU's 256
// registers a lane, 8 are clause temporaries. The sizes of waves are those of Mesa's r600 driver.
constexpr Architecture vliw(std::string_view family, int slots, int wave_size = 64) {
  return {.vendor = Vendor::amd_vliw,
          .family = family,
          .wave_size = wave_size,
          .simds = 1,
          .waves_per_simd = 32,
          .registers = 248,
          .register_granule = 1,
          .max_registers = 128,
          .shared_bytes = 32 * kib,
          .shared_granule = 1,
          .max_blocks = 8,
          .max_threads = 256,
          .bundle_slots = slots};
}

// Source: Intel's GPU Occupancy Calculator. A vector engine is a SIMD here, and a hardware thread a
// wave, which has 128 registers, or 256 in the large mode that halves the waves.
constexpr Architecture xe(std::string_view family, int engines, int waves, int slm_kib,
                          int barriers, int max_threads, int narrowest_simd = 8) {
  return {.vendor = Vendor::intel,
          .family = family,
          .wave_size = 32,
          .simds = engines,
          .waves_per_simd = waves,
          .registers = 128 * waves,
          .register_granule = 128,
          .max_registers = 256,
          .shared_bytes = slm_kib * kib,
          .shared_granule = kib,
          .max_blocks = engines * waves,
          .barriers = barriers,
          .max_threads = max_threads,
          .narrowest_simd = narrowest_simd};
}

struct Row {
  std::string_view names;
  Architecture architecture;
};

// A generic target stands in the row whose limits LLVM gives it.
constexpr std::array rows{
    Row{"sm_70 sm_72", sm("Volta", 64, 96, 32)},
    Row{"sm_75", sm("Turing", 32, 64, 16)},
    Row{"sm_80", sm("Ampere", 64, 164, 32)},
    Row{"sm_86 sm_88", sm("Ampere", 48, 100, 16)},
    Row{"sm_87", sm("Ampere", 48, 164, 16)},
    Row{"sm_89", sm("Ada", 48, 100, 24)},
    Row{"sm_90", sm("Hopper", 64, 228, 32, 64)},
    Row{"sm_100", sm("Blackwell", 64, 228, 32, 64)},
    Row{"sm_103", sm("Blackwell", 64, 228, 32, 32)}, // CUDA said 64 barriers before 13.3
    Row{"sm_101 sm_110", sm("Blackwell", 48, 228, 24, 24)},
    Row{"sm_120 sm_121", sm("Blackwell", 48, 100, 24, 24)},
    Row{"gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c gfx9-generic", gfx("GCN 5", 10, 256, 4, 64)},
    Row{"gfx908", gfx("CDNA 1", 10, 256, 4, 64)},
    Row{"gfx90a", gfx("CDNA 2", 8, 512, 8, 64)},
    Row{"gfx942 gfx9-4-generic", gfx("CDNA 3", 8, 512, 8, 64)},
    Row{"gfx950", gfx("CDNA 4", 8, 512, 8, 160, 64)},
    Row{"gfx1010 gfx1011 gfx1012 gfx1013 gfx10-1-generic", gfx("RDNA 1", 20, 1024, 8, 128)},
    Row{"gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 gfx10-3-generic",
        gfx("RDNA 2", 16, 1024, 16, 128)},
    Row{"gfx1100 gfx1101 gfx1151", gfx("RDNA 3", 16, 1536, 24, 128)},
    Row{"gfx1102 gfx1103 gfx1150 gfx1152 gfx1153 gfx11-generic", gfx("RDNA 3", 16, 1024, 16, 128)},
    Row{"gfx1200 gfx1201 gfx12-generic", gfx("RDNA 4", 16, 1536, 24, 128)},
    Row{"gfx1250 gfx1251", gfx125()},
    Row{"cedar palm", vliw("Evergreen", 5, 32)},
    Row{"redwood juniper cypress hemlock sumo sumo2", vliw("Evergreen", 5)},
    Row{"caicos turks barts", vliw("Northern Islands", 5)},
    Row{"cayman aruba", vliw("Northern Islands", 4)},
    Row{"skl kbl cfl", xe("Gen9", 8, 7, 64, 32, 256)},
    Row{"icllp", xe("Gen11", 8, 7, 64, 32, 256)},
    Row{"tgllp rkl adl-s adl-p adl-n dg1", xe("Xe-LP", 16, 7, 64, 64, 512)},
    Row{"dg2 acm-g10 acm-g11 acm-g12", xe("Xe-HPG", 16, 8, 128, 128, 1024)},
    Row{"pvc", xe("Xe-HPC", 8, 8, 128, 64, 1024, 16)},
};

} // namespace

std::string chip_of(std::string_view name) {
  const auto parts = match("^(sm_[0-9]+)[af]$|^(gfx[^:]+):", name);
  if (parts.empty()) return std::string(name);
  return std::string(parts[1].empty() ? parts[2] : parts[1]);
}

std::string macro_of(const Target &target) {
  return fmt::format("__{}__", replaced(chip_of(target.name), "-", "_"));
}

std::span<const Target> known_targets() {
  static const std::vector<Target> targets = [] {
    std::vector<Target> all;
    for (const Row &row : rows)
      for (const std::string &name : split_arguments(row.names))
        all.push_back({name, row.architecture});
    return all;
  }();
  return targets;
}

Words words_for(const Target &target) {
  constexpr std::array<Words, 4> by_vendor{
      {{"registers", "", "shared memory", "warp", "warps", "an SM", "ptx", "sass"},
       {"VGPRs", "SGPRs", "LDS", "wave", "waves", "a SIMD", "ir", "isa"},
       {"registers", "", "LDS", "wave", "waves", "a CU", "ir", "isa"},
       {"GRFs", "", "SLM", "hardware thread", "hardware threads", "an Xe-core", "ir", "isa"}}};
  return by_vendor.at(static_cast<size_t>(target.vendor()));
}

Target find_target(std::string_view name) {
  const std::string wanted = lower_case(trim(name));
  Strings names;
  for (const Target &target : known_targets()) {
    if (target.name == chip_of(wanted)) return {wanted, target.architecture};
    names.push_back(target.name);
  }
  Strings of_family;
  for (const Target &target : known_targets())
    if (lower_case(target.architecture.family) == wanted) of_family.push_back(target.name);
  if (!of_family.empty())
    throw InputError("{} is a family; name one of its chips: {}", name, join(of_family, ", "));
  throw InputError("unknown target '{}'; {}", name, suggest(wanted, names));
}

} // namespace spillway
