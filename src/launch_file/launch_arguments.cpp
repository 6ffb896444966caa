// The part of launch_file.h that holds a launch file to its kernel and makes its data.
#include "launch_file/launch_file.h"
#include "support/error.h"
#include "support/interrupt.h"

#include <cmath>

namespace spillway {
namespace {

constexpr size_t bytes_between_checks = 1 << 20;

/// In CUDA, `local` bytes are the launch's dynamic shared memory and fill no parameter.
bool fills_a_parameter(const ArgumentSpec &argument, Api api) {
  return api == Api::opencl || argument.kind != ArgumentSpec::local;
}

bool same_numbers(const Scalar &given, const Scalar &wanted) {
  // Bytes, and structs of mixed fields, may stand for anything, and a half may be given as its
  // bits.
  const bool is_half = wanted.kind == Scalar::floating && wanted.bytes == 2;
  return wanted.kind == Scalar::mixed ||
         ((given.kind == wanted.kind || is_half) && given.bytes == wanted.bytes);
}

bool fits(const ArgumentSpec &argument, const Parameter &parameter) {
  if (parameter.kind == Parameter::local_pointer) return argument.kind == ArgumentSpec::local;
  if (argument.kind == ArgumentSpec::local) return false;
  const bool buffer = argument.kind == ArgumentSpec::buffer;
  if (parameter.kind == Parameter::pointer)
    return buffer && (argument.type.bytes() == 1 || parameter.scalar.bytes == 1 ||
                      same_numbers(argument.type.scalar, parameter.scalar));
  // Of a kernel that Clang could not parse, only the sizes are known.
  if (parameter.type.empty()) return parameter.bytes == (buffer ? 8 : argument.type.bytes());
  return !buffer && parameter.bytes == argument.type.bytes() &&
         same_numbers(argument.type.scalar, parameter.scalar);
}

std::string describe(const ArgumentSpec &argument) {
  if (argument.kind == ArgumentSpec::local) return "local memory";
  return (argument.kind == ArgumentSpec::buffer ? "a buffer of " : "one ") + argument.type.name;
}

std::string describe(const Parameter &parameter) {
  if (parameter.type.empty()) return count_of(parameter.bytes, "byte");
  return parameter.type + (parameter.type.ends_with('*') ? "" : " ") + parameter.name;
}

std::string element(const ArgumentSpec &argument, uint64_t index) {
  const BufferSpec &buffer = argument.contents;
  const Scalar &scalar = argument.type.scalar;
  const auto [low, high] = buffer.range;
  const double value = buffer.fill == BufferSpec::iota
                           ? static_cast<double>(index)
                           : low + ((high - low) * random_fraction(buffer.seed, index));
  if (scalar.kind == Scalar::floating) return encode_float(value, scalar.bytes);
  return encode_integer(static_cast<int64_t>(std::floor(value)), scalar.bytes);
}

void fill(const ArgumentSpec &argument, uint64_t offset, std::span<char> out) {
  const BufferSpec &buffer = argument.contents;
  const size_t width = argument.type.scalar.bytes;
  if (buffer.fill == BufferSpec::zero) {
    std::ranges::fill(out, '\0');
  } else if (buffer.fill != BufferSpec::from_file) {
    for (size_t at = 0; at < out.size(); at += width) {
      if (at % bytes_between_checks == 0) check_interrupt();
      element(argument, (offset + at) / width).copy(&out[at], width);
    }
  } else if (!std::ifstream(buffer.file, std::ios::binary)
                  .seekg(buffer.file_offset + offset)
                  .read(out.data(), out.size())) {
    throw InputError("cannot read {}: it changed while Spillway was at work", buffer.file.string());
  }
}

} // namespace

void require_fit(const LaunchFile &launch, const std::vector<Parameter> &parameters, Api api) {
  std::vector<ArgumentSpec> given = launch.arguments;
  std::erase_if(given,
                [&](const ArgumentSpec &argument) { return !fills_a_parameter(argument, api); });
  if (given.size() != parameters.size()) {
    Strings wanted;
    for (const Parameter &parameter : parameters) wanted.push_back(describe(parameter));
    throw InputError("{}: 'args' has {}, but {} takes {}: ({})", launch.file.string(),
                     count_of(given.size(), "argument"), launch.kernel, parameters.size(),
                     join(wanted, ", "));
  }
  for (size_t i = 0; i < given.size(); ++i)
    if (!fits(given[i], parameters[i]))
      throw InputError("{}:{}: argument {} is {}, but {} takes `{}` there", launch.file.string(),
                       given[i].line, i + 1, describe(given[i]), launch.kernel,
                       describe(parameters[i]));
}

void write_as_recording(const LaunchFile &launch_file, const std::string &symbol, Api api,
                        const fs::path &file) {
  RecordingWriter writer(file);
  Launch launch{.geometry = launch_file.geometry, .count = 1};
  for (const ArgumentSpec &given : launch_file.arguments) {
    if (!fills_a_parameter(given, api)) {
      launch.shared_bytes = std::min<uint64_t>(launch.shared_bytes + given.local_bytes, 1 << 30);
      continue;
    }
    launch.arguments.push_back({.bytes = given.bytes, .local_bytes = given.local_bytes});
    if (given.kind != ArgumentSpec::buffer) continue;
    launch.arguments.back().region = launch.regions.size();
    launch.regions.push_back({.contents = writer.add(given.contents.count * given.type.bytes(),
                                                     [&](uint64_t offset, std::span<char> out) {
                                                       fill(given, offset, out);
                                                     })});
  }
  writer.finish({.api = api, .kernels = {{.symbol = symbol, .launches = 1, .samples = {launch}}}});
}

} // namespace spillway
