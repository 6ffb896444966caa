// ptxas merges, expands, hoists, unrolls and predicates, so a count of PTX is not yet one of what
// ran.
#include "profile/machine_weights.h"

#include "analysis/machine_loops.h"
#include "runner/statistics.h"
#include "toolchain/tools.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

namespace spillway {
namespace {

/// The instructions of one statement, in the deepest loops that have any. The rest were hoisted or
/// peeled, and run less often.
struct Made {
  int depth = 0;
  std::map<std::string_view, int> opcodes;
  int instructions = 0;
  bool branches = false;
  int shared_bytes = 0; ///< of its widest access to shared memory
  bool counts_lanes =
      false; ///< an increment, for which the lanes at one address are added up first
};

class Lines {
public:
  Lines(const PtxProgram &program, const Code &code) {
    for (size_t at = 0; (at = program.text.find('\n', at)) != std::string::npos; ++at)
      ends_.push_back(at);
    const MachineLoops loops = find_machine_loops(code);
    for (int i = 0; i < code.size(); ++i)
      add(code.instructions[i], code.operations[i], loops.depth_of(code.block_of[i]));
  }

  /// Several statements may share a line, and the first takes it.
  Made take(const PtxOperation &op) {
    const auto own = left.extract(std::ranges::lower_bound(ends_, op.offset) - ends_.begin() + 1);
    return own ? own.mapped() : Made{};
  }

  std::map<int64_t, Made> left;

private:
  void add(const Instruction &instruction, const Operation &op, int depth) {
    const llvm::StringRef text = instruction.text;
    const bool is_padding = text == fmt::format("BRA {:#x}", instruction.offset);
    if (instruction.ptx_line == 0 || is_padding) return;
    Made &made = left[instruction.ptx_line];
    if (depth < made.depth) return;
    if (depth > made.depth) made = {depth};
    const bool is_guarded = text.starts_with("@");
    const llvm::StringRef opcode = (is_guarded ? text.split(' ').second : text).split(' ').first;
    ++made.instructions;
    ++made.opcodes[opcode];
    made.branches |= opcode.starts_with("BRX") || (is_guarded && opcode.starts_with("BRA"));
    made.counts_lanes |= opcode.starts_with("ATOMS.POPC");
    if (op.accesses_memory() && op.space == Space::shared)
      made.shared_bytes = std::max(made.shared_bytes, op.bytes);
  }

  std::vector<size_t> ends_;
};

struct Statement {
  const PtxOperation *op;
  Made made;
};
using Statements = std::vector<Statement>;

std::vector<Statements> blocks_of(const PtxProgram &program, Lines &lines) {
  std::vector<Statements> blocks;
  for (const auto &[name, operations] : program.functions) {
    blocks.emplace_back();
    for (const PtxOperation &op : operations) {
      if (op.label.empty()) blocks.back().push_back({&op, lines.take(op)});
      if (!op.label.empty() || op.name() == "bra") blocks.emplace_back();
    }
  }
  return blocks;
}

/// A block's loads or stores were merged if some are wider and some are gone. With none gone, ptxas
/// merged the trips of a loop, which a probe of each trip cannot follow.
void merge_accesses(const Statements &block, bool writes, std::vector<IrStep> &steps) {
  std::map<int, int> widths;
  int gained = 0;
  int lost = 0;
  for (const auto &[op, made] : block) {
    const IrStep &step = steps[op->step];
    if (step.space != Space::shared || step.writes != writes || step.atomic || op->is_async_copy())
      continue;
    const int bytes = widths[op->step] = made.shared_bytes;
    (bytes > step.bytes ? gained : lost) += std::abs(bytes - step.bytes);
  }
  if (gained == 0 || lost == 0) return;
  for (const auto [step, bytes] : widths) steps[step].changed = {bytes};
}

/// Most of a block's statements fare alike.
double usual(const Statements &block, int (*figure)(const Made &)) {
  std::vector<double> figures;
  for (const auto &[op, made] : block)
    if (made.instructions > 0) figures.push_back(figure(made));
  return figures.empty() ? 1 : median(figures);
}

/// A statement that is there n times has some opcode n times.
int copies_of(const Made &made) {
  return *llvm::min_element(llvm::make_second_range(made.opcodes));
}

bool became_a_predicate(const Statement &last) {
  return last.op->name() == "bra" && !last.op->predicate.empty() &&
         !last.made.opcodes.contains("BRA") && !last.made.opcodes.contains("EXIT");
}

} // namespace

Code machine_code_of(const Build &build, const std::string &symbol) {
  if (build.target.vendor() != Vendor::nvidia || !build.binary.has_line_tables ||
      !find_nvdisasm().path)
    return {};
  return read_code(disassemble(build), symbol, Vendor::nvidia, build.target.architecture.wave_size);
}

PtxProgram with_accesses_as_assembled(PtxProgram program, const Code &code) {
  Lines lines(program, code);
  for (const Statements &block : blocks_of(program, lines)) {
    for (const bool writes : {false, true}) merge_accesses(block, writes, program.steps);
    for (const auto &[op, made] : block)
      if (IrStep &step = program.steps[op->step]; made.counts_lanes && step.atomic)
        step.changed = {step.bytes};
  }
  return program;
}

void weigh_by_machine_code(const PtxProgram &program, const Code &code, Simulation &counted) {
  Lines lines(program, code);
  if (lines.left.empty()) return;
  // What follows a branch that became a predicate is issued whether or not a lane needs it.
  for (uint64_t issued = 0; const Statements &block : blocks_of(program, lines)) {
    const double copies = usual(block, copies_of);
    const double depth = usual(block, [](const Made &made) { return made.depth; });
    uint64_t waves = 0;
    for (const auto &[op, made] : block) {
      waves = std::max(issued, counted.counts[op->step].waves);
      const double each = made.depth < depth ? 0 : made.instructions / copies; // 0 if hoisted whole
      counted.steps[op->step].machine = {static_cast<uint64_t>(waves * each), made.branches};
    }
    issued = !block.empty() && became_a_predicate(block.back()) ? waves : 0;
  }
  // What belongs to no statement sets the kernel up. Its first statement is the first step.
  for (const auto &[line, made] : lines.left)
    counted.steps.at(0).machine->instructions += counted.counts[0].waves * made.instructions;
}

} // namespace spillway
