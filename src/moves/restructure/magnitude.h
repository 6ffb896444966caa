// How large a kernel's integers can get, as a sum of products and quotients of what its launch
// knows. It takes the arguments in them to be positive, which the launch then tests.
#pragma once

#include "moves/restructure/restructuring.h"

namespace spillway {

class Magnitudes {
public:
  /// The power of each symbol, and the factor before them.
  using Magnitude = std::map<std::map<SymbolId, int>, double>;

  explicit Magnitudes(Restructuring &kernel) : kernel_(kernel), symbols_(kernel.symbols) {}

  /// Of its absolute value. Nothing if data decide that.
  std::optional<Magnitude> of(const Polynomial &value) const;
  bool is_never_negative(const Polynomial &value) const;
  /// Has the launch test that all these values stay below `limit`.
  void test(const std::vector<Polynomial> &values, int64_t limit);

private:
  std::optional<Magnitude> of(SymbolId id) const;
  std::optional<Magnitude> of(const Polynomial::Term &term) const;
  bool is_never_negative(SymbolId id) const;
  bool is_positive(SymbolId id) const;

  Restructuring &kernel_;
  const Symbols &symbols_;
};

} // namespace spillway
