// Two builds are compared by what their sums add, since unrolling changes every count, and a move
// may put a product on another line. Three things give a change away: a product that is fused in
// one build and rounded in the other, as when `a * b + c * d` turns round; as many sums, of which
// another number is fused; and, where the number of sums differs, another share on a line.
#include "analysis/fusion.h"

#include "analysis/value_flow.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

using llvm::StringRef;

/// One float operation of an instruction, with the text of its operands.
struct Arithmetic {
  enum Kind { sum, product, fused, rounded_mad };
  Kind kind = sum;
  StringRef result;
  llvm::SmallVector<StringRef, 2> factors;
  llvm::SmallVector<StringRef, 2> addends;
  int lanes = 1;
};

std::optional<Arithmetic::Kind> kind_of(StringRef name) {
  if (!match(R"(^(U?F|D|H)(ADD|MUL|FMA)(2|32I|2_32I)?(\.|$))", name).empty())
    return name == "HADD2.F32"    ? std::nullopt // a conversion
           : name.contains("FMA") ? std::optional(Arithmetic::fused)
           : name.contains("MUL") ? Arithmetic::product
                                  : Arithmetic::sum;
  const auto amd = match("^[sv]_(dual_|pk_)?(add|sub|subrev|mul|fma|fmac|fmaak|fmamk|mad|mac|madak|"
                         "madmk)_(mix(lo|hi)?_|dx9_zero_|legacy_)?b?f(16|32|64)",
                         name);
  if (amd.empty()) return std::nullopt;
  return amd[2].starts_with("fma")  ? Arithmetic::fused
         : amd[2].starts_with("ma") ? Arithmetic::rounded_mad
         : amd[2] == "mul"          ? Arithmetic::product
                                    : Arithmetic::sum;
}

std::optional<Arithmetic> read_arithmetic(StringRef text) {
  if (text.starts_with("@")) text = text.split(' ').second;
  const auto [name, rest] = text.split(' ');
  const auto kind = kind_of(name);
  llvm::SmallVector<StringRef, 6> operands;
  rest.split(operands, ", ", -1, false);
  if (!kind || operands.size() < 3) return std::nullopt;
  for (StringRef &operand : operands) operand = operand.trim().split(' ').first;
  Arithmetic made{*kind, operands[0]};
  made.lanes = (name.starts_with("v_pk_") && name.contains("f32")) ||
                       !match("^F(ADD|MUL|FMA)2", name).empty()
                   ? 2
                   : 1;
  (*kind == Arithmetic::sum ? made.addends : made.factors) = {operands[1], operands[2]};
  if (*kind == Arithmetic::sum || *kind == Arithmetic::product) return made;
  made.addends = {operands.size() > 3 ? operands.back() : operands[0]};
  // ptxas spells some sums and products of halves so, to spread them over its pipes.
  if (made.addends[0] == "-RZ")
    return Arithmetic{Arithmetic::product, made.result, made.factors, {}, made.lanes};
  if (contains(std::array{"1", "1.0", "-1", "-1.0"}, operands[2]))
    return Arithmetic{Arithmetic::sum, made.result, {}, {operands[1], made.addends[0]}, made.lanes};
  return made;
}

std::optional<Register> register_in(StringRef operand) {
  operand = operand.ltrim("-|");
  const Register bank =
      operand.consume_front("UR") || operand.consume_front("s") ? first_scalar : 0;
  if (bank == 0 && !operand.consume_front("R") && !operand.consume_front("v")) return std::nullopt;
  unsigned number = 0;
  if (operand = operand.ltrim('['); operand.consumeInteger(10, number)) return std::nullopt;
  return bank + number;
}

class FusionReader {
public:
  explicit FusionReader(const KernelFacts &facts) : facts_(facts), flow_(facts) {
    for (int i = 0; i < facts.code.size(); ++i) {
      const Operation &op = facts.code.operations[i];
      if (op.number != Operation::integer &&
          !match("FCHK|RCP64H|v_div_fixup", facts.code.instructions[i].text).empty())
        result_.divisions.insert(facts.line_of(i));
      if (op.kind != Operation::arithmetic || op.number == Operation::integer ||
          !facts.is_reachable(i))
        continue;
      for (const StringRef text : llvm::split(facts.code.instructions[i].text, " :: "))
        if (const auto one = read_arithmetic(text)) arithmetic_[i].push_back(*one);
    }
  }

  Fusion read() {
    for (const auto &[instruction, all] : arithmetic_)
      for (const Arithmetic &one : all)
        if (one.kind != Arithmetic::product) add_sum(instruction, one);
    for (int i = 0; i < facts_.code.size(); ++i)
      if (const Operation &op = facts_.code.operations[i];
          op.kind == Operation::store && op.space == Space::shared)
        for (const auto [use, value] : llvm::zip(op.uses, facts_.values.read_by(i)))
          if (use.role == Role::data && !products_in(value).empty())
            ++result_.by_line[facts_.line_of(i)].stored_products;
    return std::move(result_);
  }

private:
  struct Made {
    int instruction;
    const Arithmetic *arithmetic;
  };

