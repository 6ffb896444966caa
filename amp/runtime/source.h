#pragma once

#include "amp/runtime/store.h"

#include <optional>
#include <shared_mutex>

namespace spillway::amp {

/// A buffer, as the runtime knows it. Those over the same host memory share one store.
struct Source : Buffer {
  std::shared_ptr<Store> store;
  Range range; ///< in the store
  std::optional<Home> home;
  std::shared_future<void> pending; ///< the last work on it that went to the background

  /// Where its data is kept, or `otherwise` for a view without a source.
  Memory &memory(Memory &otherwise) const;
};

Source &source_of(const Region &region);

/// Returns when the background work on a source is done, unless this is that work.
void await(const Source &source);
void await_all();

/// Holds a region's store for one operation.
class Access {
  std::shared_lock<std::shared_mutex> layout_;

public:
  explicit Access(const Region &region);

  /// Returns where the region's store starts in that memory.
  char *acquire(Memory &memory, bool to_write);

  Source &source;
  Store &store;
  const Ranges ranges;

private:
  std::unique_lock<std::mutex> lock_;
};

} // namespace spillway::amp
