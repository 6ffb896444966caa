#pragma once

#include "spillway/ppl/tbb.h"

#include <oneapi/tbb/concurrent_unordered_set.h>

namespace Concurrency {
using tbb::concurrent_unordered_multiset;
using tbb::concurrent_unordered_set;
} // namespace Concurrency
