// LLVM passes that lower a kernel's register pressure. They run on optimised IR, and only the code
// generator comes after them. LLVM's headers stay behind this one.
#pragma once

#include "target/target.h"

#include <string>

namespace spillway {

struct PassOptions {
  int relief = 0;          ///< the registers to take off the peak
  bool scalarise = false;  ///< AMD: values that are the same across a wave go to SGPRs
  int most_operations = 0; ///< that a value may take to be made again; 0 for no recomputing
  int shared_bytes = 0;    ///< that demotion may add; 0 for none
  int block_threads = 0;   ///< needed with `shared_bytes`. A larger launch then fails

  auto operator<=>(const PassOptions &) const = default;
};

/// How many values, or arrays, each pass moved.
struct PassCounts {
  int scalarised = 0;
  int recomputed = 0;
  int reloaded = 0;
  int demoted = 0;
  int demoted_arrays = 0;

  bool operator==(const PassCounts &) const = default;
};

/// Rewrites one kernel of a module of LLVM IR, in place.
PassCounts run_passes(std::string &module, const std::string &kernel, Vendor vendor,
                      const PassOptions &options);

} // namespace spillway
