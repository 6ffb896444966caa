#include "moves/launch/formula.h"

#include <fmt/format.h>
#include <llvm/ADT/StringSwitch.h>

#include <bit>
#include <cmath>

namespace spillway {
namespace {

enum Precedence { either, both, comparison, sum, product, primary };

long double applied(const std::string &sign, long double a, long double b, bool is_real) {
  return llvm::StringSwitch<long double>(sign)
      .Case("+", a + b)
      .Case("-", a - b)
      .Case("*", a * b)
      .Case("/", is_real ? a / b : std::trunc(a / b))
      .Case("%", std::fmod(a, b))
      .Case("<", a < b)
      .Case("<=", a <= b)
      .Case(">", a > b)
      .Case(">=", a >= b)
      .Case("==", a == b)
      .Case("&&", a != 0 && b != 0)
      .Case("||", a != 0 || b != 0)
      .Case("min", std::min(a, b))
      .Case("max", std::max(a, b));
}

} // namespace

Formula Formula::constant(std::string name, int64_t value) {
  Formula made(value);
  made.kind_ = named;
  made.text_ = std::move(name);
  return made;
}

Formula Formula::argument(std::string name, const Bytes &bytes) {
  Formula made = constant(std::move(name), 0);
  made.kind_ = given;
  made.bytes_ = bytes;
  return made;
}

Formula Formula::operation(std::string sign, Formula a, Formula b) {
  const bool adds = sign == "+" || sign == "-";
  if (a.number() && b.number() && b.number() != 0)
    return static_cast<int64_t>(applied(sign, a.number_, b.number_, false));
  if ((adds && b.number() == 0) || ((sign == "*" || sign == "/") && b.number() == 1)) return a;
  if ((sign == "+" && a.number() == 0) || (sign == "*" && a.number() == 1)) return b;
  if (sign == "+" && b.number() < 0 && b.number()) return operation("-", a, -b.number_);
  if (sign == "*" && b.number() && a.kind_ == binary && a.text_ == "*" && a.operands_[1].number())
    return a.operands_[0] * (a.operands_[1].number_ * b.number_);
  Formula made;
  made.kind_ = binary;
  made.text_ = std::move(sign);
  made.operands_ = {std::move(a), std::move(b)};
  if (made.operands_[0].type() == "double") { // which takes any number as it is
    if (Formula &other = made.operands_[1]; other.kind_ == conversion && other.text_ != "double")
      other = Formula(other.operands_[0]);
    return made;
  }
  // The user's values may be of any type, so only a comparison with a number leaves them as they
  // are.
  const bool is_plain =
      made.precedence() <= comparison && (made.operands_[0].number() || made.operands_[1].number());
  for (Formula &operand : made.operands_)
    if (const bool is_promoted = &operand != made.operands_.data() && operand.kind_ == given &&
                                 operand.bytes_.count <= 4 && !made.operands_[0].type().empty();
        (operand.kind_ == named || operand.kind_ == given) && !is_plain && !is_promoted)
      operand = operand.wide();
  return made;
}

Formula Formula::computed(int64_t (*function)(int64_t), Formula argument) {
  Formula made;
  made.kind_ = call;
  made.function_ = function;
  made.operands_ = {std::move(argument)};
  return made;
}

Formula Formula::converted(std::string type) const {
  if (this->type() == type || (number() && type != "double")) return *this;
  Formula made;
  made.kind_ = conversion;
  made.text_ = std::move(type);
  made.operands_ = {*this};
  return made;
}

Formula Formula::rounded_up_over(const Formula &divisor) const {
  if (const auto by = divisor.number();
      by && kind_ == binary && text_ == "*" && operands_[1].number()) {
    const int64_t times = operands_[1].number_;
    if (times % *by == 0) return operands_[0] * (times / *by);
    if (*by % times == 0) return operands_[0].rounded_up_over(*by / times);
  }
  return (*this + (divisor + -1)) / divisor;
}

std::optional<int64_t> Formula::number() const {
  return kind_ == literal ? std::optional(number_) : std::nullopt;
}

std::optional<long double> Formula::exact_value(const KnownLaunch &launch) const {
  if (kind_ == literal || kind_ == named) return number_;
  if (kind_ == launch_size) return size_.in(launch.geometry);
  if (kind_ == given) {
    if (bytes_.position >= std::ssize(launch.arguments) ||
        bytes_.offset + bytes_.count > std::ssize(launch.arguments[bytes_.position]))
      return std::nullopt;
    uint64_t bits = 0;
    launch.arguments[bytes_.position].copy(reinterpret_cast<char *>(&bits), bytes_.count,
                                           bytes_.offset);
    const int unused = 64 - (8 * bytes_.count);
    return bytes_.is_signed
               ? static_cast<long double>(static_cast<int64_t>(bits << unused) >> unused)
               : static_cast<long double>(bits);
  }
  const auto a = operands_[0].exact_value(launch);
  if (!a || kind_ == conversion) return a;
  if (kind_ == call) return function_(static_cast<int64_t>(*a));
  const auto b = operands_[1].exact_value(launch);
  return b ? std::optional(applied(text_, *a, *b, type() == "double")) : std::nullopt;
}

std::optional<int64_t> Formula::value_in(const KnownLaunch &launch) const {
  const auto value = exact_value(launch);
  return value && std::abs(*value) <= INT64_MAX ? std::optional(static_cast<int64_t>(*value))
                                                : std::nullopt;
}

std::string Formula::type() const {
  if (kind_ == conversion) return text_;
  std::string widest;
  for (const Formula &operand : operands_)
    if (const std::string own = operand.type(); widest != "double" && !own.empty()) widest = own;
  return widest;
}

int Formula::precedence() const {
  if (kind_ != binary) return primary;
  return llvm::StringSwitch<int>(text_)
      .Case("||", either)
      .Case("&&", both)
      .Cases({"+", "-"}, sum)
      .Cases({"*", "/", "%"}, product)
      .Cases({"min", "max"}, primary)
      .Default(comparison);
}

std::string Formula::operand_text(size_t which, const Strings &configuration) const {
  const Formula &operand = operands_[which];
  const std::string own = operand.text(configuration);
  const bool needs_parentheses =
      kind_ == conversion       ? operand.precedence() < primary
      : precedence() == primary ? false
      : precedence() == either && operand.precedence() == both
          ? true
          : operand.precedence() < precedence() + static_cast<int>(which);
  return needs_parentheses ? "(" + own + ")" : own;
}

std::string Formula::text(const Strings &configuration) const {
  constexpr int64_t largest_in_digits = 1 << 16;
  if (kind_ == literal && number_ > largest_in_digits && std::has_single_bit<uint64_t>(number_))
    return fmt::format("({} << {})", number_ > INT32_MAX ? "1ll" : "1",
                       std::countr_zero<uint64_t>(number_));
  if (kind_ == literal) return std::to_string(number_);
  if (kind_ == launch_size)
    return fmt::format("{}.{}", configuration.at(size_.kind == LaunchSize::block ? 1 : 0),
                       "xyz"[size_.dimension]);
  if (kind_ == conversion && operands_[0].number())
    return fmt::format("{}.0", operands_[0].number_);
  if (kind_ == conversion) return fmt::format("({}){}", text_, operand_text(0, configuration));
  if (kind_ != binary) return text_;
  const std::string a = operand_text(0, configuration);
  const std::string b = operand_text(1, configuration);
  return precedence() == primary
             ? fmt::format("({0} {2} {1} ? {0} : {1})", a, b, text_ == "min" ? '<' : '>')
             : fmt::format("{} {} {}", a, text_, b);
}

std::string Formula::unsigned_text(const Strings &configuration) const {
  const bool is_unsigned = type().empty() && kind_ != named && kind_ != given;
  return (is_unsigned ? *this : converted("unsigned")).text(configuration);
}

bool Formula::reads(LaunchSize::Kind kind) const {
  return (kind_ == launch_size && size_.kind == kind) ||
         std::ranges::any_of(operands_, [&](const Formula &one) { return one.reads(kind); });
}

} // namespace spillway
