// Sources: AMD's ISA manuals for GCN 5, CDNA and RDNA, and LLVM's "AMDGPU Instruction Syntax". The
// text spells out every register of a tuple; what it does not say is which operands are written,
// and which of those are read as well.
#include "machine/operation.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

using llvm::StringRef;

constexpr Register vcc = first_scalar + 106;

struct Operand {
  enum Half { whole, low, high };
  Register first = 0;
  int count = 0; ///< 0 for anything but registers
  Half half = whole;
};

/// `v3`, `v3.h`, `-|s[4:5]|`, `sext(v1)`, `vcc_lo`.
Operand read_operand(StringRef text) {
  if (text.contains('(')) text = text.split('(').second;
  text = text.ltrim("-|[ ");
  if (text.consume_front("vcc"))
    return {static_cast<Register>(vcc + (text.starts_with("_hi") ? 1 : 0)),
            text.starts_with("_") ? 1 : 2};
  const Register bank = text.starts_with("s")   ? first_scalar
                        : text.starts_with("a") ? first_accumulator
                                                : 0;
  if (bank == 0 && !text.starts_with("v")) return {};
  text = text.drop_front().ltrim('[');
  unsigned first = 0;
  if (text.consumeInteger(10, first)) return {};
  unsigned last = first;
  if (text.consume_front(":")) text.consumeInteger(10, last);
  if (last < first || last > 255) return {};
  return {static_cast<Register>(bank + first), static_cast<int>(last - first + 1),
          text.starts_with(".l")   ? Operand::low
          : text.starts_with(".h") ? Operand::high
                                   : Operand::whole};
}

class AmdDecoder {
public:
  AmdDecoder(StringRef text, int wave_size, Abi abi, Operation &op)
      : text_(text), wave_size_(wave_size), abi_(abi), op_(op) {
    const auto [name, operands] = text.split(' ');
    name_ = name;
    operands.split(operands_, ", ", -1, false);
  }

  void decode(uint64_t offset) {
    classify_memory();
    if (op_.space == Space::none) classify_flow(offset);
    if (op_.kind == Operation::arithmetic) classify_arithmetic();
    const size_t results = count_results();
    for (size_t i = 0; i < operands_.size(); ++i) {
      Operand operand = read_operand(operands_[i]);
      if (i == 0 && results > 0 && operand.half == Operand::whole) operand.half = half_written();
      if (i >= results || reads_its_result()) add_uses(operand, role_of(i, results));
      if (i < results) add_defs(operand);
    }
    if (starts({"s_cbranch_vcc", "v_div_fmas", "v_dual_cndmask"}))
      add_uses({vcc, wave_size_ / 32}, Role::control);
    if (op_.kind == Operation::copy && op_.uses.size() != op_.defs.size())
      op_.kind = op_.uses.empty() ? Operation::immediate : Operation::arithmetic;
    op_.mask = mask_effect();
  }

private:
  using Words = std::initializer_list<StringRef>;
  bool starts(Words prefixes) const {
    return llvm::any_of(prefixes, [&](StringRef prefix) { return name_.starts_with(prefix); });
  }
  bool has(Words parts) const {
    return llvm::any_of(parts, [&](StringRef part) { return name_.contains(part); });
  }

  void classify_memory() {
    if (has({"_inv", "_wb", "permute", "swizzle"}) || operands_.empty()) return;
    // Before gfx940 ROCm reaches the stack through the buffer descriptor in s[0:3].
    const bool stack_buffer = abi_ == Abi::hsa && starts({"buffer_"}) && text_.contains("s[0:3]");
    op_.space = starts({"scratch_"}) || stack_buffer         ? Space::stack
                : starts({"global_", "buffer_", "tbuffer_"}) ? Space::global
                : starts({"flat_"})                          ? Space::generic
                : starts({"ds_"})                            ? Space::shared
                : starts({"image_"})                         ? Space::texture
                : starts({"s_load", "s_buffer_load"})        ? Space::constant
                                                             : Space::none;
    if (op_.space == Space::none) return;
    op_.kind = has({"store", "write"})                              ? Operation::store
               : has({"load", "read", "sample", "gather", "_get_"}) ? Operation::load
                                                                    : Operation::atomic;
    op_.bytes = has({"x16", "512"})                      ? 64
                : has({"x8", "256"})                     ? 32
                : has({"x4", "128"})                     ? 16
                : has({"x3", "96"})                      ? 12
                : has({"x2", "_b64", "_f64", "_u64"})    ? 8
                : has({"byte", "8"})                     ? 1
                : has({"short", "_b16", "_u16", "_i16"}) ? 2
                                                         : 4;
    StringRef offset =
        op_.space == Space::constant ? operands_.back() : text_.split("offset:").second;
    offset.consumeInteger(0, op_.displacement);
  }

