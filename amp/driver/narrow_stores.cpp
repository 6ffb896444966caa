// PTX lets a store take the low bits of a wider register, and LLVM counts on that. But if a
// floating-point instruction wrote the register, ptxas 13.0 stores its value converted to an
// integer. So each such store gets an integer register of its own, which costs no instruction.
#include "amp/driver/driver.h"

namespace spillway::amp {
namespace {

/// By the names that LLVM gives to registers; 0 for a constant.
int register_bits(std::string_view operand) {
  if (operand.starts_with("%rd")) return 64;
  if (operand.starts_with("%rs")) return 16;
  return operand.starts_with("%r") ? 32 : 0;
}

std::string narrowed(std::string_view line) {
  if (!trim(line).starts_with("st.")) return std::string(line);
  const auto store = match(R"((.*\.[bus](8|16|32)[[:blank:]].*\],)([^;]*);)", line);
  if (store.empty()) return std::string(line);
  const int bits = static_cast<int>(parse_integer(store[2]).value_or(0));
  const int kept = std::max(bits, 16); // no register is narrower
  std::string before;
  std::string values;
  std::string_view rest = store[3];
  for (int count = 0;; ++count) {
    const auto next = match("^([^%]*)(%[a-z0-9]+)(.*)", rest);
    if (next.empty()) break;
    rest = next[3];
    values += next[1];
    const int wide = register_bits(next[2]);
    if (wide <= bits) {
      values += next[2];
      continue;
    }
    const std::string low = fmt::format("%low{}", count);
    before += fmt::format("\t.reg .b{} {};\n", kept, low);
    before += wide == kept ? fmt::format("\tand.b16 {}, {}, 255;\n", low, next[2])
                           : fmt::format("\tcvt.u{}.u{} {}, {};\n", kept, wide, low, next[2]);
    values += low;
  }
  return before.empty() ? std::string(line)
                        : fmt::format("\t{{\n{}{}{}{};\n\t}}", before, store[1], values, rest);
}

} // namespace

std::string with_narrow_stores(std::string_view ptx) {
  std::string text;
  for (const std::string_view line : lines_of(ptx)) text += narrowed(line) + '\n';
  return text;
}

} // namespace spillway::amp
