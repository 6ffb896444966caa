#pragma once

#include "spillway/ppl/tbb.h"

#include <oneapi/tbb/concurrent_vector.h>

namespace Concurrency {
using tbb::concurrent_vector;
} // namespace Concurrency
