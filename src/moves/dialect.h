// How each language spells what moves write, and what each vendor's compiler needs of them.
#pragma once

#include "source/model.h"
#include "target/target.h"

namespace spillway {

struct Dialect {
  std::string_view name;
  bool has_overloads = true;
  std::string_view inline_function; ///< the specifiers of one for the device
  std::string_view no_alias;
  std::string_view shared;
  int static_shared_bytes = 0; ///< that every device which may build the source has
  std::string_view widest_unsigned;
  std::array<std::string_view, 2> multiply_high; ///< of 32 bits, and of 64
  std::string_view thread_in_block;
  std::string_view threads_in_block;
  std::array<std::string_view, 3> sizes; ///< by `LaunchSize::Kind`; `{0}` is 0, and `{1}` is x
  std::string_view trap;                 ///< a statement that ends the launch with an error

  std::string size(const LaunchSize &size) const;
};

const Dialect &dialect_of(Language language);

struct VendorTraits {
  /// Else what comes of an integer that all threads share takes a register in each.
  bool has_scalar_registers = false;
  bool caps_by_waves = false;    ///< else by blocks
  bool spills_to_shared = false; ///< its assembler can
  std::string_view device_pass;  ///< an `#if` that holds when its code is compiled
  /// The operands of an `asm` after which the compiler knows nothing of a 32-bit word.
  std::string_view forget_word;
};

const VendorTraits &traits_of(Vendor vendor);

} // namespace spillway
