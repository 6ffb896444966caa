#pragma once

namespace spillway {

/// The runner's main loop: answers requests on standard input, a socket, until it closes.
void serve_requests();

} // namespace spillway
