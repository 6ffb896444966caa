// Other inputs for a program, made by changing the floats on their way to the device.
#pragma once

#include "verify/numbers.h"

#include <array>
#include <map>
#include <span>

namespace spillway {

struct DataVariation {
  enum Kind : uint8_t {
    none,
    mantissas,
    signs,
    larger,
    smaller,
    // These change no upload.
    dirty_memory, ///< new device memory holds a pattern and not zeros
    slow_main_stream,
    slow_side_streams,
  };
  static constexpr std::array names{"none",
                                    "mantissas",
                                    "signs",
                                    "larger",
                                    "smaller",
                                    "dirty-memory",
                                    "slow-main-stream",
                                    "slow-side-streams"};

  Kind kind = none;
  uint64_t seed = 0;
  /// The uploads to change, by the hash of their bytes. Data that the host derives from varied
  /// results have another hash, and so are not varied twice.
  std::map<std::string, Number> uploads;
  /// A float's fate depends on its value and not on its place, so that two programs which upload
  /// the same values in other pieces or another order get the same data.
  bool by_value = false;
  /// Also moves each float by a few units in its last place, to show how far that moves the
  /// results.
  bool nudged = false;

  /// Changes an upload in place. Zeros, infinities and NaNs stay, and sorted data stay sorted.
  void apply(std::span<char> bytes, const std::string &hash) const;
  char fill_of_new_memory() const { return kind == dirty_memory ? 0x3c : 0; }
};

} // namespace spillway
