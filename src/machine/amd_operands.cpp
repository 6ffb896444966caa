// Which registers an AMD instruction reads and writes. The text spells out every register of a
// tuple; what it does not say is which operands are written, and which of those are read as well.
// Sources: AMD's ISA manuals, and LLVM's tables, against which the tests hold every opcode.
#include "machine/amd_text.h"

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
  if (last < first || last >= (bank == 0 ? unsigned{first_high_half} : 256U)) return {};
  return {static_cast<Register>(bank + first), static_cast<int>(last - first + 1),
          text.starts_with(".l")   ? Operand::low
          : text.starts_with(".h") ? Operand::high
                                   : Operand::whole};
}

class OperandReader {
public:
  OperandReader(const AmdText &instruction, Operation &op) : in_(instruction), op_(op) {
    for (const StringRef text : in_.operands) operands_.push_back(read_operand(text));
  }

  void read(int wave_size) {
    const size_t results = count_results();
    if (results > 0 && !operands_.empty() && is_vector(operands_[0].first) &&
        operands_[0].half == Operand::whole && operands_[0].count == 1)
      operands_[0].half = half_written();
    for (size_t i = 0; i < operands_.size(); ++i) {
      const bool updated = updates(i, results);
      if (i >= results || updated) add_uses(operands_[i], role_of(i, results));
      if (i < results || updated) add_defs(operands_[i]);
    }
    if (in_.starts({"s_cbranch_vcc", "v_div_fmas"}) ||
        (in_.starts({"v_dual_cndmask"}) && operands_.size() == 3))
      add_uses({vcc, wave_size / 32}, Role::control);
  }

private:
  bool atomic_returns() const {
    if (in_.starts({"ds_"})) return in_.has({"_rtn", "ds_append", "ds_consume", "ds_ordered"});
    // From gfx12 on it is the low bit of the hint, which LLVM prints by name where it has one.
    int hint = 0;
    in_.value_of("th:TH_ATOMIC_").getAsInteger(0, hint);
    return in_.says({"glc", "sc0", "RETURN"}) || hint % 2 == 1;
  }

  /// The operands that are written come first.
  size_t count_results() const {
    if (op_.kind == Operation::atomic) return atomic_returns() ? 1 : 0;
    if (op_.kind == Operation::other) return in_.starts({"s_sendmsg_rtn", "s_subvector"}) ? 1 : 0;
    if (op_.kind == Operation::store || op_.ends_block() || in_.bypasses_registers()) return 0;
    // From gfx10 on, v_cmpx writes the mask alone and does not name it.
    if (in_.starts({"s_cmp", "s_bitcmp"}) || (in_.starts({"v_cmpx"}) && operands_.size() == 2))
      return 0;
    const bool carry_out = in_.starts({"v_"}) && in_.has({"_co_", "mad_u64_u32", "mad_i64_i32"});
    return carry_out || in_.starts({"v_div_scale"}) || swaps() ? 2 : 1;
  }

  bool swaps() const {
    return in_.starts({"v_swap"}) || (in_.starts({"v_perm"}) && in_.has({"_swap_"}));
  }

  /// Whether an operand is both read and written.
  bool updates(size_t operand, size_t results) const {
    if (in_.starts({"ds_bvh_stack"})) return operand == 1; // the stack's address
    if (in_.starts({"image_bvh8", "image_bvh_dual"}))
      return operand == 3 || operand == 4; // the ray
    if (operand >= results) return false;
    if (operand > 0) return swaps();
    if (op_.kind == Operation::atomic) return in_.starts({"buffer_", "image_", "s_"});
    return swaps() || accumulates() || (is_vector(operands_[0].first) && keeps_lanes()) ||
           keeps_bits();
  }

  bool accumulates() const {
    return in_.has(
               {"_fmac_", "_mac_", "dot2c_", "dot4c_", "dot8c_", "dot2acc", "smfmac", "swmmac"}) ||
           in_.starts({"s_mulk", "s_addk", "s_subvector"}) ||
           (in_.starts({"v_interp_p2_f32"}) && operands_.size() == 3);
  }

