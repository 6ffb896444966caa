#include "checks/check.h"
#include "checks/machine_accesses.h"

#include <set>

namespace spillway {
namespace {

constexpr std::string_view page = R"(
Shared memory (LDS) has 32 banks of 4 bytes, or 64 on gfx950 and gfx1250. Lanes that want different words of one bank take turns;
lanes that want the same word do not. An access of 8 bytes is served 16 lanes at a time, and one of 16
bytes 8 at a time, as are the rows of `ldmatrix`, `stmatrix` and `wmma`, and `cp.async` likewise. Two ways are a note, and more a warning.

The addresses are worked out for the first wave of a block, with the block's shape as the report gives
it, and for the first trips of a loop. An index that depends on data is left alone, as are two ways
in less than a third of the banks that are used, a library's own storage, and `wmma` on tf32 or doubles.

Pad each row by one element, or let neighbouring lanes take neighbouring words. A wide access must stay
aligned, so pad by its width: for `ldmatrix` and `wmma` by 16 bytes, such as 8 halves. Swizzling the
columns with an exclusive or of the row does the same with no padding. Neither helps a 16-byte `cp.async`
in which each lane has a row of its own: there, neighbouring lanes must share a row.
)";

/// One that touches few of the lanes, as where a padded row wraps around the banks, does not count.
int conflict_ways(const std::vector<std::optional<int64_t>> &offsets, int bytes, int banks) {
  const int words = std::max(1, bytes / 4);
  const size_t together = std::max(1, 32 / words);
  int ways = 1;
  for (size_t first = 0; first < offsets.size(); first += together) {
    std::map<int64_t, std::set<int64_t>> by_bank;
    for (size_t lane = first; lane < std::min(offsets.size(), first + together); ++lane)
      for (int i = 0; offsets[lane] && i < words; ++i) {
        const int64_t word = (*offsets[lane] >> 2 & -int64_t{words}) + i;
        by_bank[word & (banks - 1)].insert(word);
      }
    const size_t crowded =
        std::ranges::count_if(by_bank, [](const auto &bank) { return bank.second.size() > 1; });
    for (const auto &[bank, wanted] : by_bank)
      if (wanted.size() > 2 || 3 * crowded >= by_bank.size())
        ways = std::max<int>(ways, wanted.size());
  }
  return ways;
}

std::string help_for(const MachineAccess &access) {
  if (access.wave->form == WaveAccess::fragment)
    return fmt::format("pad each row by {} B", 4 * access.bytes);
  // Measured: while each lane has a row of its own, padding saves such a copy nothing.
  if (access.wave->form == WaveAccess::async_copy && access.bytes == 16)
    return "let neighbouring lanes copy neighbouring 16 B of one row";
  if (access.wave->form != WaveAccess::plain || access.bytes > 4)
    return fmt::format("pad each row by {} B, or swizzle the columns by the row", access.bytes);
  return "pad each row by 4 B, or give neighbouring lanes neighbouring words";
}

/// As in CUB's block algorithms, whose layout the caller cannot change. An operator of a type such
/// as `__half` is not that deep.
bool is_librarys_own(const Case &kernel, const MachineAccess &access) {
  constexpr int deep = 3;
  const std::vector<Location> &all = access.wave->site.locations;
  const auto own = std::ranges::find_if(
      all, [&](const Location &at) { return !kernel.facts.files.users({at}).empty(); });
  return access.wave->form == WaveAccess::plain && own - all.begin() >= deep;
}

Findings find(const Case &kernel) {
  const int banks = kernel.facts.build.target.architecture.shared_banks;
  Findings found;
  for (const MachineAccess &access : machine_accesses(kernel, Space::shared)) {
    const int ways =
        conflict_ways(access.wave->offsets, std::bit_floor<unsigned>(access.bytes), banks);
    // AMD's manuals do not say which lanes a wide access serves together.
    if (ways < (kernel.amd() && access.bytes > 4 ? 4 : 2) || is_librarys_own(kernel, access))
      continue;
    found.push_back(
        {ways > 2 ? Finding::warning : Finding::note, access.place,
         fmt::format("{} has {}-way bank conflicts{}", access.description, ways,
                     shape_caveat(kernel)),
         fmt::format("{} turns where one would do{}", ways, access.in_loop ? ", in a loop" : ""),
         help_for(access), kernel.share_if_slower(access.code, ways)});
  }
  return found;
}

} // namespace

extern const Check bank_conflict{.name = "bank-conflict",
                                 .summary = "The lanes of a wave meet in one bank of shared memory",
                                 .page = page,
                                 .run = find,
                                 .negligible = Finding::warning};

} // namespace spillway
