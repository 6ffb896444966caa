// Adds calls of the functions in share/probes.cu to a kernel's PTX. Nothing is taken out, and no
// value changes.
#pragma once

#include "profile/ptx_program.h"

#include <functional>

namespace spillway {

/// New text, by the offset that it goes before. Texts for one place stay in their order.
using Insertions = std::multimap<size_t, std::string>;
std::string with_inserted(std::string_view text, const Insertions &insertions);

class CountingProbes {
public:
  /// `library` is the PTX of the probes.
  CountingProbes(const PtxProgram &program, std::string_view library);

  /// For each step of the program.
  std::vector<Counts> counts_from(const std::vector<uint64_t> &counters) const;

  std::string ptx;

private:
  std::vector<int> block_probes_; ///< by step
  std::vector<int> own_probes_;   ///< by step; -1 for none
};

/// Reads the clock wherever the kernel enters or leaves the steps that `is_inside` picks. A step
/// with no answer goes with the one before, and a function with its call. Nothing if it picks none.
std::optional<std::string>
with_timing_probes(const PtxProgram &program, std::string_view library,
                   const std::function<std::optional<bool>(const IrStep &)> &is_inside);

/// The part of the warps' time that they spent inside.
double share_from(const std::vector<uint64_t> &counters);

/// From what a kernel with counting probes left.
AtomicHeat atomics_from(const std::vector<uint64_t> &counters);
/// Of global memory, each once. Its standard error is 3%.
double distinct_sectors_from(const std::vector<uint64_t> &counters);

} // namespace spillway
