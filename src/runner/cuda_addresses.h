#pragma once

#include "recording/recording.h"

namespace spillway {

/// Gives a fresh process zeroed device memory at the regions' recorded addresses, so that pointers
/// inside buffers and structs stay valid. Throws AddressesTaken.
void map_recorded_addresses(std::span<const Region> regions, int device);

} // namespace spillway
