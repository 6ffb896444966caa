// How a recorder inside the user's program tells `record` why it stopped. The cause may be a full
// disk, so the room for the message is set aside before the program starts.
#pragma once

#include "support/files.h"

namespace spillway {

void reserve_recorder_failure(const fs::path &folder);
void leave_recorder_failure(const fs::path &folder, const char *message);
/// Empty if no recorder failed.
std::string recorder_failure(const fs::path &folder);

} // namespace spillway
