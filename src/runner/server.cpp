#include "runner/server.h"

#include "runner/replayer.h"
#include "runner/traffic.h"

#include <iostream>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <thread>
#include <unistd.h>

namespace spillway {
namespace {

constexpr uint64_t uncached_bytes = 512 << 20;

Reply list_all_devices() {
  Reply reply;
  for (const auto list : {list_cuda_devices, list_opencl_devices}) { // in the order of `Api`
    try {
      append(reply.devices, list());
      reply.missing.emplace_back();
    } catch (const Error &error) {
      reply.missing.emplace_back(error.what());
    }
  }
  return reply;
}

class Server {
public:
  Reply answer(const Request &request) try {
    switch (request.kind) {
    case Request::list_devices: return list_all_devices();
    case Request::open: return open(request);
    case Request::load: return load(request.replay.candidate);
    case Request::run_baseline: return replayer_->run_baseline(request.replay);
    case Request::compare: return replayer_->compare(request.replay);
    case Request::time: return replayer_->time(request.replay, request.pairs, request.warms_up);
    case Request::floor: return replayer_->floor(request.replay);
    case Request::count: return replayer_->count(request.replay);
    case Request::probe: return replayer_->probe(request.replay.candidate);
    case Request::bandwidth:
      return {.rates = {.bytes = uncached_bytes, .copy_us = copy_time(*device_, uncached_bytes)}};
    }
    throw std::logic_error("unknown request");
  } catch (const AddressesTaken &error) {
    return {Reply::addresses_taken, error.what()};
  } catch (const CompileError &error) {
    return {Reply::compile_failed, error.what()};
  } catch (const InputError &error) {
    return {Reply::bad_input, error.what()};
  } catch (const MissingTool &error) {
    return {Reply::missing_tool, error.what()};
  } catch (const std::exception &error) {
    return {Reply::run_failed, error.what()};
  }

private:
  Reply open(const Request &request) {
    const Launch *launch = nullptr;
    if (!request.recording.empty())
      launch = &file_.emplace(request.recording)
                    .recording()
                    .kernels.at(request.kernel)
                    .samples.at(request.sample);
    device_ =
        request.device.api == Api::opencl
            ? open_opencl_device(request.device.index)
            : open_cuda_device(request.device.index,
                               launch != nullptr ? launch->regions : std::span<const Region>());
    if (launch != nullptr) replayer_.emplace(*device_, *file_, *launch);
    return {};
  }

  Reply load(const Executable &executable) {
    return {.max_threads = replayer_ ? replayer_->load(executable).max_threads()
                                     : device_->load(executable)->max_threads()};
  }

  std::optional<RecordingFile> file_;
  std::unique_ptr<Device> device_;
  std::optional<Replayer> replayer_;
};

/// A kernel that hangs must not outlive a Spillway that was killed.
void exit_with_parent() {
  std::thread([] {
    pollfd socket{.fd = STDIN_FILENO, .events = POLLRDHUP};
    while (poll(&socket, 1, -1) <= 0) continue;
    _exit(0);
  }).detach();
}

} // namespace

void serve_requests() {
  const rlimit no_core_files{0, 0}; // crashes are expected here
  setrlimit(RLIMIT_CORE, &no_core_files);
  exit_with_parent();
  Server server;
  for (std::string line; std::getline(std::cin, line);) {
    const std::string reply = encode(server.answer(decode_request(line))) + "\n";
    if (send(STDIN_FILENO, reply.data(), reply.size(), MSG_NOSIGNAL) < 0) break;
  }
  _exit(0); // tearing a driver down gains nothing, and can hang
}

} // namespace spillway
