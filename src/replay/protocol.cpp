#include "replay/protocol.h"

#include "replay/json_fields.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceInfo, api, index, name, target, is_gpu, memory_bytes,
                                   driver, units, uuid)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Executable, file, options, symbol, geometry)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NewInteger, position, offset, bytes, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Variation, scramble_floats, cleared_region, integers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FloatMembers, start, stride, widths)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Trial, baseline, candidate, variation, float_bytes, tolerance,
                                   float_members)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, kind, trial, pairs, device, recording, kernel, sample)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Comparison, verdict, error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Floor, bytes, microseconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reply, failure, message, devices, missing, max_threads,
                                   comparison, matches_recording, writes_memory, spread,
                                   memory_floor, baseline_us, candidate_us, counters)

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
std::string baseline_key(const Trial &trial) {
  return encode(Request{.trial = {.baseline = trial.baseline, .variation = trial.variation}});
}

std::string encode(const Reply &reply) { return to_line(reply); }
Request decode_request(std::string_view line) { return from_line(line); }
Reply decode_reply(std::string_view line) { return from_line(line); }

} // namespace spillway
