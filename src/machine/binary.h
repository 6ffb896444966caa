// What a GPU binary says of its kernels. Reading it needs no disassembler.
#pragma once

#include "support/dim3.h"
#include "support/text.h"
#include "target/occupancy.h"

#include <optional>

namespace spillway {

struct Resources {
  int registers = 0; ///< a thread; on AMD, VGPRs and AGPRs together; on Intel, GRFs a wave
  int scalar_registers = 0;
  int shared_bytes = 0; ///< static, a block
  int stack_bytes = 0;  ///< all private memory, a thread
  int spill_bytes = 0;  ///< the part of `stack_bytes` that holds spills

  bool operator==(const Resources &) const = default;
};

/// How well ALU operations fill the bundles of a VLIW chip. Empty on any other.
struct Packing {
  int operations = 0;
  int bundles = 0;

  double ops_per_bundle() const { return static_cast<double>(operations) / std::max(1, bundles); }
};

/// A function that stays a call, and that a kernel reaches directly or through others.
struct Callee {
  std::string symbol;
  int instructions = 0;
  int frame_bytes = 0;    ///< 0 where the binary does not say
  bool recursive = false; ///< it can reach itself
  bool unlinked = false;  ///< another file defines it, so nothing more is known
};

struct Kernel {
  std::string symbol;
  std::string name; ///< as in the source, with scope and template arguments, without parameters
  Resources resources;
  int instructions = 0; ///< with those of its callees
  int barriers = 0;
  int wave_size = 0; ///< on Intel, the SIMD width
  bool cu_mode = false;
  bool unbounded_stack = false; ///< as with recursion: `stack_bytes` is then a lower bound
  std::optional<Dim3> required_block;
  std::optional<int> max_threads; ///< a block, from the kernel's launch bounds
  std::vector<int> parameter_bytes;
  /// Where each parameter starts: in constant bank 0 on NVIDIA, in the argument segment on AMD.
  std::vector<int> parameter_offsets;
  std::vector<int> spill_slots; ///< the stack offsets, in words, that are known to hold spills
  std::string code_hash;
  Packing packing;
  int shared_granule = 0; ///< as in `Usage`
  Strings notes;
  std::vector<Callee> callees;

  /// The names of the callees that are linked later. With any, `resources` are lower bounds.
  Strings unlinked_calls() const;
  Usage usage(int block_threads, int dynamic_shared_bytes = 0) const;
  /// Whether the two would behave alike in every way, whatever they are called.
  bool same_code(const Kernel &other) const;
};

/// Throws InputError for figures far past any chip's, which no later sum is then troubled with.
void require_possible(const Kernel &kernel);

/// A `__device__` or `__constant__` variable.
struct Variable {
  std::string symbol;
  bool holds_addresses = false; ///< the loader fills it in, so its bytes suit one process only
};

/// The bytes of a binary by what they are for. The parts sum to the file's size.
struct BinarySize {
  uint64_t code = 0;
  uint64_t debug = 0; ///< line tables, debug information, and the PTX that they refer to
  uint64_t other = 0; ///< constants, symbols and headers
};

struct Binary {
  std::string target;
  std::string virtual_target; ///< NVIDIA: the architecture of the PTX, such as `compute_75`
  Strings assembler_options;  ///< what ptxas was given; of other compilers, `-O0` alone
  BinarySize size;
  bool has_line_tables = false;
  std::vector<Kernel> kernels;
  std::vector<Variable> variables;

  /// Finds a kernel of another build of the same source, whose symbols may differ.
  const Kernel *find(const std::string &symbol) const;
};

bool is_gpu_binary(std::string_view bytes);
/// The target of a cubin or an AMD code object, which need not be one that Spillway knows.
std::string target_of_binary(std::string_view bytes);

/// Reads a cubin or an AMD code object. Throws InputError for anything else.
Binary read_binary(std::string_view bytes);

} // namespace spillway
