#pragma once

#include <span>
#include <string>
#include <string_view>

namespace spillway {

/// AMD's VLIW chips share neither code nor limits with its later ones, so they count apart.
enum class Vendor { nvidia, amd, amd_vliw, intel };

constexpr int max_block_threads = 1024;

/// What a family of chips has. A "unit" is what a block lives on: an SM, a CU, an RDNA WGP or an
/// Xe-core.
struct Architecture {
  Vendor vendor;
  std::string_view family;
  int wave_size;
  int simds;            ///< a unit
  int waves_per_simd;   ///< at most
  int registers;        ///< a lane of a SIMD, shared among its waves, at `wave_size`
  int register_granule; ///< registers are handed out in multiples of this
  int max_registers;    ///< a thread
  int shared_bytes;     ///< a unit
  int shared_granule;   ///< bytes
  int shared_reserved;  ///< bytes that the system takes from each block
  int max_blocks;       ///< a unit
  int barriers;         ///< a unit, where named barriers limit blocks; else 0
  bool scalar_registers_limit;
  int max_threads = max_block_threads; ///< a block
  int bundle_slots = 0;                ///< VLIW: the operations that a bundle can hold
  int narrowest_simd = 0;              ///< Intel: the compiler picks from this up to `wave_size`
  int shared_banks = 32;
  bool has_wgps = false;      ///< RDNA: a unit is two CUs, and a kernel may keep to one
  bool unified_agprs = false; ///< VGPRs and AGPRs share a file, and a cap of N VGPRs means 2N
};

struct Target {
  std::string name; ///< as the compiler takes it, such as `sm_90a` or `gfx942:xnack-`
  Architecture architecture;

  Vendor vendor() const { return architecture.vendor; }
};

/// Each vendor's users know these things by their own words.
struct Words {
  const char *registers;
  const char *scalar_registers; ///< empty where a binary does not count them
  const char *shared;
  const char *wave;
  const char *waves;
  const char *where;
  const char *ir;
  const char *machine;
};

Words words_for(const Target &target);

std::span<const Target> known_targets();

/// Without what only selects features: `sm_90` for `sm_90a`, and `gfx90a` for `gfx90a:xnack-`.
std::string chip_of(std::string_view name);

/// The macro that Clang defines for an AMD target: `__gfx942__`, or `__gfx11_generic__`.
std::string macro_of(const Target &target);

/// Takes any letter case. Throws InputError, with near matches, for an unknown name.
Target find_target(std::string_view name);

} // namespace spillway
