// NVIDIA lists its opcodes and not their operands. Which are written, and how many registers each
// spans, was read from `nvdisasm -plr`, and the tests hold it to that.
#include "machine/operation.h"
#include "support/text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>

namespace spillway {
namespace {

using llvm::StringRef;

constexpr Register stack_pointer = 1;
constexpr Register first_uniform_predicate = first_predicate + 8;

/// How the operands of a family of opcodes are laid out.
enum class Shape : uint8_t {
  plain,
  no_result,
  predicates, ///< writes predicates alone
  vote,
  conversion,
  memory,
  matrix,
  texture,
};

struct Opcode {
  Operation::Kind kind = Operation::arithmetic;
  Shape shape = Shape::plain;
  Operation::Number number = Operation::integer;
  Space space = Space::none;
};

const Opcode &opcode_named(StringRef name) {
  using enum Operation::Kind;
  using enum Operation::Number;
  static const llvm::StringMap<Opcode> table = [] {
    const std::vector<std::pair<StringRef, Opcode>> rows{
        {"FADD FADD32I FMUL FMUL32I FFMA FFMA32I FMNMX FMNMX3 FSEL FSET FSWZADD MUFU HADD2 HMUL2 "
         "HFMA2 HMNMX2 HSET2 FADD2 FMUL2 FFMA2 UFADD UFMUL UFFMA UFSEL UFMNMX",
         {arithmetic, Shape::plain, single}},
        {"DADD DMUL DFMA DMNMX", {arithmetic, Shape::plain, double_precision}},
        {"ISETP UISETP PLOP3 UPLOP3 PSETP UPSETP R2P UR2UP", {compare, Shape::predicates}},
        {"FSETP UFSETP HSETP2 FCHK", {compare, Shape::predicates, single}},
        {"DSETP", {compare, Shape::predicates, double_precision}},
        {"MOV UMOV MOV32I R2UR", {copy}},
        {"S2R S2UR", {identity}},
        {"CS2R CS2UR LEPC ULEPC BMOV B2R", {other}},
        {"F2F F2I I2F I2FP F2IP F2FP FRND UI2F UI2FP UF2F UF2I UF2FP UFRND",
         {convert, Shape::conversion, single}},
        {"SHFL REDUX CREDUX MATCH MOVM", {exchange}},
        {"VOTE VOTEU", {exchange, Shape::vote}},
        {"HMMA DMMA IMMA BMMA QMMA OMMA HGMMA IGMMA QGMMA BGMMA",
         {arithmetic, Shape::matrix, single}},
        {"LDG", {load, Shape::memory, integer, Space::global}},
        {"LDS LDSM LDTM", {load, Shape::memory, integer, Space::shared}},
        {"LDL", {load, Shape::memory, integer, Space::stack}},
        {"LD", {load, Shape::memory, integer, Space::generic}},
        {"LDC ULDC LDCU", {load, Shape::memory, integer, Space::constant}},
        {"STG", {store, Shape::memory, integer, Space::global}},
        {"STS STSM STAS STTM LDGSTS", {store, Shape::memory, integer, Space::shared}},
        {"STL", {store, Shape::memory, integer, Space::stack}},
        {"ST", {store, Shape::memory, integer, Space::generic}},
        {"ATOMG RED REDG", {atomic, Shape::memory, integer, Space::global}},
        {"ATOMS REDAS", {atomic, Shape::memory, integer, Space::shared}},
        {"ATOM", {atomic, Shape::memory, integer, Space::generic}},
        {"CCTL QSPC SYNCS", {other, Shape::memory}},
        {"TEX TLD TLD4 TXD TXQ TMML SULD", {load, Shape::texture, integer, Space::texture}},
        {"SUST SURED", {store, Shape::texture, integer, Space::texture}},
        {"BAR", {barrier, Shape::no_result}},
        {"BRA BRX BRXU JMP JMX JMXU", {branch, Shape::no_result}},
        {"CALL", {call, Shape::no_result}},
        {"RET", {back, Shape::no_result}},
        {"EXIT KILL BPT", {exit, Shape::no_result}},
        {"NOP BSSY BSYNC BREAK WARPSYNC YIELD NANOSLEEP MEMBAR DEPBAR LDGDEPBAR ERRBAR WARPGROUP "
         "ENDCOLLECTIVE FENCE ARRIVES UTMALDG UTMASTG UTMAREDG UTMAPF UTMACCTL UBLKCP UBLKRED "
         "UBLKPF USETSHMSZ",
         {other, Shape::no_result}},
    };
    llvm::StringMap<Opcode> all;
    for (const auto &[names, opcode] : rows)
      for (StringRef one : llvm::split(names, ' ')) all[one] = opcode;
    return all;
  }();
  static const Opcode integer_arithmetic;
  const auto found = table.find(name);
  return found == table.end() ? integer_arithmetic : found->second;
}

/// `R4`, `UR4`, `P0` or `UP0` at the start of `text`, which is left at what follows it.
std::optional<Register> take_register(StringRef &text) {
  StringRef rest = text;
  const bool uniform = rest.consume_front("U");
  const bool predicate = rest.consume_front("P");
  unsigned number = 0;
  if ((!predicate && !rest.consume_front("R")) || rest.consumeInteger(10, number) ||
      number > (predicate ? 7U : 255U))
    return std::nullopt;
  text = rest;
  if (predicate) return (uniform ? first_uniform_predicate : first_predicate) + number;
  return (uniform ? first_scalar : 0) + number;
}

bool is_predicate(StringRef operand) {
  operand = operand.ltrim('!').ltrim('U');
  return operand.size() == 2 && operand[0] == 'P';
}

int bytes_of_type(StringRef modifier) {
  const StringRef bits = modifier.ltrim("USFB");
  if (bits == "8" || bits == "16") return bits == "8" ? 1 : 2;
  if (bits == "64" || bits == "32x2" || bits == "16x4") return 8;
  if (bits == "128" || bits == "32x4" || bits == "16x8") return 16;
  return bits == "256" ? 32 : 0;
}

class SassDecoder {
public:
  explicit SassDecoder(StringRef text) {
    const auto [code, annotation] = text.split(" (*\"");
    text = code;
    if (text.consume_front("@")) read_guard(text);
    const auto [name, operands] = text.split(' ');
    name.split(modifiers_, '.');
    operands.split(operands_, ", ", -1, false);
    opcode_ = opcode_named(modifiers_[0]);
    targets_ = annotation.split("BRANCH_TARGETS ").second.split('"').first;
  }

