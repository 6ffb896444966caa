#pragma once

#include "spillway/ppl/tbb.h"

#include <oneapi/tbb/concurrent_priority_queue.h>

namespace Concurrency {
using tbb::concurrent_priority_queue;
} // namespace Concurrency
