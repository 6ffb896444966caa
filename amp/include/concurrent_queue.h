#pragma once

#include "spillway/ppl/tbb.h"

#include <oneapi/tbb/concurrent_queue.h>

namespace Concurrency {
using tbb::concurrent_queue;
} // namespace Concurrency
