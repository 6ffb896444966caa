#include "runner/protocol.h"

#include "recording/json_fields.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceInfo, api, index, name, target, is_gpu, memory_bytes,
                                   driver, units, uuid)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Executable, file, options, symbol, geometry, added_arguments)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NewInteger, position, offset, bytes, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Variation, scramble_floats, cleared_region, integers,
                                   float_scale)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FloatMembers, start, stride, widths)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Replay, baseline, candidate, variation, float_bytes, tolerance,
                                   float_members, is_cold)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, kind, replay, pairs, warms_up, device, recording,
                                   kernel, sample)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Comparison, verdict, error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceRates, bytes, texture_bytes, copy_us, launch_us,
                                   floats_per_us, doubles_per_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reply, failure, message, devices, missing, max_threads,
                                   comparison, matches_recording, writes_memory, spread, rates,
                                   baseline_us, candidate_us, counters)

namespace {

// MessagePack, unlike JSON, carries any path and any number; as hexadecimal it fits on a line.
std::string to_line(const nlohmann::json &message) {
  return llvm::toHex(nlohmann::json::to_msgpack(message));
}

nlohmann::json from_line(std::string_view line) {
  return nlohmann::json::from_msgpack(llvm::fromHex(trim(line)));
}

} // namespace

std::string encode(const Request &request) { return to_line(request); }
std::string baseline_key(const Replay &replay) {
  return encode(Request{.replay = {.baseline = replay.baseline, .variation = replay.variation}});
}

std::string encode(const Reply &reply) { return to_line(reply); }
Request decode_request(std::string_view line) { return from_line(line); }
Reply decode_reply(std::string_view line) { return from_line(line); }

} // namespace spillway
