#include "support/progress.h"

#include <fmt/format.h>

#include <algorithm>
#include <unistd.h>

namespace spillway {
namespace {

constexpr size_t bar_width = 20;

void redraw(std::string_view line) {
  // Wrapping is off while the line is drawn: a wrapped bar could not be erased.
  if (isatty(STDERR_FILENO) != 0) fmt::print(stderr, "\r\033[K\033[?7l{}\033[?7h", line);
}

} // namespace

void announce(std::string_view message) {
  clear_progress();
  fmt::print(stderr, "{}\n", message);
}

void show_progress(std::string_view label, size_t done, size_t total, std::string_view detail) {
  const size_t filled = std::min(bar_width, bar_width * done / std::max<size_t>(total, 1));
  redraw(fmt::format("{:.24} [{:<{}}] {}/{}  {}", label, std::string(filled, '#'), bar_width, done,
                     total, detail));
}

void clear_progress() { redraw(""); }

} // namespace spillway
