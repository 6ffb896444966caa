// What Spillway and its runner say to each other. Each request is complete in itself, so a runner
// that died can be replaced without a replay of earlier requests.
#pragma once

#include "recording/recording.h"

namespace spillway {

struct DeviceInfo {
  Api api = Api::cuda;
  int index = 0;
  std::string name;
  std::string target; ///< empty for a device that is none of Spillway's targets
  bool is_gpu = false;
  uint64_t memory_bytes = 0;
  std::string driver; ///< its version
  int units = 0;      ///< SMs or compute units
  std::string uuid;   ///< CUDA only
};

/// The variable in which a kernel leaves counters, as words of 64 bits.
constexpr const char *counters_symbol = "spillway_counters";

/// A kernel that is ready to launch.
struct Executable {
  std::string file; ///< a cubin, or OpenCL C
  std::string options;
  std::string symbol;
  Geometry geometry;
  std::vector<std::vector<uint32_t>> added_arguments; ///< go before the recorded ones
};

/// Another value for some bytes of an argument.
struct NewInteger {
  int position = 0;
  int offset = 0;
  int bytes = 0;
  int64_t value = 0;

  bool operator==(const NewInteger &) const = default;
};

/// A change to the recorded inputs, made for the baseline and the candidate alike.
struct Variation {
  bool scramble_floats = false;
  int cleared_region = -1; ///< starts as zeros
  std::vector<NewInteger> integers;
  double float_scale = 1; ///< of the scrambled floats

  bool operator==(const Variation &) const = default;
};

/// The floats in an array of structs that have other members too.
struct FloatMembers {
  uint64_t start = 0; ///< of the first struct, within its region
  int stride = 0;
  std::map<int, int> widths; ///< by offset

  bool operator==(const FloatMembers &) const = default;
};

struct Replay {
  Executable baseline;
  Executable candidate;
  Variation variation;
  std::map<int, int> float_bytes; ///< the width of the floats in each region that holds only floats
  double tolerance = 0;
  std::map<int, FloatMembers> float_members; ///< by region
  bool is_cold = false;                      ///< the cache is emptied before each run
};

struct Request {
  enum Kind {
    list_devices,
    open,
    load,
    run_baseline,
    compare,
    time,
    floor,
    count,     ///< `compare`, and the candidate's counters
    probe,     ///< runs the candidate with no arguments, for its times and its counters
    bandwidth, ///< the floor of a launch that is far larger than any cache
  };
  Kind kind = list_devices;
  Replay replay;
  int pairs = 0;
  bool warms_up = true; ///< before it times them
  // For `open`. With no recording, the runner can only load.
  DeviceInfo device;
  std::string recording;
  int kernel = 0;
  int sample = 0;
};

struct Comparison {
  enum Verdict { identical, within_tolerance, different };
  Verdict verdict = identical;
  double error = 0; ///< the largest relative error, when only floats differ
};

/// What a launch's floor is made of.
struct DeviceRates {
  /// Estimated: each buffer that the launch leaves alone, and what it changes in the others.
  uint64_t bytes = 0;
  uint64_t texture_bytes = 0; ///< among those
  double copy_us = 0;         ///< measured, for a copy of as many
  double launch_us = 0;       ///< measured, for a copy of next to nothing
  /// Instructions of one lane, at the device's peak; 0 where that is not known.
  double floats_per_us = 0;
  double doubles_per_us = 0;
};

struct Reply {
  enum Failure { none, run_failed, compile_failed, bad_input, missing_tool, addresses_taken };
  Failure failure = none;
  std::string message;

  std::vector<DeviceInfo> devices;
  Strings missing; ///< why an API has no device
  int max_threads = 0;
  /// `compare`: the candidate against the baseline. `run_baseline`: the baseline against itself.
  Comparison comparison;
  bool matches_recording = true;
  bool writes_memory = true;
  double spread = 0; ///< the largest relative error between runs of the baseline
  DeviceRates rates;
  std::vector<double> baseline_us;
  std::vector<double> candidate_us;
  std::vector<uint64_t> counters;
};

/// Equal for replays in which the baseline gives the same results.
std::string baseline_key(const Replay &replay);

std::string encode(const Request &request);
std::string encode(const Reply &reply);
Request decode_request(std::string_view line);
Reply decode_reply(std::string_view line);

} // namespace spillway
