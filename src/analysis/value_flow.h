// Where values come from and what they go into, from the machine code alone.
#pragma once

#include "analysis/kernel_facts.h"

namespace spillway {

enum class ValueKind { data, address, control, unattributed };

class ValueFlow {
public:
  explicit ValueFlow(const KernelFacts &facts);

  /// An instruction that computed a value, and the value as it left there.
  struct Origin {
    int value;
    int instruction; ///< -1 for a value that the function starts with
  };

  /// Looks through copies, and through spills and their reloads.
  std::vector<Origin> origins_of(int value) const;
  ValueKind kind_of(int value) const;
  /// It is an address as it stands, and not only a step towards one.
  bool is_address(int value) const;
  /// A memory instruction whose address it goes into: the nearest, and of those the last.
  std::optional<int> access_fed_by(int value) const;
  /// The kernel's parameter that an instruction takes a value from.
  std::optional<int> parameter_read(const Origin &origin) const;
  /// The kernel's parameters that go into a memory instruction's address, nearest first.
  std::vector<int> parameters_behind(int access) const;
  /// It can be made again in a few operations from indices, parameters, scalars and `held` values.
  bool is_cheap(int value, const std::vector<int> &held) const;
  /// The values that it is copied to, itself first.
  std::vector<int> copies_of(int value) const;

private:
  bool passes_on(int instruction) const;
  int source_of(int value, int instruction) const;

  const KernelFacts &facts_;
  std::vector<uint8_t> roles_;                 ///< by value: a bit for each Role that it ends in
  std::map<int, std::vector<int>> spills_to_;  ///< the stores to each word of the stack
  std::map<int, std::vector<int>> reloads_of_; ///< by the value that was spilled
};

} // namespace spillway