  Operation decode() {
    op_.kind = opcode_.kind;
    op_.space = opcode_.space;
    op_.number = opcode_.number;
    op_.bytes = opcode_.shape == Shape::memory ? access_bytes() : 0;
    results_ = count_results();
    for (size_t i = 0, place = 0; i < operands_.size(); ++i)
      read_operand(operands_[i], i < results_, is_predicate(operands_[i]) ? 0 : place++);
    if (op_.ends_block() || op_.kind == Operation::call) read_flow();
    // The stack pointer's register is never given to another value.
    if (op_.kind == Operation::exit) add(stack_pointer, 1, false, Role::data);
    refine();
    return std::move(op_);
  }

private:
  bool is(StringRef name) const { return modifiers_[0] == name; }
  bool has(StringRef modifier) const { return llvm::is_contained(modifiers_, modifier); }

  void read_guard(StringRef &text) {
    const bool negated = text.consume_front("!");
    // `@!PT` never runs: no register of that number is ever written.
    const int predicate = take_register(text).value_or(negated ? first_predicate + 7 : 0);
    op_.guard = negated ? -predicate : predicate;
    text = text.split(' ').second;
  }

  int access_bytes() const {
    if (is("LDSM") || is("STSM")) return has("4") ? 16 : has("2") ? 8 : 4;
    for (StringRef modifier : modifiers_) {
      if (int count = 0; modifier.consume_front("x") && !modifier.getAsInteger(10, count))
        return 4 * std::clamp(count, 1, 128);
      if (const int bytes = bytes_of_type(modifier)) return bytes;
    }
    return 4;
  }

