#pragma once

#include "support/files.h"
#include "support/location.h"

#include <map>
#include <memory>
#include <vector>

namespace spillway {

/// A machine instruction, or one of PTX or LLVM IR.
struct Instruction {
  uint64_t offset = 0; ///< machine code: bytes from the kernel's start; IR: position
  std::string text;
  /// Where it comes from, then each call that it was inlined through. Empty without line tables.
  std::vector<Location> locations;
  int ptx_line = 0;   ///< in the PTX: its own, or that of the statement that it was made from
  std::string label;  ///< the function that starts here, where it shares the kernel's section
  std::string callee; ///< of a direct call
};

/// Instructions by kernel symbol.
using Disassembly = std::map<std::string, std::vector<Instruction>>;

/// Reads the output of `nvdisasm -c -gi -gp`. Branch targets become offsets.
Disassembly parse_sass(std::string_view listing);

/// Every function of an AMD code object.
Disassembly disassemble_code_object(std::string_view bytes, const std::string &target,
                                    bool with_lines = true);

/// The source files that a binary's line tables name.
std::vector<fs::path> files_in_line_table(std::string_view binary);

class AmdDisassembler {
public:
  /// A mask of lanes takes one SGPR or two, by the size of a wave; 0 is the target's default.
  explicit AmdDisassembler(const std::string &target, int wave_size = 0);
  ~AmdDisassembler();

  int count(std::string_view code) const;
  std::vector<Instruction> decode(std::string_view code) const;

private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

} // namespace spillway