  void classify_flow(uint64_t offset) {
    if (starts({"s_branch", "s_cbranch"})) {
      op_.kind = Operation::branch;
      op_.conditional = name_ != "s_branch";
      op_.if_no_lanes = name_ == "s_cbranch_execz";
      if (int64_t words = 0; !operands_.empty() && !operands_[0].getAsInteger(0, words))
        op_.targets.push_back(offset + 4 + int64_t{4} * static_cast<int16_t>(words));
    }
    if (starts({"s_swappc", "s_call"})) op_.kind = Operation::call;
    if (starts({"s_setpc"})) op_.kind = Operation::back;
    if (starts({"s_endpgm"})) op_.kind = Operation::exit;
    if (name_ == "s_barrier" || name_ == "s_barrier_wait") op_.kind = Operation::barrier;
    if (starts({"s_wait", "s_nop", "s_delay", "s_clause", "s_set", "s_sendmsg", "s_sleep"}) &&
        op_.kind == Operation::arithmetic)
      op_.kind = Operation::other;
    op_.indexed = starts({"s_set_gpr_idx_on", "v_movrel", "s_movrel"});
  }

  void classify_arithmetic() {
    const bool lanes = has({"dpp", "permute", "swizzle", "permlane"});
    if (lanes || starts({"v_readlane"}))
      op_.kind = Operation::exchange;
    else if (starts({"v_mov_b", "v_dual_mov", "s_mov_b", "s_movk", "v_accvgpr", "v_readfirstlane"}))
      op_.kind = Operation::copy;
    else if (starts({"v_cmp", "s_cmp", "s_bitcmp"}))
      op_.kind = Operation::compare;
    else if (starts({"v_cvt", "s_cvt"}))
      op_.kind = Operation::convert;
    op_.number = has({"f64"})          ? Operation::double_precision
                 : has({"f32", "f16"}) ? Operation::single
                                       : Operation::integer;
    op_.reciprocal = starts({"v_rcp_iflag_f32", "v_rcp_f32", "v_s_rcp_f32"});
    op_.carries =
        has({"_co_ci_", "addc_", "subb_", "subbrev_"}) ||
        (starts({"v_lsh", "v_ashr", "v_cmp", "s_add_nc"}) && has({"_b64", "_u64", "_i64"}));
    op_.packs_scalars = starts({"v_writelane"});
  }

  bool atomic_returns() const {
    return has({"_rtn", "ds_append", "ds_consume"}) || text_.contains(" glc") ||
           text_.contains(" sc0") || text_.contains("ATOMIC_RETURN");
  }

  size_t count_results() const {
    if (op_.kind == Operation::atomic) return atomic_returns() ? 1 : 0;
    if (op_.kind == Operation::store || op_.kind == Operation::other || op_.ends_block()) return 0;
    // From gfx10 on, v_cmpx writes the mask alone and does not name it.
    if (starts({"s_cmp", "s_bitcmp"}) || (starts({"v_cmpx"}) && operands_.size() == 2)) return 0;
    const bool carry_out = starts({"v_"}) && has({"_co_", "mad_u64_u32", "mad_i64_i32"});
    return carry_out || starts({"v_div_scale", "v_swap"}) || has({"_swap_b32"}) ? 2 : 1;
  }