  /// Results come first: predicates, a register, and the predicates that follow it.
  size_t count_results() const {
    const size_t size = operands_.size();
    if (opcode_.shape == Shape::no_result || op_.kind == Operation::store || size == 0) return 0;
    if (opcode_.shape == Shape::vote) return size - 1;
    size_t count = 0;
    while (count < std::min<size_t>(size, 2) && is_predicate(operands_[count])) ++count;
    if (opcode_.shape == Shape::predicates) return count;
    if (count < size && !operands_[count].contains('[')) ++count;
    if (has_two_results()) return std::min(size, count + 1);
    while (count + 1 < size && is_predicate(operands_[count]) && operands_[count] != "PR") ++count;
    return count;
  }

  bool has_two_results() const {
    return opcode_.shape == Shape::texture ? !modifiers_[0].starts_with("SU")
                                           : is("LDG") && has("256");
  }

  void read_operand(StringRef operand, bool written, size_t place) {
    if (operand.contains('[')) return read_address(operand);
    if (operand == "PR" || operand == "UPR") return read_all_predicates(operand, written);
    operand = operand.drop_until(llvm::isAlnum);
    const auto reg = take_register(operand);
    if (!reg) return;
    const bool handle = opcode_.shape == Shape::texture && has_two_results() && is_scalar(*reg);
    const bool pair = handle || operand.contains(".F32x2") || operand.starts_with(".64");
    const int width = *reg >= first_predicate ? 1 : pair ? 2 : width_at(place, written);
    const Role role = opcode_.shape == Shape::texture && op_.kind == Operation::load ? Role::address
                      : op_.kind == Operation::compare || opcode_.shape == Shape::no_result
                          ? Role::control
                          : Role::data;
    add(*reg, width, written, role);
  }

  void add(Register first, int width, bool written, Role role) {
    const Register end = std::min<int>(first + width, register_numbers);
    for (Register r = first; r < end; ++r)
      written ? op_.defs.push_back(r) : op_.uses.push_back({r, role});
  }

  /// The last operand is a mask of the predicates that are moved.
  void read_all_predicates(StringRef operand, bool written) {
    unsigned mask = 0;
    if (operands_.back().getAsInteger(0, mask)) mask = 0x7f;
    for (int i = 0; i < 7; ++i)
      if ((mask >> i & 1) != 0)
        add((operand == "PR" ? first_predicate : first_uniform_predicate) + i, 1, written,
            Role::control);
  }

  /// `desc[UR8][R2.64+0x10]`, `[R1+0x8]`, `c[0x0][R4+0x210]` and the like.
  void read_address(StringRef operand) {
    const bool from_shared = is("LDGSTS") && operand.data() == operands_[0].data();
    const bool wide = has("E") && !from_shared;
    for (operand = operand.ltrim("-!~|"); operand.contains('[');) {
      const auto [prefix, rest] = operand.split('[');
      const auto [inside, after] = rest.split(']');
      operand = after;
      if (prefix == "c") {
        if (inside != "0x0") op_.displacement = -1;
      } else {
        read_terms(inside, prefix, wide);
      }
    }
  }

  void read_terms(StringRef sum, StringRef prefix, bool wide) {
    for (StringRef term : llvm::split(sum, '+')) {
      const auto reg = take_register(term);
      if (!reg) {
        if (int value = 0; !term.getAsInteger(0, value) && op_.displacement != -1)
          op_.displacement = value;
        continue;
      }
      if (prefix == "gdesc" &&
          opcode_.shape ==
              Shape::matrix) { // the descriptors of A and B; of B alone when A is in registers
        const bool both = operands_[1].starts_with("gdesc");
        add(*reg + (both ? 0 : 2), both ? 4 : 2, false, Role::address);
        continue;
      }
      const bool pair = prefix == "desc" || prefix == "gdesc" || prefix == "cx" ||
                        term.starts_with(".64") || (wide && !term.starts_with(".U32"));
      add(*reg, address_width(pair), false, Role::address);
      op_.indexed |= prefix.empty() && *reg != stack_pointer;
    }
  }

