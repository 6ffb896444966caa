#include "amp/runtime/ranges.h"

#include <algorithm>

namespace spillway::amp {
namespace {

void add_rows(const Region &region, size_t dimension, size_t at, Ranges &ranges) {
  const size_t count = region.extent[dimension];
  const size_t step = region.stride[dimension] * region.element_bytes;
  size_t inner = region.element_bytes;
  for (size_t i = dimension + 1; i < region.extent.size(); ++i) inner *= region.extent[i];
  if (inner != step) {
    for (size_t i = 0; i < count; ++i) add_rows(region, dimension + 1, at + (i * step), ranges);
    return;
  }
  if (ranges.empty() || ranges.back().end != at) ranges.push_back({at, at});
  ranges.back().end += count * step;
}

} // namespace

Ranges ranges_of(const Region &region, size_t start) {
  Ranges ranges;
  add_rows(region, 0, start + region.offset, ranges);
  return ranges;
}

std::map<size_t, size_t>::const_iterator RangeSet::from(size_t at) const {
  return begins_.upper_bound(at);
}

void RangeSet::add(Range range) {
  for (auto it = begins_.lower_bound(range.begin); it != begins_.end() && it->second <= range.end;
       it = begins_.erase(it))
    range = {std::min(range.begin, it->second), std::max(range.end, it->first)};
  begins_[range.end] = range.begin;
}

void RangeSet::remove(Range range) {
  for (auto it = from(range.begin); it != begins_.end() && it->second < range.end;
       it = from(range.begin)) {
    const auto [end, begin] = *it;
    begins_.erase(it);
    if (begin < range.begin) begins_[range.begin] = begin;
    if (end > range.end) begins_[end] = range.end;
  }
}

Ranges RangeSet::inside(Range range) const {
  Ranges parts;
  for (auto it = from(range.begin); it != begins_.end() && it->second < range.end; ++it)
    parts.push_back({std::max(range.begin, it->second), std::min(range.end, it->first)});
  return parts;
}

Ranges RangeSet::outside(Range range) const {
  Ranges gaps;
  for (const Range &part : inside(range)) {
    if (range.begin < part.begin) gaps.push_back({range.begin, part.begin});
    range.begin = part.end;
  }
  if (range.begin < range.end) gaps.push_back(range);
  return gaps;
}

bool RangeSet::covers(Range range) const {
  const auto it = from(range.begin);
  return it != begins_.end() && it->second <= range.begin && it->first >= range.end;
}

} // namespace spillway::amp
