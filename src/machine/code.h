// A kernel's machine code as a control-flow graph, with the functions that it calls.
#pragma once

#include "machine/operation.h"
#include "target/target.h"

namespace spillway {

/// On AMD a wave runs both sides of a divergent branch, and a lane only one. So scalar registers
/// follow the wave, and vector registers the lane.
struct Edge {
  int to = 0;
  bool for_wave = true;
  bool for_lane = true;
};

struct Block {
  int begin = 0; ///< instructions
  int end = 0;
  int function = 0;
  llvm::SmallVector<Edge, 2> successors;
};

struct Function {
  std::string symbol;
  int first_block = 0;
  int end_block = 0;
};

struct Code {
  Vendor vendor = Vendor::nvidia;
  std::vector<Instruction> instructions; ///< the kernel's own come first
  std::vector<Operation> operations;     ///< one for each instruction
  size_t own_instructions = 0;
  std::vector<Block> blocks;
  std::vector<int> block_of;       ///< by instruction
  std::vector<Function> functions; ///< the kernel first
  /// The function that each call goes to, by instruction, where the binary holds it.
  std::map<int, int> callees;

  int size() const { return static_cast<int>(instructions.size()); }
  /// Whether its operations name their registers, which liveness and most checks need.
  bool has_operands() const { return vendor == Vendor::nvidia || vendor == Vendor::amd; }
  int function_of(int instruction) const { return blocks[block_of[instruction]].function; }
  /// The blocks that a wave can reach from a function's entry, each before its successors except
  /// around a loop.
  std::vector<int> reverse_postorder(int function) const;
};

Code read_code(const Disassembly &all, const std::string &kernel, Vendor vendor, int wave_size,
               Abi abi = Abi::hsa);

} // namespace spillway
