#include "recording/recorder_failure.h"

#include <cstring>
#include <fstream>

namespace spillway {
namespace {

constexpr const char *name = "failure";
constexpr size_t room = 4096;

} // namespace

void reserve_recorder_failure(const fs::path &folder) {
  write_file(folder / name, std::string(room, '\0'));
}

void leave_recorder_failure(const fs::path &folder, const char *message) {
  std::fstream(folder / name, std::ios::in | std::ios::out)
      .write(message, std::strlen(message) + 1);
}

std::string recorder_failure(const fs::path &folder) {
  const std::string text = read_file(folder / name);
  return text.substr(0, text.find('\0'));
}

} // namespace spillway
