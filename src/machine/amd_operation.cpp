// What kind of operation an AMD instruction is. Sources: AMD's ISA manuals for GCN 5, CDNA and
// RDNA, and LLVM's "AMDGPU Instruction Syntax".
#include "machine/amd_text.h"

namespace spillway {
namespace {

using llvm::StringRef;

/// The bytes that one word of a name stands for, such as `b64`, `dwordx3` or `ushort`; else 0.
int bytes_in(StringRef word) {
  if (word.ends_with("byte")) return 1;
  if (word.ends_with("short")) return 2;
  int count = 0;
  if (word.consume_front("dwordx") || word.consume_front("x"))
    return word.getAsInteger(10, count) ? 0 : 4 * count;
  return word.find_first_of("biuf") != 0 || word.substr(1).getAsInteger(10, count) ? 0 : count / 8;
}

class AmdDecoder {
public:
  AmdDecoder(StringRef text, Abi abi) : in_(text), abi_(abi) {}

  Operation decode(uint64_t offset, int wave_size) {
    if (is_housekeeping())
      op_.kind = Operation::other;
    else
      classify_memory();
    if (wave_size == 64 && in_.starts({"global_load_tr_"})) op_.bytes /= 2; // named for 32 lanes
    if (op_.space == Space::none) classify_flow(offset);
    if (op_.kind == Operation::arithmetic) classify_arithmetic();
    add_amd_operands(in_, wave_size, op_);
    if (op_.kind == Operation::copy && op_.uses.size() != op_.defs.size())
      op_.kind = op_.uses.empty() ? Operation::immediate : Operation::arithmetic;
    op_.mask = mask_effect();
    return std::move(op_);
  }

private:
  /// It waits, steers a cache or a mode, or talks to another unit, and computes nothing.
  bool is_housekeeping() const {
    return in_.has(
               {"_nop", "_inv", "_wb", "prefetch", "sleep", "_mode", "perflevel", "_ld_scale"}) ||
           in_.starts({"s_wait",      "s_delay",     "s_clause",  "s_set",     "s_sendmsg",
                       "s_barrier",   "s_wakeup",    "s_dcache",  "s_atc",     "s_alloc",
                       "s_rfe",       "s_trap",      "s_ttrace",  "s_version", "s_code_end",
                       "s_subvector", "v_pipeflush", "v_clrexcp", "ds_gws",    "exp",
                       "tensor_save", "tensor_stop"});
  }

  Space space() const {
    if (in_.has({"permute", "swizzle"}) || in_.operands.empty()) return Space::none;
    // Before gfx940 ROCm reaches the stack through a buffer. `find_amd_stack_accesses`, which sees
    // the whole function, has the last word on which.
    if (abi_ == Abi::hsa && in_.may_use_stack_buffer() && in_.text.contains("s[0:3]"))
      return Space::stack;
    if (in_.starts({"scratch_", "s_scratch_"})) return Space::stack;
    if (in_.starts({"s_load", "s_buffer_load"})) return Space::constant;
    if (in_.starts({"global_", "buffer_", "tbuffer_", "cluster_", "tensor_", "s_store", "s_atomic",
                    "s_buffer_"}))
      return Space::global;
    if (in_.starts({"ds_", "lds_"})) return Space::shared;
    return in_.starts({"flat_"})    ? Space::generic
           : in_.starts({"image_"}) ? Space::texture
                                    : Space::none;
  }

  /// Of each address, where it has two. A formatted access counts as it is in the registers.
  int width() const {
    if (in_.has({"_format_"}))
      return static_cast<int>(in_.name.rsplit('_').second.size()) * (in_.has({"d16"}) ? 2 : 4);
    if (in_.has({"_block"})) return 128;
    if (in_.has({"_pk_"})) return 4;
    for (const StringRef word : llvm::split(in_.name, '_'))
      if (const int bytes = bytes_in(word); bytes > 0) return bytes;
    return 4;
  }

  void classify_memory() {
    op_.space = space();
    if (op_.space == Space::none) return;
    op_.kind = in_.has({"cmpstore", "storexchg", "src2"}) ? Operation::atomic
               : in_.has({"store", "write"})              ? Operation::store
               : in_.has({"load", "read", "sample", "gather", "_get_", "intersect_ray"})
                   ? Operation::load
                   : Operation::atomic;
    op_.bytes = width();
    const bool is_operand = in_.starts({"s_"}) && !in_.says({"offset:"});
    (is_operand ? in_.operands.back() : in_.value_of("offset:")).getAsInteger(0, op_.displacement);
  }