  /// A lane that DPP gives no source, or masks off, keeps its value.
  bool keeps_lanes() const {
    if (in_.says({"row_mask"}))
      return !in_.says({"row_mask:0xf bank_mask:0xf"}) ||
             !in_.says({"bound_ctrl", "quad_perm", "mirror", "_ror", "_rol", "row_share",
                        "row_xmask", "row_newbcast"});
    return in_.starts({"v_writelane", "v_permlane16", "v_permlanex16"});
  }

  /// It writes less than a half, or perhaps nothing, or a register that m0 picks.
  bool keeps_bits() const {
    if (in_.starts({"v_cvt"}) &&
        in_.has({"pkaccum", "sr_fp8", "sr_bf8", "scalef32_pk_fp4", "sr_pk_fp4"}))
      return true;
    if (in_.says({"UNUSED_PRESERVE"}) || loads_a_half()) return operands_[0].half == Operand::whole;
    return in_.has({"movreld", "movrelsd"}) || in_.starts({"s_cmov", "s_bitset"});
  }

  bool loads_a_half() const {
    // Compilers take the other half for lost after a formatted load into the low one.
    return op_.kind == Operation::load && in_.has({"d16"}) &&
           (in_.has({"_hi"}) || !in_.has({"format"}));
  }

  /// The conversions that fill either half of a register, and leave the other.
  bool keeps_a_half() const {
    return in_.starts({"v_cvt_pk_fp8_f32", "v_cvt_pk_bf8_f32", "v_cvt_scalef32_pk_fp8",
                       "v_cvt_scalef32_pk_bf8", "v_cvt_scalef32_f16", "v_cvt_sr_f16",
                       "v_cvt_sr_bf16"});
  }

  /// The first type in a name is the result's, as in `v_mad_u32_u16`.
  bool has_16_bit_result() const {
    if (in_.has({"pk"})) return in_.has({"pk_fp8_f16", "pk_bf8_f16", "ashr_pk", "sat_pk_u8"});
    const size_t width = std::min({in_.name.find("16"), in_.name.find("32"), in_.name.find("64")});
    return in_.name.substr(width).starts_with("16") &&
           !in_.has({"permlane", "wmma", "mfma", "interp_p10"});
  }

  Operand::Half half_written() const {
    if (loads_a_half()) return in_.has({"_hi"}) ? Operand::high : Operand::low;
    if (in_.has({"mixhi", "mixlo"})) return in_.has({"mixhi"}) ? Operand::high : Operand::low;
    if (in_.says({"dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE"})) return Operand::high;
    if (in_.says({"dst_sel:WORD_0 dst_unused:UNUSED_PRESERVE"})) return Operand::low;
    // The last of `op_sel:[0,0,1]` picks the result's half. Compilers that do not name halves take
    // the high one for lost after most writes of the low one.
    const StringRef selectors = in_.value_of("op_sel:");
    const bool high = selectors.ends_with("1]") && selectors.count(',') + 1 == operands_.size();
    if (keeps_a_half()) return high ? Operand::high : Operand::low;
    return high && has_16_bit_result() ? Operand::high : Operand::whole;
  }

  Role role_of(size_t operand, size_t results) const {
    if (op_.kind == Operation::compare || op_.ends_block() || in_.has({"saveexec"}) ||
        in_.text.contains(" exec") || (in_.has({"cndmask"}) && operand == 3))
      return Role::control;
    if (in_.has({"prefetch"}) || in_.bypasses_registers()) return Role::address;
    if (!op_.accesses_memory() || operand < results) return Role::data;
    if (op_.kind == Operation::load) return Role::address;
    if (in_.starts({"buffer_", "tbuffer_", "image_", "s_"}) || in_.has({"addtid"}))
      return operand == 0 ? Role::data : Role::address;
    const size_t place = operand - results;
    return place == 1 || (place == 2 && in_.starts({"ds_"})) ? Role::data : Role::address;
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
    if (op_.accesses_memory() && role == Role::address && operand.count == 1 &&
        !is_frame_register(operand.first))
      op_.indexed = true;
  }

  const AmdText &in_;
  Operation &op_;
  llvm::SmallVector<Operand, 8> operands_;
};

} // namespace

void add_amd_operands(const AmdText &instruction, int wave_size, Operation &op) {
  OperandReader(instruction, op).read(wave_size);
}

} // namespace spillway
