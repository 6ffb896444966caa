#include "diff/pairing_shortlist.h"

#include <numeric>
#include <unordered_map>

namespace spillway::pairing {
namespace {

constexpr size_t most_tries = 32; ///< for each old kernel

using Places = std::vector<size_t>; ///< in a group, ascending
using Index = std::unordered_map<size_t, Places>;

void keep_unpaired_by_size(Group &group) {
  std::erase_if(group, [](const Candidate *c) { return c->pair.has_value(); });
  std::ranges::stable_sort(group, {}, [](const Candidate *c) { return c->kernel().instructions; });
}

Index index_of(const Group &group, const Measure &measure) {
  Index index;
  for (size_t i = 0; i < group.size(); ++i)
    for (const size_t feature : sorted_set(measure.features(*group[i])))
      index[feature].push_back(i);
  return index;
}

/// Of a feature that too many have, it takes those whose rank by size is its own, so that kernels
/// which are all alike do not all ask for the same few.
Places likely_places(size_t place, const Hashes &features, const Index &own, const Index &other) {
  std::vector<std::pair<size_t, size_t>> rarest_first;
  for (const size_t feature : features)
    if (const auto found = other.find(feature); found != other.end())
      rarest_first.emplace_back(found->second.size(), feature);
  std::ranges::stable_sort(rarest_first, {}, &std::pair<size_t, size_t>::first);
  Places places;
  for (const auto &[count, feature] : rarest_first) {
    if (places.size() == most_tries) break;
    const Places &rivals = own.at(feature);
    const size_t rank = std::ranges::lower_bound(rivals, place) - rivals.begin();
    const size_t middle = rank * count / rivals.size();
    const size_t taken = std::min(count, most_tries - places.size());
    const size_t first = std::min(middle - std::min(middle, taken / 2), count - taken);
    for (const size_t found : std::span(other.at(feature)).subspan(first, taken))
      if (!contains(places, found)) places.push_back(found);
  }
  return places;
}

} // namespace

std::vector<Claim> shortlist(Group before, Group after, const Measure &measure) {
  keep_unpaired_by_size(before);
  keep_unpaired_by_size(after);
  const bool are_few = before.size() * after.size() <= most_tries * (before.size() + after.size());
  const Index own = are_few ? Index() : index_of(before, measure);
  const Index other = are_few ? Index() : index_of(after, measure);
  Places all(after.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<Claim> claims;
  for (size_t i = 0; i < before.size(); ++i)
    for (const size_t place :
         are_few ? all : likely_places(i, measure.features(*before[i]), own, other))
      if (const Score score = measure.score(*before[i], *after[place]))
        claims.push_back({before[i], after[place], score});
  return claims;
}

} // namespace spillway::pairing
