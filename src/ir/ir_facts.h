// What the compiler's IR proves of a kernel. One analysis serves LLVM IR and PTX, which is first
// lifted into it.
#pragma once

#include "machine/operation.h"
#include "support/dim3.h"
#include "target/target.h"

namespace spillway {

/// Where an instruction of the IR comes from, in the terms of `Instruction`.
struct Site {
  std::vector<Location> locations;
  int ptx_line = 0;
};

/// A barrier for the whole block that some of its threads can miss.
struct DivergentBarrier {
  enum How { branch, early_return, loop };
  Site site;
  Site condition;
  How how = branch;
};

/// An access whose addresses are known across the block's first wave, up to a common base.
struct WaveAccess {
  static constexpr int64_t large_stride = 4096;
  Site site;
  Space space = Space::none;
  bool writes = false;
  int bytes = 0;
  std::vector<std::optional<int64_t>> offsets; ///< by lane; nothing for one that is off
  /// The lanes are a run-time distance apart, for which `offsets` takes `large_stride`.
  bool unknown_stride = false;
  std::optional<int> stride_parameter;
  /// What else is added to the address, in elements that no run-time stride multiplies: nothing, a
  /// value that is the same all through the kernel, or an index that walks along a row.
  enum Beside { nothing, offset, index };
  Beside beside_stride = nothing;

  enum Form {
    plain,
    async_copy,  ///< one side of `cp.async`
    matrix_rows, ///< `ldmatrix`, `stmatrix` or `wmma`: a lane gives the start of 16 bytes
    fragment,    ///< `wmma`, where each lane reads its own elements
  };
  Form form = plain;

  /// The accesses of one thread, in one stretch of code, at constant distances from this one.
  struct Group {
    int number = 0; ///< the same for all of them
    int accesses = 1;
    int bytes = 0;        ///< that they cover
    int span = 0;         ///< from the first byte to the last
    bool crossed = false; ///< one in the other direction comes between them
  };
  Group group;
};

/// An atomic at which many lanes of a wave name the same address.
struct CrowdedAtomic {
  Site site;
  int lanes = 0;
  bool compares = false; ///< it is a compare-and-swap
};

/// An integer division by a value that is the same for all threads, or for all trips of a loop.
struct Division {
  Site site;
  bool has_own_line = true; ///< else the site has the last line before it
};

/// An access to a thread's own array or vector at a place that is chosen at run time.
struct IndexedAccess {
  Site site;
  bool in_registers = false;
};

struct IrFacts {
  std::vector<DivergentBarrier> barriers;
  std::vector<WaveAccess> accesses;
  std::vector<IndexedAccess> indexed;
  std::vector<Division> divisions;
  std::vector<CrowdedAtomic> atomics;
  /// Loads from constant memory, at an address that data of each thread's own decide.
  std::vector<Site> constant_lookups;
};

struct BlockShape {
  Dim3 size{256, 1, 1};
  bool known = false;
  int wave_size = 32;
  std::optional<int> width_parameter; ///< every launch gives it the block's width
};

class IrModule {
public:
  /// Throws InputError for LLVM IR that cannot be read.
  IrModule(std::string_view text, Vendor vendor);
  ~IrModule();

  IrFacts study(const std::string &kernel, const BlockShape &block);

private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

} // namespace spillway
