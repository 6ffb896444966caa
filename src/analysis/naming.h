// Gives a value in a register its name in the source. Debug information cannot: `-g` changes the
// code, and loses most variables. So the instruction that made the value is joined, by its line and
// column, to the expression that stands there.
#pragma once

#include "analysis/value_flow.h"

namespace spillway {

struct Name {
  /// `described` says only what sort of value it is.
  enum Quality { described, expression, variable };
  std::string text;
  Quality quality = described;
  Location made; ///< line 0 where that is not known
};

class Namer {
public:
  explicit Namer(const KernelFacts &facts) : flow(facts), facts_(facts) {}

  Name name_of(int value) const;
  /// The array or pointer that a memory instruction goes through; empty where that is not known.
  std::string object_of(int access) const;
  /// The expressions that a memory instruction can stand for; none for one without a line.
  std::vector<PlacedTerm> accesses_of(int access) const;

  ValueFlow flow;

private:
  using Origin = ValueFlow::Origin;

  Name name_at(const Origin &origin, int value) const;
  std::optional<Name> given_name(const Origin &origin) const;
  std::optional<Name> address_name(const Origin &origin, int value) const;
  std::optional<Name> term_name(const Origin &origin, size_t level) const;
  bool is_result(const Origin &origin, const PlacedTerm &placed) const;
  std::string description(const Origin &origin) const;

  const KernelFacts &facts_;
};

} // namespace spillway
