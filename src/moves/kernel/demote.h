#pragma once

#include "moves/moves.h"

namespace spillway {

/// The shared memory that demotion may take, and the block that it is laid out for.
struct Room {
  Dim3 block;
  int bytes = 0;
};

/// Variables to keep in shared memory, to free about `registers`. None of them is named by
/// `beside`. Nothing unless the kernel's own attribute, or the user, bounds the block in every
/// build.
Schedule demotion(const Evidence &evidence, const Schedule &beside, const Room &room,
                  int registers);

} // namespace spillway