  /// A tensor copy's first address is a list: where in shared memory, a barrier, the coordinates.
  int address_width(bool pair) const {
    if (opcode_.shape == Shape::texture) return texture_dimensions();
    if (!modifiers_[0].starts_with("UTMA")) return pair ? 2 : 1;
    return op_.uses.empty() && operands_.size() > 1 ? texture_dimensions() + (is("UTMALDG") ? 2 : 1)
                                                    : 2;
  }

  /// `place` counts the operands that are not predicates.
  int width_at(size_t place, bool written) const {
    switch (opcode_.shape) {
    case Shape::memory:
      if (is("SYNCS")) return written || has("EXCH") ? 2 : 1;
      return has("256") ? 4 : is("QSPC") ? 1 : std::max(1, op_.bytes / 4);
    case Shape::conversion: return conversion_width(written);
    case Shape::matrix: return matrix_width(place);
    case Shape::texture: return texture_width(place);
    default: break;
    }
    if (op_.number == Operation::double_precision) return 2;
    if (is("IMAD") || is("UIMAD"))
      return (has("WIDE") && place == 0) || ((has("WIDE") || has("HI")) && place == 3) ? 2 : 1;
    if (is("CS2R") || is("CS2UR")) return has("32") ? 1 : 2;
    if (is("MATCH")) return has("U64") && !written ? 2 : 1;
    if (is("FADD2") || is("FMUL2") || is("FFMA2")) return written ? 2 : 1;
    if (op_.ends_block() || op_.kind == Operation::call) return is("BRA") ? 1 : 2;
    if (is("LEPC") || is("ULEPC")) return 2;
    const bool funnel_shift = is("SHF") || is("USHF"); // its halves are operands of their own
    return !funnel_shift && (has("64") || has("U64") || has("S64")) ? 2 : 1;
  }

  int conversion_width(bool written) const {
    const StringRef name = modifiers_[0].ltrim('U');
    const bool wide_float = has("F64");
    const bool wide_integer = has("S64") || has("U64");
    if (name == "FRND") return wide_float ? 2 : 1;
    if (name == "I2F") return (written ? wide_float : wide_integer) ? 2 : 1;
    if (name == "F2I") return (written ? wide_integer : wide_float) ? 2 : 1;
    const auto *result = llvm::find_if(modifiers_, [](StringRef m) {
      return m.size() <= 4 && m.ltrim('B').ltrim('F').size() == 2 && llvm::isDigit(m.back());
    });
    return wide_float && (*result == "F64") == written ? 2 : 1;
  }

  /// A wave's 32 lanes share each of D = A x B + C, whose shape is in the name: `HMMA.16816.F32`.
  int matrix_width(size_t place) const {
    const auto *shape = llvm::find_if(modifiers_, [](StringRef m) { return llvm::isDigit(m[0]); });
    if (shape == modifiers_.end()) return 1;
    if (is("HMMA") && *shape == "884") return 2; // Volta's goes in steps, each on pairs
    const int result_bits = is("DMMA")                                          ? 64
                            : shape + 1 < modifiers_.end() && shape[1] == "F16" ? 16
                                                                                : 32;
    StringRef sizes = *shape;
    const int m = sizes.consume_front("64") ? 64 : sizes.consume_front("16") ? 16 : 8;
    if (m == 8) sizes.consume_front("8");
    sizes = sizes.ltrim('x');
    int n = 8;
    int k = 0;
    m == 64 ? sizes.consumeInteger(10, n) : sizes.consume_front("8");
    sizes.ltrim('x').consumeInteger(10, k);
    if (m == 64) return place == 1 ? 4 : std::clamp(n, 0, 256) * result_bits / 64;
    const int bits = is("DMMA")                             ? 64
                     : has("TF32")                          ? 32
                     : is("HMMA")                           ? 16
                     : is("BMMA")                           ? 1
                     : has("S4") || has("U4") || is("OMMA") ? 4
                                                            : 8;
    const int depth = std::clamp(k, 0, 256) * bits;
    const std::array in_all{m * n * result_bits, m * depth / (has("SP") ? 2 : 1), n * depth,
                            m * n * result_bits};
    return place < in_all.size() ? std::max(1, in_all[place] / 1024) : 1;
  }

