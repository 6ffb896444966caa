#include "runner/float_regions.h"

#include "launch_file/element_type.h"
#include "machine/symbol.h"

namespace spillway {

std::map<int, int> float_regions(const Launch &launch, const std::vector<Parameter> &parameters) {
  std::map<int, int> widths;
  for (size_t i = 0; i < std::min(parameters.size(), launch.arguments.size()); ++i) {
    const Argument &argument = launch.arguments[i];
    if (argument.region < 0) continue;
    const Scalar &scalar = parameters[i].scalar;
    const bool floats =
        scalar.kind == Scalar::floating && scalar.bytes <= 8 && argument.offset % scalar.bytes == 0;
    const auto [known, is_new] = widths.emplace(argument.region, floats ? scalar.bytes : 0);
    if (!floats || known->second != scalar.bytes) known->second = 0;
  }
  std::erase_if(widths, [](const auto &entry) { return entry.second == 0; });
  return widths;
}

std::map<int, FloatMembers> struct_regions(const Launch &launch,
                                           const std::vector<Parameter> &parameters) {
  std::map<int, FloatMembers> layouts;
  for (size_t i = 0; i < std::min(parameters.size(), launch.arguments.size()); ++i) {
    const Argument &argument = launch.arguments[i];
    if (argument.region < 0) continue;
    const int stride = parameters[i].struct_bytes;
    const FloatMembers own{stride > 0 ? static_cast<uint64_t>(argument.offset) % stride : 0, stride,
                           parameters[i].struct_floats};
    if (FloatMembers &known = layouts.emplace(argument.region, own).first->second; known != own)
      known = {};
  }
  std::erase_if(layouts, [](const auto &entry) { return entry.second.widths.empty(); });
  return layouts;
}

void add_other_regions(const Launch &launch, const OtherMemory &memory,
                       std::map<int, int> &float_bytes,
                       std::map<int, FloatMembers> &float_members) {
  std::map<int, FloatMembers> layouts;
  const auto add = [&](int region, uint64_t offset, const FloatLayout &layout) {
    const FloatMembers own{layout.stride > 0 ? offset % layout.stride : 0, layout.stride,
                           layout.widths};
    if (FloatMembers &known = layouts.emplace(region, own).first->second; known != own) known = {};
  };
  for (int number = 0; number < std::ssize(launch.regions); ++number) {
    const Region &region = launch.regions[number];
    if (const auto known = memory.variables.find(identifier_of(region.variable));
        known != memory.variables.end())
      add(number, 0, known->second);
    for (const auto &[place, layout] : memory.held) {
      const std::string &bytes = launch.arguments.at(place.first).bytes;
      if (place.second + sizeof(uint64_t) > bytes.size() || region.address == 0) continue;
      const uint64_t offset =
          decode_integer(bytes.substr(place.second, sizeof(uint64_t)), false) - region.address;
      if (offset < region.contents.size) add(number, offset, layout);
    }
  }
  for (const auto &[region, layout] : layouts) {
    if (layout.widths.empty() ||
        std::ranges::count(launch.arguments, region, &Argument::region) > 0)
      continue;
    if (layout.start == 0 && layout.widths.begin()->second == layout.stride)
      float_bytes[region] = layout.stride;
    else
      float_members[region] = layout;
  }
}

} // namespace spillway
