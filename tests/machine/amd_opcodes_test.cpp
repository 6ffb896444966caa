// Holds what Spillway makes of the text of every AMD opcode to LLVM's tables.
#include "harness/amd_opcodes.h"
#include "harness/harness.h"

#include <llvm/ADT/StringExtras.h>

#include <set>

namespace spillway {
namespace {

using llvm::StringRef;

struct Effect {
  RegisterSet defs;
  RegisterSet uses;
};

std::string spelled(const RegisterSet &set) {
  std::string text;
  set.each([&](Register r) {
    text += is_scalar(r) ? fmt::format(" s{}", r - first_scalar)
                         : fmt::format(" v{}.{}", r % first_high_half, "lh"[r / first_high_half]);
  });
  return text;
}

/// What an instruction does by LLVM's tables, and by AMD's manuals where those say more.
class Expectation {
public:
  Expectation(const AmdSample &sample, StringRef text)
      : sample_(sample), text_(text), name_(text.split(' ').first),
        effect_{sample.defs, sample.uses}, tied_(sample.tied) {}

  Effect effect() {
    add_what_tables_omit();
    remove_what_tables_add();
    take_halves();
    effect_.uses |= tied_;
    return effect_;
  }

private:
  bool is(std::initializer_list<StringRef> parts) const {
    return llvm::any_of(parts, [&](StringRef part) { return name_.contains(part); });
  }

  void add_what_tables_omit() {
    // Each keeps its destination, in part or on a condition, or adds to it.
    if (is({"s_cmov", "s_bitset", "v_pk_fmac", "v_cvt_pkaccum", "sr_pk_fp4",
            "v_interp_p2_f32_e64"}) ||
        (sample_.may_load && is({"d16_hi_format", "format_d16_hi"})) ||
        text_.contains("UNUSED_PRESERVE"))
      tied_ |= effect_.defs &
               RegisterSet::between(0, name_.starts_with("v_") ? first_scalar : register_numbers);
    // The destination is the named register plus m0, so the named one may or may not change. A
    // subvector loop keeps half of exec in its operand.
    if (is({"movreld", "movrelsd", "s_subvector"})) {
      const Register first = name_.starts_with("s_") ? first_scalar + 4 : 4;
      for (Register r = first; r <= first + (is({"b64"}) ? 1 : 0); ++r) effect_.defs.add(r);
      if (is_vector(first)) effect_.defs.add(first + first_high_half);
      tied_ |= effect_.defs;
    }
  }

  void remove_what_tables_add() {
    // SDWA names its scalar destination, as any other compare of that encoding does.
    if (is({"_class_f"}) && is({"sdwa"}) && !text_.contains(" vcc"))
      effect_.defs = effect_.defs - RegisterSet::between(first_scalar + 106, first_scalar + 108);
    // An atomic returns the old value only if it is asked to.
    if (is({"image_atomic"}) && !text_.contains("glc") && !text_.contains("RETURN") &&
        match("th:TH_ATOMIC_0x[1357]", text_).empty())
      effect_.defs = {};
    // An export reads only the channels that are enabled.
    if (name_.starts_with("exp"))
      for (Register r = 4; r < 8; ++r)
        if (!text_.contains(fmt::format(" v{}", r))) {
          effect_.uses.remove(r);
          effect_.uses.remove(r + first_high_half);
        }
    // DPP keeps the old value only in lanes that are masked off or have no source. In these
    // samples every lane has one.
    if ((text_.contains("dpp8") || text_.contains("row_mask:0xf bank_mask:0xf")) &&
        !is({"mac_", "dot2c_", "dot4c_", "dot8c_", "dot2acc", "mixlo", "mixhi", "movreld",
             "movrelsd", "sr_fp8", "sr_bf8", "pk_fp8_f32", "pk_bf8_f32"}))
      tied_ = {};
  }

  /// The tables have whole registers. An instruction that fills one half and keeps the other has
  /// no use for the old value, unless it adds to it or keeps lanes.
  void take_halves() {
    const std::optional<bool> high = writes_high_half();
    if (!high || effect_.defs.vector_count() != 1) return;
    const RegisterSet other = *high ? RegisterSet::between(0, first_high_half)
                                    : RegisterSet::between(first_high_half, first_scalar);
    const bool keeps_lanes = text_.contains("row_mask") && !text_.contains("row_mask:0xf");
    const RegisterSet whole = effect_.defs & RegisterSet::between(0, first_scalar);
    if (is({"pk_fp8_f32", "pk_bf8_f32"}))
      effect_.uses = effect_.uses - whole; // DPP's form lists it
    effect_.defs = effect_.defs - other;
    tied_ = is({"mac_"}) || keeps_lanes ? tied_ - other : RegisterSet{};
  }

