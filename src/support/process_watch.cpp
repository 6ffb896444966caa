#include "support/process_watch.h"

#include <fstream>
#include <unistd.h>
#include <utility>

namespace spillway {
namespace {

struct Process {
  std::string name;
  int parent = 0;
  uint64_t resident_bytes = 0;
  uint64_t peak_bytes = 0;
};

Process read_status(const fs::path &folder) {
  Process process;
  std::ifstream status(folder / "status");
  for (std::string key, value; status >> key && std::getline(status, value);) {
    const uint64_t number = std::strtoull(value.c_str(), nullptr, 10);
    if (key == "Name:") process.name = trim(value);
    if (key == "PPid:") process.parent = number;
    if (key == "VmRSS:") process.resident_bytes = number * 1024;
    if (key == "VmHWM:") process.peak_bytes = number * 1024;
  }
  return process;
}

} // namespace

std::vector<int> family_of(int pid) {
  std::multimap<int, int> children;
  std::error_code ignored;
  for (const fs::directory_entry &entry : fs::directory_iterator("/proc", ignored))
    if (const auto child = parse_integer(entry.path().filename().string()))
      children.emplace(read_status(entry.path()).parent, *child);
  std::vector<int> family{pid};
  for (size_t i = 0; i < family.size(); ++i)
    for (auto [child, end] = children.equal_range(family[i]); child != end; ++child)
      family.push_back(child->second);
  return family;
}

uint64_t ProcessWatch::sample(double seconds) {
  std::map<int, Process> running;
  for (const int pid : family_of(root_)) running[pid] = read_status(fmt::format("/proc/{}", pid));
  uint64_t resident = 0;
  const Process *working = nullptr;
  for (const auto &[pid, process] : running) {
    resident += process.resident_bytes;
    const bool waits =
        std::ranges::any_of(running, [&](const auto &other) { return other.second.parent == pid; });
    if (!waits && process.resident_bytes > 0) working = &process;
  }
  if (working == nullptr) return resident;
  current_ = working->name;
  auto program = std::ranges::find(programs_, current_, &Cost::name);
  if (program == programs_.end()) program = programs_.insert(program, {current_});
  program->seconds += seconds - std::exchange(last_seconds_, seconds);
  program->peak_bytes =
      std::max({program->peak_bytes, working->peak_bytes, working->resident_bytes});
  return resident;
}

} // namespace spillway
