#include "support/interrupt.h"

#include <atomic>
#include <csignal>
#include <ctime>
#include <initializer_list>

namespace spillway {
namespace {

std::atomic<int> received = 0;
std::atomic<int64_t> first_milliseconds = 0;

/// A later signal ends the process at once. But `timeout` signals its child and then its whole
/// group, so those of the first second count as one.
void on_signal(int signal) {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const int64_t now = (time.tv_sec * 1000) + (time.tv_nsec / 1'000'000);
  if (int64_t first = 0; first_milliseconds.compare_exchange_strong(first, now)) {
    received = signal;
  } else if (now - first >= 1000) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

} // namespace

void catch_interrupts() {
  struct sigaction action = {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (int signal : {SIGINT, SIGTERM, SIGHUP}) sigaction(signal, &action, nullptr);
  action.sa_handler = [](int signal) { received = signal; };
  sigaction(SIGPIPE, &action, nullptr);
  // A write past `ulimit -f` then fails as on a full disk. Children would inherit SIG_IGN.
  action.sa_handler = [](int) {};
  sigaction(SIGXFSZ, &action, nullptr);
}

void check_interrupt() {
  if (received != 0) throw Interrupted{received};
}

InterruptHold::InterruptHold() : held_(received.exchange(0)) {}

InterruptHold::~InterruptHold() {
  if (held_ != 0) received = held_;
}

} // namespace spillway
