// The compilers that Spillway drives. To add one, write its `build` and `time`, and a row in
// toolchain.cpp.
#pragma once

#include "toolchain/compile_time.h"

namespace spillway {

struct Toolchain {
  std::vector<Language> languages;
  Vendor vendor;
  Build (*build)(const Unit &, const Target &, const BuildOptions &);
  decltype(&time_compile) time;
  /// Why it cannot do a thing; empty if it can.
  std::string_view no_unroll_factors;
  std::string_view no_budgets;
};

/// Null where the unit's language is not compiled for the target.
const Toolchain *find_toolchain(const Unit &unit, const Target &target);
/// Throws InputError there, with the targets that would do.
const Toolchain &toolchain_for(const Unit &unit, const Target &target);

} // namespace spillway
