// What holds the registers at a point of a kernel.
#pragma once

#include "analysis/naming.h"

namespace spillway {

/// The values of one name and kind.
struct Holder {
  Name name;
  ValueKind kind = ValueKind::unattributed;
  int registers = 0;
  int cheap = 0;     ///< of those, how many a few operations would make again
  Location next_use; ///< line 0 where that is not known
};

struct Snapshot {
  Location place;
  uint64_t offset = 0;
  Pressure live;
  std::vector<Holder> holders; ///< the largest first; they sum to `live.registers`
  std::vector<Holder> scalar_holders;
};

/// Why a kernel is given more registers than are ever live in its own code. The parts sum to that.
struct RegisterGap {
  int in_library_calls = 0; ///< live in the compiler's own routines, such as a division's slow path
  int scattered = 0;        ///< used, but never all at once
  int unused = 0;           ///< reserved, skipped to align a tuple, or added by rounding up
};

struct LinePressure {
  Location place;
  Pressure most;
  int instructions = 0;
  std::string source; ///< empty unless the file is known to be the one that was compiled
};

class PressureView {
public:
  explicit PressureView(const KernelFacts &facts);

  /// In a called function this takes in what the most burdened caller holds.
  Pressure at(int instruction) const;
  /// The instruction of the user's code with the most registers, of those given or of all.
  std::optional<int> peak() const;
  std::optional<int> peak_among(const std::vector<int> &instructions) const;

  Snapshot snapshot(int instruction, const Namer &namer) const;
  RegisterGap gap() const;
  std::vector<LinePressure> by_line() const;

private:
  struct Caller {
    int call = -1;
    std::vector<int>
        carried; ///< the values that live through the call, and those of its own caller
    Pressure pressure;
  };

  void find_callers();
  std::vector<int> held_at(int instruction) const;

  const KernelFacts &facts_;
  std::vector<Caller> callers_; ///< by function
  std::vector<bool> is_users_;  ///< by function
};

} // namespace spillway
