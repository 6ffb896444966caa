#include "runner/runner.h"

#include "support/cache.h"
#include "support/error.h"

#include <utility>

namespace spillway {
namespace {

constexpr double opening_seconds = 600; // it reads the whole snapshot
constexpr double listing_seconds = 60;
constexpr int address_attempts = 8;

void throw_failure(const Reply &reply) {
  switch (reply.failure) {
  case Reply::none: return;
  case Reply::compile_failed: throw CompileError("{}", reply.message);
  case Reply::bad_input: throw InputError("{}", reply.message);
  case Reply::missing_tool: throw MissingTool("{}", reply.message);
  case Reply::run_failed:
  case Reply::addresses_taken: throw RunError("{}", reply.message);
  }
}

} // namespace

Runner::Runner(Request opening, fs::path directory, bool low_priority)
    : opening_(std::move(opening)),
      command_{.arguments = {installation_root() / "bin" / "spillway-runner"},
               .directory = std::move(directory),
               .low_priority = low_priority} {}

void Runner::start() {
  // The recorded addresses may be taken by chance; a new process has a new layout.
  for (int attempt = 1; process_ == nullptr; ++attempt) {
    process_ = std::make_unique<Conversation>(command_);
    const Reply reply = exchange(opening_, opening_seconds);
    if (reply.failure != Reply::addresses_taken || attempt == address_attempts)
      throw_failure(reply);
  }
}

Reply Runner::exchange(const Request &request, double timeout_seconds) {
  const auto line = process_->ask(encode(request), timeout_seconds);
  if (!line) {
    const Exit exit = std::exchange(process_, nullptr)->end();
    if (exit.timed_out) throw RunError("{}", hang_message);
    const std::vector<std::string_view> said = lines_of(trim(exit.output));
    throw RunError("it crashed: the runner {}{}{}", exit.describe(), said.empty() ? "" : ": ",
                   said.empty() ? "" : said.back());
  }
  Reply reply = decode_reply(*line);
  if (reply.failure != Reply::none) stop();
  return reply;
}

std::optional<FileLock> take_turn(const DeviceInfo &device) {
  if (device.uuid.empty()) return std::nullopt;
  return FileLock(cache_home() / ("gpu-" + device.uuid));
}

Reply Runner::ask(const Request &request, double timeout_seconds) {
  start();
  const auto turn = take_turn(opening_.device);
  Reply reply = exchange(request, timeout_seconds);
  throw_failure(reply);
  return reply;
}

DeviceList list_devices() {
  const Request request{.kind = Request::list_devices};
  try {
    // Starting the drivers takes seconds on a machine with many GPUs.
    static const Reply reply = Runner(request).ask(request, listing_seconds);
    return {reply.devices, reply.missing};
  } catch (const RunError &error) {
    throw MissingTool("a driver failed while devices were listed: {}", error.what());
  }
}

std::vector<DeviceInfo> twins_of(const DeviceInfo &device) {
  std::vector<DeviceInfo> twins = list_devices().devices;
  std::erase_if(twins, [&](const DeviceInfo &other) {
    return other.index == device.index || std::tie(other.api, other.name, other.driver) !=
                                              std::tie(device.api, device.name, device.driver);
  });
  return twins;
}

DeviceInfo choose_device(Api api, const std::string &pattern) {
  auto [devices, missing] = list_devices();
  std::erase_if(devices, [&](const DeviceInfo &device) { return device.api != api; });
  if (devices.empty()) throw MissingTool("{}", missing.at(static_cast<size_t>(api)));
  std::ranges::stable_partition(devices, &DeviceInfo::is_gpu);
  Strings names;
  for (const DeviceInfo &device : devices) {
    if (lower_case(device.name).find(lower_case(pattern)) != std::string::npos) return device;
    names.push_back(device.name);
  }
  throw InputError("no device matches '{}'; {}", pattern, suggest(pattern, names));
}

} // namespace spillway
