// The functions that a kernel calls, from the binary alone.
#pragma once

#include "machine/binary.h"
#include "machine/elf.h"

#include <map>
#include <set>

namespace spillway {

/// Functions by any number that tells them apart.
struct CallGraph {
  struct Node {
    Callee function;
    std::set<size_t> calls;
    int registers = 0;   ///< 0 where they are in the caller's count
    int spill_bytes = 0; ///< likewise
  };
  std::map<size_t, Node> nodes;

  /// All that `from` can reach, itself only by recursion.
  std::set<size_t> reached_from(size_t from) const;
  /// Adds the kernel's callees, and raises its registers and its stack to what they need. With
  /// recursion, the stack is that of one level.
  void complete(Kernel &kernel, size_t node) const;
};

/// Where ptxas has put the callees in the kernel's own section. The numbers are of symbols.
CallGraph calls_within_section(const Elf &elf, size_t kernel, int sm);
/// Between sections, as separate compilation and `-G` have them. Frames and registers are left out.
CallGraph calls_between_sections(const Elf &elf);
/// Whether NVIDIA code moves its stack pointer by a run-time amount, as `alloca` does.
bool sizes_stack_at_run_time(std::string_view code);

/// ptxas names a copy `$caller$function` or `function$1`. This is the function's own symbol.
std::string original_symbol(std::string_view symbol);

} // namespace spillway