  int texture_dimensions() const {
    for (llvm::ArrayRef<StringRef> words : {llvm::ArrayRef(operands_), llvm::ArrayRef(modifiers_)})
      for (StringRef word : words) {
        const int layers = word.contains("ARRAY") ? 1 : 0;
        if (word.contains("CUBE")) return 3 + layers;
        if (word.consume_front("ARRAY_");
            word.size() >= 2 && llvm::isDigit(word[0]) && word[1] == 'D')
          return word[0] - '0' + layers;
      }
    return 1;
  }

  /// `TEX high, low, coordinates, more, ..., mask`: the channels fill `low` first. In scalar form
  /// (`.SCR`) all the inputs are dealt out evenly over the two source operands.
  int texture_width(size_t place) const {
    if (!has_two_results()) return place > 1 ? 1 : std::max(1, has("P") ? 4 : access_bytes() / 4);
    unsigned mask = 0;
    if (operands_.back().getAsInteger(0, mask)) mask = 0xf;
    const int channels = std::popcount(mask);
    if (place < 2) return std::clamp(place == 1 ? channels : channels - 2, 1, 2);
    const int coordinates = texture_dimensions();
    const int more = (has("B") ? 1 : 0) + (has("LL") || has("LB") ? 1 : 0) + (has("AOFFI") ? 1 : 0);
    if (!has("SCR")) return std::max(1, place == 2 ? coordinates : more);
    return std::max(1, (coordinates + more + (place == 2 ? 1 : 0)) / 2);
  }

  void read_flow() {
    op_.conditional = op_.guard != 0 || (op_.kind != Operation::call && operands_.size() > 1) ||
                      (op_.kind == Operation::exit && !op_.uses.empty()) || has("DIV") ||
                      has("CONV");
    if (is("BRA") || is("JMP") || (is("CALL") && has("REL")))
      targets_ = operands_.empty() ? "" : operands_.back();
    else if (op_.kind == Operation::branch)
      op_.conditional = op_.guard != 0;
    for (StringRef target : llvm::split(targets_, ','))
      if (uint64_t offset = 0; !target.trim().getAsInteger(0, offset))
        op_.targets.push_back(offset);
  }

  /// ptxas spells a move in many ways, to spread the work over its pipes.
  bool is_move() const {
    if (op_.kind == Operation::copy) return true;
    if (operands_.size() < 4 || operands_.back().starts_with("-R") ||
        operands_[1].ltrim('-') != "RZ" || operands_[2] != "RZ")
      return false;
    return (is("IMAD") && !has("X") && !has("WIDE")) || is("HFMA2");
  }

  void refine() {
    const bool reads_constants = !operands_.empty() && operands_.back().starts_with("c[");
    if (is_move()) {
      op_.number = Operation::integer;
      op_.kind = reads_constants                      ? Operation::load
                 : op_.uses.empty()                   ? Operation::immediate
                 : op_.uses.size() == op_.defs.size() ? Operation::copy
                                                      : Operation::arithmetic;
      if (reads_constants) op_.space = Space::constant;
    }
    if (is("CS2R") && operands_.back() == "SRZ") op_.kind = Operation::immediate;
    if (has("F64") || is("DMMA") || has("RCP64H") || has("RSQ64H"))
      op_.number = Operation::double_precision;
    if (is("IMMA") || is("IGMMA") || is("BMMA")) op_.number = Operation::integer;
    op_.reciprocal = is("MUFU") && has("RCP");
    op_.carries = has("X") || has("EX") || (is("IADD") && has("64")) ||
                  (is("ISETP") && (has("S64") || has("U64")));
    if (op_.guard != 0)
      op_.uses.push_back({static_cast<Register>(std::abs(op_.guard)), Role::control});
  }

  Operation op_;
  Opcode opcode_;
  llvm::SmallVector<StringRef, 8> modifiers_; ///< the opcode first
  llvm::SmallVector<StringRef, 8> operands_;
  StringRef targets_;
  size_t results_ = 0;
};

} // namespace

Operation decode_sass(const Instruction &instruction) {
  return SassDecoder(instruction.text).decode();
}

} // namespace spillway