  /// -1 for a constant.
  int value_of(int instruction, StringRef operand) const {
    const auto reg = register_in(operand);
    for (const auto [use, value] :
         llvm::zip(facts_.code.operations[instruction].uses, facts_.values.read_by(instruction)))
      if (use.reg == reg) return value;
    return -1;
  }

  const Arithmetic *arithmetic_at(const ValueFlow::Origin &origin) const {
    const auto found = arithmetic_.find(origin.instruction);
    if (found == arithmetic_.end()) return nullptr;
    for (const Arithmetic &one : found->second)
      if (!StringRef(facts_.code.instructions[origin.instruction].text).contains(" :: ") ||
          register_in(one.result) == facts_.values[origin.value].reg)
        return &one;
    return nullptr;
  }

  /// The products that it is, on one path or another.
  std::vector<Made> products_in(int value) const {
    std::vector<Made> products;
    if (value >= 0)
      for (const ValueFlow::Origin &origin : flow_.origins_of(value))
        if (const Arithmetic *one = arithmetic_at(origin);
            one != nullptr && one->kind == Arithmetic::product)
          products.push_back({origin.instruction, one});
    return products;
  }

  std::string describe_load(const ValueFlow::Origin &origin, bool by_address) const {
    const Operation &op = facts_.code.operations[origin.instruction];
    if (const auto parameter = flow_.parameter_read(origin))
      return fmt::format("parameter {}", *parameter);
    const std::vector<int> bases = flow_.parameters_behind(origin.instruction);
    const int word =
        facts_.values[origin.value].reg % first_high_half - op.defs[0] % first_high_half;
    return fmt::format("load {} {} {}", facts_.line_of(origin.instruction).line,
                       bases.empty() ? -1 : std::ranges::min(bases),
                       by_address ? op.displacement + (4 * word) : 0);
  }

  /// Where an operand comes from, in terms that another choice of registers leaves alone.
  std::string describe(int instruction, StringRef operand, bool by_address, int depth) const {
    const int value = value_of(instruction, operand);
    if (value < 0) return operand.trim("-|").str();
    const std::vector<ValueFlow::Origin> origins = flow_.origins_of(value);
    if (origins.size() != 1 || origins[0].instruction < 0) return "?";
    const int source = origins[0].instruction;
    const Operation &op = facts_.code.operations[source];
    if (op.kind == Operation::load) return describe_load(origins[0], by_address);
    const Arithmetic *one = arithmetic_at(origins[0]);
    if (one == nullptr || depth == 0)
      return op.kind == Operation::immediate
                 ? StringRef(facts_.code.instructions[source].text).rsplit(", ").second.str()
                 : "?";
    return fmt::format("({} + {})", describe(source, one->factors, by_address, depth - 1),
                       describe(source, one->addends, by_address, depth - 1));
  }

  std::string describe(int instruction, llvm::ArrayRef<StringRef> operands, bool by_address,
                       int depth) const {
    Strings parts;
    for (const StringRef operand : operands)
      parts.push_back(describe(instruction, operand, by_address, depth));
    std::ranges::sort(parts);
    return join(parts, ", ");
  }

  void add_product(const Made &product, const Location &line, bool fused) {
    constexpr int depth = 2;
    for (const bool by_address : {false, true}) {
      Fusion::Products &known = by_address ? result_.by_address : result_.products;
      const std::string name =
          describe(product.instruction, product.arithmetic->factors, by_address, depth);
      if (name.find("load") != std::string::npos || name.find("parameter") != std::string::npos ||
          name.find("c[") != std::string::npos)
        (fused ? known.fused : known.rounded).emplace(name, line);
    }
  }

  void add_sum(int instruction, const Arithmetic &sum) {
    const Location line = facts_.line_of(instruction);
    bool of_product = sum.kind == Arithmetic::rounded_mad;
    if (sum.kind != Arithmetic::sum)
      add_product({instruction, &sum}, line, sum.kind == Arithmetic::fused);
    for (const StringRef addend : sum.addends)
      for (const Made &product : products_in(value_of(instruction, addend))) {
        add_product(product, line, false);
        of_product = true;
      }
    Fusion::Sums &sums = result_.by_line[line];
    (sum.kind == Arithmetic::fused ? sums.fused
     : of_product                  ? sums.of_products
                                   : sums.others) += sum.lanes;
  }

