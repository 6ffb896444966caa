#pragma once

#include "spillway/ppl/tbb.h"

#include <oneapi/tbb/concurrent_unordered_map.h>

namespace Concurrency {
using tbb::concurrent_unordered_map;
using tbb::concurrent_unordered_multimap;
} // namespace Concurrency
