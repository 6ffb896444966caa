#pragma once

#include <span>
#include <string>
#include <string_view>

namespace spillway {

enum class Vendor { nvidia, amd };

/// What a family of chips has. A "unit" is what a block lives on: an SM, a CU or an RDNA WGP.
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
};

struct Target {
  std::string name; ///< as the compiler takes it, such as `sm_90a` or `gfx942:xnack-`
  Architecture architecture;

  Vendor vendor() const { return architecture.vendor; }
};

constexpr int max_block_threads = 1024;

std::span<const Target> known_targets();

/// Takes any letter case. Throws InputError, with near matches, for an unknown name.
Target find_target(std::string_view name);

} // namespace spillway