  void classify_flow(uint64_t offset) {
    if (in_.starts({"s_branch", "s_cbranch"})) {
      op_.kind = Operation::branch;
      op_.conditional = in_.name != "s_branch";
      op_.if_no_lanes = in_.name == "s_cbranch_execz";
      if (int64_t words = 0; !in_.operands.empty() && !in_.operands[0].getAsInteger(0, words))
        op_.targets.push_back(offset + 4 + int64_t{4} * static_cast<int16_t>(words));
    }
    if (in_.starts({"s_swappc", "s_swap_pc", "s_call"})) op_.kind = Operation::call;
    if (in_.starts({"s_setpc", "s_set_pc", "s_add_pc"})) {
      uint64_t target = 0;
      if (!in_.value_of(far_target_key).getAsInteger(0, target)) op_.targets.push_back(target);
      op_.kind = op_.targets.empty() ? Operation::back : Operation::branch;
    }
    if (in_.starts({"s_endpgm"})) op_.kind = Operation::exit;
    if (in_.name == "s_barrier" || in_.name == "s_barrier_wait") op_.kind = Operation::barrier;
    op_.indexed = in_.starts({"s_set_gpr_idx_on", "v_movrel", "s_movrel", "v_swaprel"});
  }

  void classify_arithmetic() {
    const bool lanes = in_.has({"dpp", "permute", "swizzle", "permlane"});
    if (lanes || in_.starts({"v_readlane"}))
      op_.kind = Operation::exchange;
    else if (in_.starts(
                 {"v_mov_b", "v_dual_mov", "s_mov_b", "s_movk", "v_accvgpr", "v_readfirstlane"}) &&
             !in_.has({"sdwa"}))
      op_.kind = Operation::copy;
    else if (in_.starts({"v_cmp", "s_cmp", "s_bitcmp"}))
      op_.kind = Operation::compare;
    else if (in_.starts({"v_cvt", "s_cvt"}))
      op_.kind = Operation::convert;
    op_.number = in_.has({"f64"})                        ? Operation::double_precision
                 : in_.has({"f32", "f16", "fp8", "bf8"}) ? Operation::single
                                                         : Operation::integer;
    op_.reciprocal = in_.starts({"v_rcp_iflag_f32", "v_rcp_f32", "v_s_rcp_f32"});
    op_.carries = in_.has({"_co_ci_", "addc_", "subb_", "subbrev_"}) ||
                  (in_.starts({"v_lsh", "v_ashr", "v_cmp", "s_add_nc", "v_add_nc", "v_sub_nc"}) &&
                   in_.has({"_b64", "_u64", "_i64"}));
    op_.packs_scalars = in_.starts({"v_writelane"});
  }

  Operation::Mask mask_effect() const {
    const bool writes_mask = !in_.operands.empty() && in_.operands[0].starts_with("exec");
    if (in_.starts({"s_and_saveexec", "v_cmpx"}) || (writes_mask && in_.starts({"s_and_b"})))
      return Operation::narrows;
    if (in_.starts({"s_andn2_saveexec", "s_and_not1_saveexec"}) ||
        (writes_mask && in_.starts({"s_xor_b"})))
      return Operation::flips;
    // Mesa's `else`: the lanes that came to the `if`, less those that ran the `then`.
    if (abi_ == Abi::mesa && writes_mask && in_.starts({"s_andn2_b", "s_and_not1_b"}) &&
        in_.operands.back().starts_with("exec"))
      return Operation::flips;
    return writes_mask || in_.has({"saveexec"}) ? Operation::sets : Operation::keeps;
  }

  AmdText in_;
  Abi abi_;
  Operation op_;
};

} // namespace

Operation decode_amd(const Instruction &instruction, int wave_size, Abi abi) {
  const auto [first, second] = StringRef(instruction.text).split(" :: ");
  Operation op = AmdDecoder(first, abi).decode(instruction.offset, wave_size);
  if (second.empty()) return op;
  // RDNA 3 issues two operations at once. Both read before either writes.
  const Operation twin = AmdDecoder(second, abi).decode(instruction.offset, wave_size);
  op.defs.append(twin.defs);
  op.uses.append(twin.uses);
  if (op.kind != twin.kind) op.kind = Operation::arithmetic;
  op.number = std::max(op.number, twin.number);
  return op;
}

} // namespace spillway