  /// Nothing if it writes both, or less than a half.
  std::optional<bool> writes_high_half() const {
    if (sample_.may_load && is({"d16"}) && (is({"_hi"}) || !is({"format"}))) return is({"_hi"});
    if (is({"mixlo", "mixhi"})) return is({"mixhi"});
    if (text_.contains("dst_sel:WORD") && text_.contains("PRESERVE"))
      return text_.contains("dst_sel:WORD_1");
    // op_sel has a bit for each source, and then one for the result.
    const StringRef bits = text_.split("op_sel:[").second.split(']').first;
    const bool high = bits.ends_with("1") && bits.count(',') == text_.count(", ");
    if (is({"v_cvt_pk_fp8_f32", "v_cvt_pk_bf8_f32", "scalef32_pk_fp8", "scalef32_pk_bf8",
            "scalef32_f16", "v_cvt_sr_f16", "v_cvt_sr_bf16"}))
      return high;
    if (!high || text_.contains(".h") || is({"v_pk_", "_p10_"})) return std::nullopt;
    const char *short_results =
        "^v_([a-z]+[0-9]?_)+(b?f|[iub])16(_e64|_dpp|_b?f16|_f32|_fp8|_bf8)*$";
    const bool is_short = is({"cvt_pk", "_pk"})
                              ? is({"8_f16", "ashr_pk"}) && !is({"sr_fp", "sr_bf", "fp4"})
                              : !match(short_results, name_).empty() && !is({"sr_"});
    return is_short ? std::optional(true) : std::nullopt;
  }

  const AmdSample &sample_;
  StringRef text_;
  StringRef name_;
  Effect effect_;
  RegisterSet tied_;
};

std::string fault_in_registers(const AmdSample &sample, StringRef text, const Operation &op) {
  Effect ours;
  for (const Register r : op.defs) ours.defs.add(r);
  for (const Use &use : op.uses) ours.uses.add(use.reg);
  const Effect right = Expectation(sample, text).effect();
  if (ours.defs != right.defs)
    return fmt::format("writes{}, and not{}", spelled(right.defs), spelled(ours.defs));
  if (ours.uses != right.uses)
    return fmt::format("reads{}, and not{}", spelled(right.uses), spelled(ours.uses));
  return "";
}

std::string fault_in_kind(const AmdSample &sample, StringRef text, const Operation &op) {
  // None of these moves a program's data, though LLVM keeps accesses from passing them.
  for (const char *part :
       {"prefetch", "s_wait", "s_wakeup", "ds_gws", "tensor_save", "tensor_stop"})
    if (text.contains(part) || text.starts_with("exp"))
      return op.kind == Operation::other ? "" : "is no access";
  if (text.starts_with("image_get_")) return ""; // it reads a descriptor, which LLVM does not count
  const bool copies = text.contains("lds") && !text.starts_with("lds_");
  if (copies) return op.defs.empty() && op.accesses_memory() ? "" : "copies to or from LDS";
  const bool loads = op.kind == Operation::load || op.kind == Operation::atomic;
  const bool stores = op.kind == Operation::store || op.kind == Operation::atomic;
  if (loads != sample.may_load) return sample.may_load ? "loads" : "does not load";
  if (stores != sample.may_store) return sample.may_store ? "stores" : "does not store";
  return "";
}

/// The width of a plain load or store shows in the registers that hold its data.
std::string fault_in_width(StringRef text, const Operation &op) {
  if ((op.kind != Operation::load && op.kind != Operation::store) || op.space == Space::texture ||
      text.contains("lds") || text.contains(" tfe"))
    return "";
  RegisterSet data;
  for (const Register r : op.defs) data.add(r);
  for (const Use &use : op.uses)
    if (use.role == Role::data) data.add(use.reg);
  const int addresses =
      text.contains("2addr") || text.contains("read2") || text.contains("write2") ? 2 : 1;
  const int words = data.vector_count() + data.scalar_count();
  return addresses * ((op.bytes + 3) / 4) == words
             ? ""
             : fmt::format("moves {} registers, and not {} bytes", words, op.bytes);
}

struct Chip {
  const char *name;
  int wave_size;
  size_t mnemonics; ///< at least, so that a sweep which loses opcodes fails
};

class AmdOpcodes : public testing::TestWithParam<Chip> {};

TEST_P(AmdOpcodes, DoWhatLlvmsTablesSay) {
  const auto [chip, wave_size, least] = GetParam();
  const AmdDisassembler disassembler(chip, wave_size);
  std::set<std::string> mnemonics;
  std::map<std::string, std::string> faults; // one for each mnemonic
  for (const AmdSample &sample : amd_samples(chip, wave_size)) {
    const Instruction instruction = disassembler.decode(sample.bytes).at(0);
    const StringRef text = instruction.text;
    const Operation op = decode_amd(instruction, wave_size);
    const std::string &name = *mnemonics.emplace(text.split(' ').first).first;
    for (const std::string &fault : {fault_in_registers(sample, text, op),
                                     fault_in_kind(sample, text, op), fault_in_width(text, op)})
      if (!fault.empty()) faults.try_emplace(name, fmt::format("`{}` {}", instruction.text, fault));
  }
  for (const auto &[name, fault] : faults) ADD_FAILURE() << fault;
  EXPECT_GE(mnemonics.size(), least);
}

INSTANTIATE_TEST_SUITE_P(Chips, AmdOpcodes,
                         testing::Values(Chip{"gfx906", 64, 1878}, Chip{"gfx90a", 64, 1837},
                                         Chip{"gfx942", 64, 1865}, Chip{"gfx950", 64, 1972},
                                         Chip{"gfx1030", 32, 1768}, Chip{"gfx1100", 32, 2015},
                                         Chip{"gfx1200", 32, 2098}, Chip{"gfx1201", 64, 2000},
                                         Chip{"gfx1250", 32, 2252}),
                         [](const auto &test) { return test.param.name; });

} // namespace
} // namespace spillway
