// Source: NVIDIA's Parallel Thread Execution ISA.
#include "ir/ptx_statement.h"

#include <llvm/ADT/StringExtras.h>

#include <bit>

namespace spillway {

using llvm::StringRef;

PtxStatement::PtxStatement(std::string_view text) {
  StringRef rest = text;
  if (rest.size() > 1 && rest.consume_back(":")) {
    label = rest;
    return;
  }
  if (rest.consume_front("@")) {
    negated = rest.consume_front("!");
    predicate = rest.split(' ').first;
    rest = rest.split(' ').second;
  }
  // A call's first operand may follow without a space.
  const StringRef words = rest.take_front(rest.find_first_of(" ("));
  if (!words.empty()) opcode.clear();
  for (const StringRef part : llvm::split(words, '.'))
    if (!words.empty()) opcode.emplace_back(part);
  int depth = 0;
  for (const StringRef piece : llvm::split(rest.drop_front(words.size()), ',')) {
    if (piece.trim().empty()) continue;
    (depth > 0 ? operands.back().append(",") : operands.emplace_back()) += piece.trim();
    for (const char c : piece) depth += contains("{([", c) ? 1 : contains("})]", c) ? -1 : 0;
  }
}

bool PtxStatement::has(std::string_view part) const {
  return std::ranges::any_of(
      opcode, [&](std::string_view one) { return one.substr(0, one.find(':')) == part; });
}

Strings PtxStatement::types() const {
  Strings found;
  for (const std::string &part : opcode)
    if (bits_of_type(part) > 0) found.push_back(part);
  return found;
}

std::pair<std::string, int64_t> PtxStatement::address(int which) const {
  for (const StringRef operand : operands)
    if (operand.starts_with("[") && which-- == 0) {
      const auto [base, distance] = operand.trim("[] ").split('+');
      return {base.trim().str(), parse_ptx_literal(distance.trim(), 64).value_or(0)};
    }
  return {};
}

Strings items_of(std::string_view operand) {
  StringRef inside = StringRef(operand).trim();
  if (inside.starts_with("{") || inside.starts_with("(")) inside = inside.drop_front().drop_back();
  Strings items;
  for (const StringRef item : llvm::split(inside, ','))
    if (!item.trim().empty()) items.emplace_back(item.trim());
  return items;
}

int bits_of_type(std::string_view type) {
  if (type == "pred") return 1;
  StringRef size = type;
  const int copies = size.consume_back("x2") ? 2 : 1;
  for (const char *kind : {"bf", "b", "s", "u", "f"})
    if (size.consume_front(kind))
      return copies * std::clamp<int64_t>(parse_integer(size).value_or(0), 0, 1 << 10);
  return 0;
}

std::optional<uint64_t> parse_ptx_literal(std::string_view text, int bits) {
  StringRef digits = text;
  uint64_t value = 0;
  if (digits.consume_front_insensitive("0f") || digits.consume_front_insensitive("0d"))
    return digits.getAsInteger(16, value) ? std::nullopt : std::optional(value);
  if (double real = 0; digits.contains('.') && !digits.getAsDouble(real))
    return bits == 64 ? std::bit_cast<uint64_t>(real)
                      : std::bit_cast<uint32_t>(static_cast<float>(real));
  const bool negative = digits.consume_front("-");
  if (digits.rtrim('U').getAsInteger(0, value)) return std::nullopt;
  return negative ? -value : value;
}

} // namespace spillway
