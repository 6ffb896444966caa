// Source: LLVM's "User Guide for AMDGPU Backend", on the private segment buffer. Before gfx940 a
// function is handed the stack's descriptor in s[0:3]. A kernel adds its wave's offset to it, and
// one that only spills first moves it to any four SGPRs that are free:
//
//   s_mov_b64 s[10:11], s[2:3]
//   s_mov_b64 s[8:9], s[0:1]
//   s_add_u32 s8, s8, s7
//   s_addc_u32 s9, s9, 0
//
// Nothing writes it after that. Any other descriptor, in s[0:3] or not, is the program's own.
#include "machine/amd_stack.h"

#include "machine/amd_text.h"

namespace spillway {
namespace {

/// Which word of the stack's descriptor each SGPR holds, all through a function.
class DescriptorWords {
public:
  DescriptorWords(const Code &code, int begin, int end) {
    for (int word = 0; word < 4; ++word) words_[first_scalar + word] = word;
    for (int i = begin; i < end; ++i) follow(code.operations[i], code.instructions[i].text);
  }

  bool start_at(Register first) const {
    for (int word = 0; word < 4; ++word)
      if (word_in(first + word) != word) return false;
    return true;
  }

private:
  int word_in(Register r) const { return words_.contains(r) ? words_.at(r) : -1; }

  void follow(const Operation &op, llvm::StringRef text) {
    const bool adds = text.starts_with("s_add_u32") || text.starts_with("s_addc_u32");
    for (const auto [place, r] : llvm::enumerate(op.defs)) {
      if (!is_scalar(r) || (adds && !op.uses.empty() && op.uses[0].reg == r)) continue;
      const int word = op.kind == Operation::copy ? word_in(op.uses[place].reg) : -1;
      if (const auto [known, is_new] = words_.try_emplace(r, word);
          !is_new && known->second != word)
        known->second = -1;
    }
  }

  std::map<Register, int> words_;
};

/// The first of the four SGPRs that describe the buffer.
std::optional<Register> descriptor_of(const Operation &op) {
  const auto *first = llvm::find_if(op.uses, [](const Use &use) { return is_scalar(use.reg); });
  return first == op.uses.end() ? std::nullopt : std::optional(first->reg);
}

void find_stack_buffers(Code &code, const Function &function) {
  const int begin = code.blocks[function.first_block].begin;
  const int end = code.blocks[function.end_block - 1].end;
  std::optional<DescriptorWords> words;
  for (int i = begin; i < end; ++i) {
    Operation &op = code.operations[i];
    if (!op.accesses_memory() || !AmdText(code.instructions[i].text).may_use_stack_buffer())
      continue;
    if (!words) words.emplace(code, begin, end);
    const auto descriptor = descriptor_of(op);
    op.space = descriptor && words->start_at(*descriptor) ? Space::stack : Space::global;
  }
}

/// What an instruction leaves in its SGPR, if that is a constant or the frame's address and one.
std::optional<int> constant_offset(const Operation &op, const AmdText &instruction) {
  const bool adds_to_frame = instruction.starts({"s_add_i32", "s_add_u32", "s_add_co_i32"}) &&
                             op.uses.size() == 1 && is_frame_register(op.uses[0].reg);
  int offset = 0;
  if ((op.kind != Operation::immediate && !adds_to_frame) || op.defs.size() != 1 ||
      instruction.operands.back().getAsInteger(0, offset) || offset < 0 || offset > 1 << 30)
    return std::nullopt;
  return offset;
}

void fold_offsets(Code &code, const Block &block, int wave_size) {
  std::map<Register, int> written_at;
  for (int i = block.begin; i < block.end; ++i) {
    Operation &op = code.operations[i];
    if (op.space == Space::stack && op.indexed && llvm::none_of(op.uses, [](const Use &use) {
          return use.role == Role::address && is_vector(use.reg);
        }))
      if (const auto write = written_at.find(op.uses.back().reg); write != written_at.end())
        if (const auto offset = constant_offset(code.operations[write->second],
                                                AmdText(code.instructions[write->second].text))) {
          // A buffer's scalar offset counts the bytes of a whole wave.
          op.displacement +=
              *offset / (code.instructions[i].text.starts_with("buffer_") ? wave_size : 1);
          op.indexed = false;
        }
    if (op.kind == Operation::call) written_at.clear();
    for (const Register r : op.defs)
      if (is_scalar(r)) written_at[r] = i;
  }
}

} // namespace

void find_amd_stack_accesses(Code &code, int wave_size) {
  for (const Function &function : code.functions) find_stack_buffers(code, function);
  for (const Block &block : code.blocks) fold_offsets(code, block, std::max(wave_size, 32));
}

} // namespace spillway