  bool reads_its_result() const {
    if (op_.kind == Operation::atomic) return starts({"buffer_", "image_"});
    // A lane that DPP gives no source, or masks off, keeps its value.
    const bool keeps_lanes =
        has({"dpp"}) && !(text_.contains("row_mask:0xf bank_mask:0xf") &&
                          (text_.contains("bound_ctrl") || text_.contains("quad_perm")));
    return keeps_lanes || text_.contains("UNUSED_PRESERVE") ||
           has({"_fmac_", "_mac_", "dot2c_", "dot4c_", "dot8c_", "dot2acc", "smfmac", "swmmac",
                "permlane16", "permlanex16", "_swap_b", "pkaccum"}) ||
           starts(
               {"v_writelane", "v_movreld", "s_movreld", "s_mulk", "s_addk", "s_cmov", "s_bitset"});
  }

  Operand::Half half_written() const {
    if (op_.kind == Operation::load && has({"d16"}) && op_.bytes <= 2)
      return has({"_hi"}) ? Operand::high : Operand::low;
    return has({"mixhi"}) ? Operand::high : has({"mixlo"}) ? Operand::low : Operand::whole;
  }

  Role role_of(size_t operand, size_t results) const {
    if (op_.kind == Operation::compare || op_.ends_block() || has({"saveexec"}) ||
        text_.contains(" exec") || (has({"cndmask"}) && operand == 3))
      return Role::control;
    if (!op_.accesses_memory() || operand < results) return Role::data;
    if (op_.kind == Operation::load) return Role::address;
    if (starts({"buffer_", "tbuffer_", "image_"})) return operand == 0 ? Role::data : Role::address;
    const size_t place = operand - results;
    return place == 1 || (place == 2 && starts({"ds_"})) ? Role::data : Role::address;
  }

  template <typename Visit> static void each_register(const Operand &operand, Visit visit) {
    for (Register r = operand.first; r < operand.first + operand.count; ++r) {
      if (operand.half != Operand::high) visit(r);
      if (operand.half != Operand::low && is_vector(r)) visit(r + first_high_half);
    }
  }

  void add_defs(const Operand &operand) {
    each_register(operand, [&](Register r) { op_.defs.push_back(r); });
  }

  void add_uses(const Operand &operand, Role role) {
    each_register(operand, [&](Register r) { op_.uses.push_back({r, role}); });
    constexpr Register stack_pointer = first_scalar + 32; // the frame pointer follows it
    const bool frame = operand.first == stack_pointer || operand.first == stack_pointer + 1;
    if (role == Role::address && operand.count == 1 && !frame) op_.indexed = true;
  }

  Operation::Mask mask_effect() const {
    const bool writes_mask = !operands_.empty() && operands_[0].starts_with("exec");
    if (starts({"s_and_saveexec", "v_cmpx"}) || (writes_mask && starts({"s_and_b"})))
      return Operation::narrows;
    if (starts({"s_andn2_saveexec", "s_and_not1_saveexec"}) || (writes_mask && starts({"s_xor_b"})))
      return Operation::flips;
    // Mesa's `else`: the lanes that came to the `if`, less those that ran the `then`.
    if (abi_ == Abi::mesa && writes_mask && starts({"s_andn2_b", "s_and_not1_b"}) &&
        operands_.back().starts_with("exec"))
      return Operation::flips;
    return writes_mask || has({"saveexec"}) ? Operation::sets : Operation::keeps;
  }

  StringRef text_;
  int wave_size_;
  Abi abi_;
  Operation &op_;
  StringRef name_;
  llvm::SmallVector<StringRef, 8> operands_;
};

} // namespace

Operation decode_amd(const Instruction &instruction, int wave_size, Abi abi) {
  const auto [first, second] = StringRef(instruction.text).split(" :: ");
  Operation op;
  AmdDecoder(first, wave_size, abi, op).decode(instruction.offset);
  if (second.empty()) return op;
  // RDNA 3 issues two operations at once. Both read before either writes.
  Operation twin;
  AmdDecoder(second, wave_size, abi, twin).decode(instruction.offset);
  op.defs.append(twin.defs);
  op.uses.append(twin.uses);
  if (op.kind != twin.kind) op.kind = Operation::arithmetic;
  op.number = std::max(op.number, twin.number);
  return op;
}

} // namespace spillway
