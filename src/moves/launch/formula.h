// A number that the host works out from a launch. The patch has its text, and a replay its value.
#pragma once

#include "moves/evidence.h"

namespace spillway {

class Formula {
public:
  /// Bytes of one of the kernel's parameters.
  struct Bytes {
    int position = 0;
    int offset = 0;
    int count = 0;
    bool is_signed = false;

    bool operator==(const Bytes &) const = default;
  };

  Formula(int64_t number = 0) : number_(number) {}
  Formula(const LaunchSize &size) : kind_(launch_size), size_(size) {}
  static Formula grid(int dimension) { return LaunchSize{LaunchSize::grid, dimension}; }
  static Formula block(int dimension) { return LaunchSize{LaunchSize::block, dimension}; }
  /// A macro or a constant, with its value in this build.
  static Formula constant(std::string name, int64_t value);
  static Formula argument(std::string name, const Bytes &bytes);
  /// `+ - * / %`, a comparison, `&&`, `||`, `min` or `max`.
  static Formula operation(std::string sign, Formula a, Formula b);
  /// For a replay alone: the patch spells it in another way.
  static Formula computed(int64_t (*function)(int64_t), Formula argument);

  /// The same, worked out as a `long long`. That is so anyway where it names the user's values.
  Formula wide() const { return converted("long long"); }
  Formula real() const { return converted("double"); }
  Formula rounded_up_over(const Formula &divisor) const;

  std::optional<int64_t> number() const;
  /// Nothing if the launch does not tell, or for a division by 0.
  std::optional<int64_t> value_in(const KnownLaunch &launch) const;
  bool holds_for(const KnownLaunch &launch) const { return value_in(launch).value_or(0) != 0; }
  /// `configuration` has the names of the grid and the block.
  std::string text(const Strings &configuration) const;
  /// For an `unsigned` that takes it.
  std::string unsigned_text(const Strings &configuration) const;
  bool reads(LaunchSize::Kind kind) const;

  friend Formula operator+(Formula a, Formula b) {
    return operation("+", std::move(a), std::move(b));
  }
  friend Formula operator*(Formula a, Formula b) {
    return operation("*", std::move(a), std::move(b));
  }
  friend Formula operator/(Formula a, Formula b) {
    return operation("/", std::move(a), std::move(b));
  }
  bool operator==(const Formula &) const = default;

private:
  enum Kind { literal, launch_size, named, given, conversion, binary, call };

  Formula converted(std::string type) const;
  std::optional<long double> exact_value(const KnownLaunch &launch) const;
  /// Empty for `unsigned` and `int`.
  std::string type() const;
  int precedence() const;
  std::string operand_text(size_t which, const Strings &configuration) const;

  Kind kind_ = literal;
  int64_t number_ = 0;
  LaunchSize size_;
  Bytes bytes_;
  std::string text_;
  int64_t (*function_)(int64_t) = nullptr;
  std::vector<Formula> operands_;
};

inline Formula is_below(Formula a, Formula b) {
  return Formula::operation("<", std::move(a), std::move(b));
}
inline Formula is_at_least(Formula a, Formula b) {
  return Formula::operation(">=", std::move(a), std::move(b));
}
inline Formula is_equal(Formula a, Formula b) {
  return Formula::operation("==", std::move(a), std::move(b));
}

} // namespace spillway
