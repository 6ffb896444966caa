#include "report/floor_report.h"

#include "report/json_values.h"

namespace spillway {
namespace {

std::string cause_of(const Floor &floor) {
  switch (floor.limit()) {
  case Floor::bandwidth:
    return fmt::format("set by bandwidth, for about {}", bytes_text(floor.bytes));
  case Floor::arithmetic: return "set by its arithmetic, at the device's peak rate";
  default: return "set by the launch itself";
  }
}

/// They tell where another algorithm would end.
std::string lower_floors(const Floor &floor) {
  Strings others;
  if (floor.limit() == Floor::arithmetic && floor.bandwidth_us > floor.launch_us)
    others.push_back("its data take " + duration_text(floor.bandwidth_us));
  if (floor.limit() != Floor::launch)
    others.push_back("an empty launch " + std::string(others.empty() ? "takes " : "") +
                     duration_text(floor.launch_us));
  return others.empty() ? "" : fmt::format(" ({})", join(others, ", and "));
}

} // namespace

std::string floor_text(const Floor &floor, double program_us) {
  constexpr double near = 1.25;
  constexpr std::array remedies{"moving less data", "less arithmetic", "fewer launches"};
  const auto distance = floor.distance();
  if (!distance)
    return fmt::format(
        "not known: it uses only a part of its buffers, since to move all {} takes {}",
        bytes_text(floor.bytes), duration_text(floor.microseconds()));
  const std::string opening = fmt::format("{}, {}{}. ", duration_text(floor.microseconds()),
                                          cause_of(floor), lower_floors(floor));
  if (*distance < near)
    return opening +
           fmt::format("The kernel is at it, so only {} can help", remedies.at(floor.limit()));
  if (!floor.arithmetic_us)
    return opening + "Its arithmetic could not be counted, and may set a higher one";
  return opening +
         fmt::format("The kernel takes {:.1f} times that, so up to {} could be won in all",
                     *distance, duration_text(program_us * floor.winnable_share()));
}

Json floor_json(const Floor &floor, double program_us) {
  const auto distance = floor.distance();
  return {{"us", floor.microseconds()},
          {"limit", Floor::limit_names.at(floor.limit())},
          {"distance", distance ? Json(*distance) : Json()},
          {"winnable_us", program_us * floor.winnable_share()},
          {"bytes", floor.bytes},
          {"bandwidth_us", floor.bandwidth_us},
          {"arithmetic_us", floor.arithmetic_us ? Json(*floor.arithmetic_us) : Json()},
          {"launch_us", floor.launch_us}};
}

} // namespace spillway
