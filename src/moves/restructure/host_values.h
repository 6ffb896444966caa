// The kernel's values as the host sees them: as formulas for a guard, and as numbers in the launch
// that was recorded.
#pragma once

#include "moves/launch/request.h"
#include "source/accesses/accesses.h"

namespace spillway {

class HostValues {
public:
  HostValues(const Accesses &accesses, const Evidence &evidence, LaunchRequest &request)
      : accesses_(accesses), symbols_(accesses.symbols), launch_(evidence.main_launch()),
        request_(request) {}

  /// Nothing unless it is made of arguments, constants and the launch's sizes. A division in it
  /// adds the tests that make it safe on the host.
  std::optional<Formula> formula(const Polynomial &value);
  std::optional<Formula> formula(SymbolId id);
  bool has(const Polynomial &value) const;
  std::optional<Formula> is_not_negative(const Polynomial &value);

  /// For a thread in the middle of the main launch. Nothing if it depends on data.
  std::optional<int64_t> typical(const Polynomial &value) const;
  /// How far an address moves there when a symbol grows; nothing if data decide that.
  std::optional<int64_t> stride(const Polynomial &address, SymbolId symbol, int64_t by = 1) const;
  /// Whether neighbours along a symbol touch neighbouring addresses.
  bool runs_along(const Access &access, SymbolId symbol, int64_t by = 1) const;

private:
  bool has(SymbolId id) const;
  std::optional<int64_t> typical(SymbolId id, const Symbol &symbol) const;

  const Accesses &accesses_;
  const Symbols &symbols_;
  const KnownLaunch &launch_;
  LaunchRequest &request_;
};

} // namespace spillway
