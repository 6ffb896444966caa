// Holds a launch file to what will run it, before any of its data is made.
#pragma once

#include "launch_file/launch_file.h"
#include "runner/protocol.h"

namespace spillway {

/// Each throws InputError, naming the launch file and the limit.
void require_room_to_simulate(const LaunchFile &launch);
void require_room_on(const DeviceInfo &device, const LaunchFile &launch);

} // namespace spillway
