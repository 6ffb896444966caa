#pragma once

#include <cstddef>
#include <functional>

namespace spillway {

/// The cores that this process may use.
size_t core_count();

/// Calls `work(i)` for each i below `count`, on all cores. Rethrows the first exception.
/// Within such work it starts no more threads.
void parallel_for(size_t count, const std::function<void(size_t)> &work);

} // namespace spillway
