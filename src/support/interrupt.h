#pragma once

namespace spillway {

/// Thrown after Ctrl-C, so that unwinding removes temporary files and child processes.
struct Interrupted {
  int signal;
};

/// Turns SIGINT, SIGTERM and SIGHUP into an `Interrupted` at the next check.
void catch_interrupts();
void check_interrupt();

} // namespace spillway