  const KernelFacts &facts_;
  ValueFlow flow_;
  std::map<int, llvm::SmallVector<Arithmetic, 1>> arithmetic_; ///< by instruction
  Fusion result_;
};

Fusion::Sums total_of(const Fusion &fusion) {
  Fusion::Sums total;
  for (const auto &[line, sums] : fusion.by_line) total += sums;
  return total;
}

/// Whether `b` could be `a`, with some of its sums repeated or hoisted.
bool are_alike(const Fusion::Sums &a, const Fusion::Sums &b) {
  if (a.fused == 0 && b.fused > 0) return false;
  if (a.fused > 0 && b.fused == 0) // a constant may have folded the product
    return b.of_products == 0 && b.stored_products == 0 && a.all() != b.all();
  if (a.all() == b.all()) return a.fused == b.fused;
  const auto has_same_share = [&](int64_t in_a, int64_t in_b) {
    return a.fused * in_b == b.fused * in_a;
  };
  return has_same_share(a.all(), b.all()) || (has_same_share(a.of_products, b.of_products) &&
                                              (a.stored_products > 0) == (b.stored_products > 0));
}

std::string describe(const Location &line, bool now_fused) {
  return fmt::format("a multiply and an add{} are {} fused",
                     line.line > 0 ? fmt::format(" at {}:{}", display_path(line.file), line.line)
                                   : "",
                     now_fused ? "now" : "no longer");
}

std::string flipped_product(const Fusion::Products &before, const Fusion::Products &after) {
  for (const auto &[name, line] : after.fused)
    if (before.rounded.contains(name) && !before.fused.contains(name)) return describe(line, true);
  for (const auto &[name, line] : after.rounded)
    if (before.fused.contains(name) && !before.rounded.contains(name)) return describe(line, false);
  return "";
}

bool is_more_fused(const Fusion::Sums &before, const Fusion::Sums &after) {
  return int64_t{after.fused} * before.all() > int64_t{before.fused} * after.all();
}

/// The sums on lines that only one of the two has count as one line: a move has copied them there.
std::string changed_line(const Fusion &before, const Fusion &after) {
  Fusion::Sums only_before;
  Fusion::Sums only_after;
  for (const auto &[line, sums] : before.by_line) {
    const auto now = after.by_line.find(line);
    if (now == after.by_line.end() || now->second.all() == 0 || sums.all() == 0)
      only_before += sums;
    else if (!are_alike(sums, now->second))
      return describe(line, is_more_fused(sums, now->second));
  }
  for (const auto &[line, sums] : after.by_line)
    if (!before.by_line.contains(line) || before.by_line.at(line).all() == 0) only_after += sums;
  return only_before.all() == 0 || only_after.all() == 0 || are_alike(only_before, only_after)
             ? ""
             : describe({}, is_more_fused(only_before, only_after));
}

} // namespace

Fusion::Sums &Fusion::Sums::operator+=(const Sums &more) {
  fused += more.fused;
  of_products += more.of_products;
  others += more.others;
  stored_products += more.stored_products;
  return *this;
}

Fusion read_fusion(const KernelFacts &facts) { return FusionReader(facts).read(); }

Fusion read_fusion(const Build &build, const Kernel &kernel) {
  const SourceModel no_source;
  SourceFiles files;
  return read_fusion(KernelFacts(build, kernel, disassemble(build), {}, no_source, files));
}

std::string other_rounding(const Fusion &before, const Fusion &after) {
  const Fusion::Sums was = total_of(before);
  const Fusion::Sums is = total_of(after);
  const bool as_many = was.all() == is.all();
  if (as_many && was.fused != is.fused) {
    const std::string found = changed_line(before, after);
    return found.empty() ? describe({}, is.fused > was.fused) : found;
  }
  // A quotient is never fused, and the product that a constant divisor turns it into may be.
  if (after.divisions.size() < before.divisions.size() && is.fused > 0)
    return "a division has become a product, which may be fused";
  // Offsets change as a loop is unrolled.
  if (const std::string found = as_many ? flipped_product(before.by_address, after.by_address) : "";
      !found.empty())
    return found;
  if (const std::string found = flipped_product(before.products, after.products); !found.empty())
    return found;
  return are_alike(was, is) ? "" : changed_line(before, after);
}

bool may_fuse(const Unit &unit) {
  bool fuses = true;
  const Strings &options = unit.flags.others;
  for (size_t i = 0; i < options.size(); ++i) {
    const std::string both = options[i] + (i + 1 < options.size() ? "=" + options[i + 1] : "");
    if (const auto set = match("^--?fmad=(true|false)", both); !set.empty())
      fuses = set[1] == "true";
    else if (options[i].starts_with("-ffp-contract=") && !uses_nvcc(unit))
      fuses = options[i] != "-ffp-contract=off";
  }
  return fuses;
}

} // namespace spillway
