// One numbering for the 32-bit registers of every vendor.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace spillway {

using Register = uint16_t;

/// NVIDIA's R registers and AMD's VGPRs start at 0, and AGPRs at 256: gfx1250, which has 1,024
/// VGPRs, has no AGPRs. Where a kernel writes half of a VGPR, its number stands for the low half.
constexpr Register first_accumulator = 256;
constexpr Register first_high_half = 1024;
/// NVIDIA's uniform registers and AMD's SGPRs.
constexpr Register first_scalar = 2048;
constexpr Register first_predicate = 2304;
constexpr Register register_numbers = 2368;

constexpr bool is_vector(Register r) { return r < first_scalar; }
constexpr bool is_scalar(Register r) { return r >= first_scalar && r < first_predicate; }

class RegisterSet {
public:
  static RegisterSet between(Register first, Register end) {
    RegisterSet set;
    for (Register r = first; r < end; ++r) set.add(r);
    return set;
  }

  bool has(Register r) const { return (words_[r / 64] >> (r % 64) & 1) != 0; }
  void add(Register r) { words_[r / 64] |= uint64_t{1} << (r % 64); }
  void remove(Register r) { words_[r / 64] &= ~(uint64_t{1} << (r % 64)); }

  RegisterSet &operator|=(const RegisterSet &other) {
    for (size_t i = 0; i < words_.size(); ++i) words_[i] |= other.words_[i];
    return *this;
  }
  RegisterSet operator&(RegisterSet other) const {
    for (size_t i = 0; i < words_.size(); ++i) other.words_[i] &= words_[i];
    return other;
  }
  RegisterSet operator-(RegisterSet other) const {
    for (size_t i = 0; i < words_.size(); ++i) other.words_[i] = words_[i] & ~other.words_[i];
    return other;
  }
  bool operator==(const RegisterSet &) const = default;

  /// A register counts once, whether one half of it is here or both.
  int vector_count() const {
    constexpr size_t halves = first_high_half / 64;
    int count = 0;
    for (size_t i = 0; i < halves; ++i) count += std::popcount(words_[i] | words_[i + halves]);
    return count;
  }
  int scalar_count() const {
    int count = 0;
    for (size_t i = first_scalar / 64; i < first_predicate / 64; ++i)
      count += std::popcount(words_[i]);
    return count;
  }

  template <typename Visit> void each(Visit visit) const {
    for (size_t i = 0; i < words_.size(); ++i)
      for (uint64_t rest = words_[i]; rest != 0; rest &= rest - 1)
        visit(static_cast<Register>(64 * i + std::countr_zero(rest)));
  }

private:
  std::array<uint64_t, register_numbers / 64> words_{};
};

} // namespace spillway
