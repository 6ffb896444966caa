// ptxas merges, expands, unrolls and predicates. Its line table says which PTX statement each
// instruction came from, and so what one run of that statement costs.
#include "profile/machine_weights.h"

#include "replay/statistics.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

namespace spillway {
namespace {

/// The instructions of one statement.
struct Made {
  std::map<std::string_view, int> opcodes;
  int instructions = 0;
  bool branches = false;
};

std::map<int, Made> by_ptx_line(const std::vector<Instruction> &code) {
  std::map<int, Made> lines;
  for (const Instruction &instruction : code) {
    const llvm::StringRef text = instruction.text;
    const bool is_guarded = text.starts_with("@");
    const llvm::StringRef opcode = (is_guarded ? text.split(' ').second : text).split(' ').first;
    const bool is_padding = text == fmt::format("BRA {:#x}", instruction.offset);
    if (instruction.ptx_line == 0 || is_padding) continue;
    Made &made = lines[instruction.ptx_line];
    ++made.instructions;
    ++made.opcodes[opcode];
    made.branches |= opcode.starts_with("BRX") || (is_guarded && opcode.starts_with("BRA"));
  }
  return lines;
}

struct Statement {
  int step;
  Made made;
};

/// A statement that is there n times has some opcode n times. Most of a block's are copied alike.
double copies_of(const std::vector<Statement> &block) {
  std::vector<double> counts;
  for (const auto &[step, made] : block)
    if (!made.opcodes.empty())
      counts.push_back(*llvm::min_element(llvm::make_second_range(made.opcodes)));
  return counts.empty() ? 1 : median(counts);
}

class Weigher {
public:
  Weigher(const PtxProgram &program, std::map<int, Made> lines, Simulation &counted)
      : lines_(std::move(lines)), counted_(counted) {
    for (size_t at = 0; (at = program.text.find('\n', at)) != std::string::npos; ++at)
      line_ends_.push_back(at);
  }

  void add(const PtxOperation &op) {
    if (!op.label.empty()) return end_block(0);
    // Several statements may share a line, and the first takes it.
    const auto own = lines_.extract(
        static_cast<int>(std::ranges::lower_bound(line_ends_, op.offset) - line_ends_.begin()) + 1);
    block_.push_back({op.step, own ? own.mapped() : Made{}});
    if (op.name() != "bra") return;
    // What follows a branch that became a predicate is issued whether or not a lane needs it.
    const bool is_predicate =
        !op.predicate.empty() &&
        block_.back().made.opcodes.count("BRA") + block_.back().made.opcodes.count("EXIT") == 0;
    end_block(is_predicate ? std::max(issued_, counted_.counts[op.step].waves) : 0);
  }

  void end_block(uint64_t issued_next) {
    const double copies = copies_of(block_);
    for (const auto &[step, made] : block_) {
      const uint64_t waves = std::max(issued_, counted_.counts[step].waves);
      counted_.steps[step].machine = {
          static_cast<uint64_t>(static_cast<double>(waves) * made.instructions / copies),
          made.branches};
    }
    block_.clear();
    issued_ = issued_next;
  }

  /// What belongs to no statement sets the kernel up.
  void add_prologue(int first_step) {
    for (const auto &[line, made] : lines_)
      counted_.steps[first_step].machine->instructions +=
          counted_.counts[first_step].waves * made.instructions;
  }

private:
  std::map<int, Made> lines_;
  Simulation &counted_;
  std::vector<size_t> line_ends_;
  std::vector<Statement> block_;
  uint64_t issued_ = 0;
};

} // namespace

void weigh_by_machine_code(const PtxProgram &program, const std::vector<Instruction> &code,
                           Simulation &counted) {
  std::map<int, Made> lines = by_ptx_line(code);
  if (lines.empty()) return;
  Weigher weigher(program, std::move(lines), counted);
  for (const auto &[name, operations] : program.functions) {
    for (const PtxOperation &op : operations) weigher.add(op);
    weigher.end_block(0);
  }
  const std::vector<PtxOperation> &kernel = program.functions.at(program.kernel);
  if (const auto first = std::ranges::find(kernel, "", &PtxOperation::label); first != kernel.end())
    weigher.add_prologue(first->step);
}

} // namespace spillway
