#include "profile/counts.h"

namespace spillway {
namespace {

constexpr int bank_bytes = 4;

/// Each lane's partner at this distance wants the same address, or nothing.
bool are_paired(const uint64_t *addresses, uint64_t lanes, int distance) {
  bool paired = true;
  each_lane(lanes, [&](int lane) {
    const int other = lane ^ distance;
    paired &= (lanes >> other & 1) == 0 || addresses[other] == addresses[lane];
  });
  return paired;
}

/// The distinct values of `addresses / unit`, which is a power of two, in order.
class Distinct {
public:
  Distinct(const uint64_t *addresses, uint64_t lanes, int unit, bool keep_equal) {
    const int shift = std::countr_zero<unsigned>(unit);
    each_lane(lanes, [&](int lane) {
      const uint64_t value = addresses[lane] >> shift;
      if (count_ == 0 || keep_equal || values_[count_ - 1] != value) values_[count_++] = value;
    });
    if (keep_equal || std::ranges::is_sorted(*this)) return;
    std::sort(values_.begin(), values_.begin() + count_);
    count_ = std::unique(values_.begin(), values_.begin() + count_) - values_.begin();
  }

  const uint64_t *begin() const { return values_.data(); }
  const uint64_t *end() const { return values_.data() + count_; }

private:
  std::array<uint64_t, 64> values_;
  size_t count_ = 0;
};

} // namespace

Counts &Counts::operator+=(const Counts &other) {
  for (const auto field :
       {&Counts::waves, &Counts::lanes, &Counts::divergent, &Counts::turns, &Counts::fewest_turns,
        &Counts::requests, &Counts::sectors, &Counts::requested_bytes})
    this->*field += other.*field;
  return *this;
}

void AtomicHeat::add(const uint64_t *addresses, uint64_t lanes) {
  llvm::SmallVector<uint64_t, 64> sorted;
  each_lane(lanes, [&](int lane) { sorted.push_back(addresses[lane]); });
  std::ranges::sort(sorted);
  for (size_t i = 0, turn = 0, taken = 0; i < sorted.size(); ++i) {
    turn = i > 0 && sorted[i] == sorted[i - 1] ? turn + 1 : 0;
    if (i > 0 && sorted[i] >> 5 != sorted[i - 1] >> 5) taken = 0;
    if (turn < taken) continue;
    ++taken;
    ++turns[static_cast<uint32_t>(sorted[i] >> 5) * 2654435769U >> (32 - index_bits)];
  }
}

uint64_t AtomicHeat::hottest() const {
  std::vector<uint64_t> sorted = turns;
  std::ranges::sort(sorted);
  return sorted.back() - sorted[sorted.size() / 2];
}

MemoryRules MemoryRules::of(const Target &target) {
  if (target.vendor() == Vendor::nvidia) return {};
  return {target.architecture.wave_size, target.architecture.shared_banks, 64, false, false};
}

// Lanes are served in phases that each ask for one word of every bank. Those that read or write the
// same word share a turn, but most atomics do not.
void MemoryRules::count_shared(const IrStep &access, const uint64_t *addresses, uint64_t lanes,
                               Counts &counts) const {
  const auto [bytes, apart] = access.served();
  if (bytes == 0) return;
  const int unit = std::clamp<int>(std::bit_floor<unsigned>(bytes), bank_bytes, 16);
  const int columns = banks * bank_bytes / unit;
  const bool paired = pairs_lanes && unit > bank_bytes && !access.writes &&
                      (are_paired(addresses, lanes, 1) || are_paired(addresses, lanes, 2));
  const int phase = std::min(wave_size, paired ? 2 * columns : columns);
  for (int first = 0; first < wave_size; first += phase) {
    const uint64_t served = lanes & ~uint64_t{0} >> (64 - phase) << first;
    std::array<uint8_t, 64> depths{};
    uint8_t deepest = 0;
    for (const uint64_t word : Distinct(addresses, served, unit, apart))
      deepest = std::max(deepest, ++depths[word & (columns - 1)]);
    counts.turns += deepest;
    counts.fewest_turns += served != 0 ? 1 : 0;
  }
}

void MemoryRules::count_constant(const uint64_t *addresses, uint64_t lanes, Counts &counts) const {
  const Distinct words(addresses, lanes, 1, false);
  if (has_constant_cache) counts.turns += words.end() - words.begin();
}

void MemoryRules::count_global(const IrStep &access, const uint64_t *addresses, uint64_t lanes,
                               Counts &counts) const {
  const Distinct sectors(addresses, lanes, sector_bytes, false);
  ++counts.requests;
  counts.sectors += (sectors.end() - sectors.begin()) * std::max(1, access.bytes / sector_bytes);
  counts.requested_bytes += std::popcount(lanes) * access.bytes;
}

} // namespace spillway
