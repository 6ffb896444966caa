#pragma once

#include "runner/protocol.h"
#include "support/file_lock.h"
#include "support/process.h"

#include <memory>

namespace spillway {

constexpr std::string_view hang_message = "it hung";

/// Waits until no other run of Spillway times anything on this NVIDIA GPU. Kernels of two processes
/// take it in slices, which would spoil the times of both.
std::optional<FileLock> take_turn(const DeviceInfo &device);

/// A runner process for one launch. It starts when first asked, and again after any failure, since
/// a kernel that crashed leaves its device context unusable.
class Runner {
public:
  /// `opening` is the `open` request. `directory` is where OpenCL's `-I .` points.
  explicit Runner(Request opening, fs::path directory = {}, bool low_priority = false);

  /// Throws RunError for a crash or a hang, and the runner's own errors as what they were.
  Reply ask(const Request &request, double timeout_seconds);
  void start();
  /// Frees the device's memory.
  void stop() { process_.reset(); }

private:
  Reply exchange(const Request &request, double timeout_seconds);

  Request opening_;
  Command command_;
  std::unique_ptr<Conversation> process_;
};

struct DeviceList {
  std::vector<DeviceInfo> devices;
  Strings missing;
};

/// Asked of a runner, so that no driver is ever loaded into Spillway itself.
DeviceList list_devices();

/// The first GPU, or else the first device, whose name holds `pattern` in any letter case.
/// Throws MissingTool when the API has no device, and InputError when none matches.
DeviceInfo choose_device(Api api, const std::string &pattern);

/// The machine's other devices of the same model and driver.
std::vector<DeviceInfo> twins_of(const DeviceInfo &device);

} // namespace spillway
