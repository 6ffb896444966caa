// What each back end supplies: see amp/compiler/builtins.h. Dimension 0 is x, which varies fastest.
#pragma once

#include "macros.h"

extern "C" {
SPILLWAY_AMP __attribute__((const)) int spillway_amp_local(int dimension) noexcept;
SPILLWAY_AMP __attribute__((const)) int spillway_amp_group(int dimension) noexcept;
/// Its argument, or true on a back end that starts no thread outside the domain.
SPILLWAY_AMP __attribute__((const)) bool spillway_amp_inside(bool inside) noexcept;
SPILLWAY_AMP __attribute__((const)) void *spillway_amp_tile_memory() noexcept;
/// Zeroed bytes of the thread's own.
SPILLWAY_AMP void *spillway_amp_spare(int bytes) noexcept;
SPILLWAY_AMP void spillway_amp_barrier() noexcept;
SPILLWAY_AMP void spillway_amp_fence(bool beyond_the_tile) noexcept;
/// Its argument, in a way that no optimiser sees through.
SPILLWAY_AMP unsigned spillway_amp_fresh(unsigned bits) noexcept;
SPILLWAY_AMP void spillway_amp_max_registers(int registers) noexcept;
}
