#pragma once

#include <string>

namespace spillway {

/// The program or the shared library whose call of the driver this thread is in.
std::string launching_file();

} // namespace spillway
