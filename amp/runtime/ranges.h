#pragma once

#include "spillway/amp/runtime.h"

#include <map>

namespace spillway::amp {

/// Bytes, from `begin` up to `end`.
struct Range {
  size_t begin = 0;
  size_t end = 0;

  size_t bytes() const { return end - begin; }
};

using Ranges = std::vector<Range>;

/// A region's rows in order, joined where they touch, for a buffer that begins at `start`.
Ranges ranges_of(const Region &region, size_t start);

class RangeSet {
public:
  void add(Range range);
  void remove(Range range);
  Ranges inside(Range range) const;
  Ranges outside(Range range) const;
  bool covers(Range range) const;

private:
  /// The first range that ends after `at`.
  std::map<size_t, size_t>::const_iterator from(size_t at) const;

  std::map<size_t, size_t> begins_; ///< by their ends; no two touch
};

} // namespace spillway::amp
