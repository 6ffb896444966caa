// What a machine instruction does, in terms that are the same for every vendor.
#pragma once

#include "machine/disassembly.h"
#include "machine/registers.h"

#include <llvm/ADT/SmallVector.h>

#include <optional>

namespace spillway {

enum class Role : uint8_t { data, address, control };
/// A generic pointer may point into any of the first three.
enum class Space : uint8_t { none, global, shared, stack, generic, constant, texture };

/// The conventions of AMD code: ROCm's, or those of Mesa's shaders.
enum class Abi : uint8_t { hsa, mesa };

struct Use {
  Register reg;
  Role role;
};

struct Operation {
  enum Kind : uint8_t {
    arithmetic,
    copy,      ///< definition k is use k
    immediate, ///< sets a register to a constant
    identity,  ///< reads a thread's or a block's index
    convert,
    compare,
    exchange, ///< between the lanes of a wave
    load,
    store,
    atomic,
    barrier,
    branch,
    call,
    back, ///< returns from a call
    exit,
    other,
  };
  enum Number : uint8_t { integer, single, double_precision };
  /// What it does to AMD's mask of active lanes: `if`, `else`, or anything else.
  enum Mask : uint8_t { keeps, narrows, flips, sets };

  Kind kind = arithmetic;
  Space space = Space::none;
  Number number = integer; ///< `single` stands for all narrower floats too
  Mask mask = keeps;
  bool conditional = false;   ///< a branch, return or exit that may fall through
  bool if_no_lanes = false;   ///< a branch that is taken when no lane is active
  bool indexed = false;       ///< its address, or its register, is chosen at run time
  bool reciprocal = false;    ///< as every division by a run-time value has one
  bool carries = false;       ///< the upper half of 64-bit integer arithmetic
  bool packs_scalars = false; ///< parks an SGPR in one lane of a VGPR
  bool in_bundle = false;     ///< it takes a slot of a VLIW bundle
  bool ends_bundle = false;
  /// The predicate that it runs under, negated for "not"; 0 for none.
  int guard = 0;
  int bytes = 0;        ///< that a lane reads or writes
  int displacement = 0; ///< the constant part of its address; -1 in a constant bank other than 0
  llvm::SmallVector<Register, 4> defs;
  llvm::SmallVector<Use, 6> uses;
  llvm::SmallVector<uint64_t, 1> targets; ///< offsets, as in `Instruction`

  bool accesses_memory() const { return kind == load || kind == store || kind == atomic; }
  bool ends_block() const { return kind == branch || kind == back || kind == exit; }
};

Operation decode_sass(const Instruction &instruction);
Operation decode_amd(const Instruction &instruction, int wave_size, Abi abi = Abi::hsa);
/// These two tell what an instruction does, and not which registers it reads and writes.
Operation decode_r600(const Instruction &instruction);
Operation decode_gen(const Instruction &instruction);

} // namespace spillway
