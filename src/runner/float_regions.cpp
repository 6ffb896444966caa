#include "runner/float_regions.h"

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

} // namespace spillway
