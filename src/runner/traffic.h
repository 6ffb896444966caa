#pragma once

#include "runner/device.h"

namespace spillway {

/// Estimates how many bytes differ between two copies of a buffer, from evenly spread pieces.
uint64_t changed_bytes(Device &device, Memory before, Memory after);

/// Microseconds for a plain copy that reads and writes `bytes` in all.
double copy_time(Device &device, uint64_t bytes);

} // namespace spillway
