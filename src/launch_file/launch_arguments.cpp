// The part of launch_file.h that holds a launch file to its kernel and makes its data.
#include "launch_file/launch_file.h"
#include "launch_file/struct_layout.h"
#include "support/error.h"
#include "support/interrupt.h"

#include <llvm/Support/MathExtras.h>

#include <cmath>

namespace spillway {
namespace {

constexpr size_t bytes_between_checks = 1 << 20;

/// A struct holds its buffers' addresses, so the replay must map them where they are said to be.
/// Linux leaves this range alone: it loads programs and libraries above it. An unmapped page
/// follows each buffer.
constexpr uint64_t first_address = uint64_t{0x4000} << 32;
constexpr uint64_t page_bytes = 2 << 20;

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

bool fits(const ArgumentSpec &argument, const Parameter &parameter, Api api) {
  if (parameter.kind == Parameter::local_pointer) return argument.kind == ArgumentSpec::local;
  if (argument.kind == ArgumentSpec::local) return false;
  // Of a kernel that Clang could not parse, only the sizes are known.
  if (parameter.type.empty()) return std::cmp_equal(parameter.bytes, layout_of(argument, api).size);
  if (parameter.kind == Parameter::pointer)
    return argument.kind == ArgumentSpec::null ||
           (argument.kind == ArgumentSpec::buffer &&
            (argument.type.bytes() == 1 || parameter.scalar.bytes == 1 ||
             same_numbers(argument.type.scalar, parameter.scalar)));
  if (std::cmp_not_equal(parameter.bytes, layout_of(argument, api).size)) return false;
  if (argument.kind == ArgumentSpec::structure)
    return parameter.kind == Parameter::value && !parameter.is_float;
  return argument.kind == ArgumentSpec::scalar &&
         same_numbers(argument.type.scalar, parameter.scalar);
}

std::string describe(const ArgumentSpec &argument, Api api) {
  switch (argument.kind) {
  case ArgumentSpec::local: return "local memory";
  case ArgumentSpec::null: return "a null pointer";
  case ArgumentSpec::buffer: return "a buffer of " + argument.type.name;
  case ArgumentSpec::structure:
    return "a struct of " + count_of(layout_of(argument, api).size, "byte");
  default: return "one " + argument.type.name;
  }
}

std::string describe(const Parameter &parameter) {
  if (parameter.type.empty()) return count_of(parameter.bytes, "byte");
  return parameter.type + (parameter.type.ends_with('*') ? "" : " ") + parameter.name;
}

/// Members in another order often make a struct of the same size. Its integers give them away.
void require_members_fit(const LaunchFile &launch, const ArgumentSpec &argument,
                         const Parameter &parameter, Api api) {
  for (const auto &[offset, given] : layout_of(argument, api).leaves) {
    const bool is_number = given->kind == ArgumentSpec::scalar;
    if (is_number && given->type.scalar.kind == Scalar::integer) continue;
    for (const Parameter &member : parameter.members)
      if (member.scalar.kind == Scalar::integer && std::cmp_equal(member.offset, offset) &&
          (is_number || member.bytes != sizeof(uint64_t))) // an address may be kept as an integer
        throw InputError("{}:{}: this member is {}, but the integer `{}{}` lies there, at byte {}",
                         launch.file.string(), given->line, describe(*given, api), parameter.name,
                         member.name, offset);
  }
}

bool holds_buffers(const ArgumentSpec &argument) {
  return argument.kind == ArgumentSpec::structure && argument.buffer_bytes() > 0;
}

void require_no_held_buffers(const LaunchFile &launch) {
  for (const ArgumentSpec &argument : launch.arguments)
    if (holds_buffers(argument))
      throw InputError(
          "{}:{}: an OpenCL buffer has no address that a struct could hold; make it an "
          "argument of its own",
          launch.file.string(), argument.line);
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

class LaunchWriter {
public:
  LaunchWriter(const LaunchFile &given, Api api, RecordingWriter &writer)
      : writer_(writer), api_(api), launch_{.geometry = given.geometry, .count = 1},
        has_addresses_(std::ranges::any_of(given.arguments, holds_buffers)) {
    for (const ArgumentSpec &argument : given.arguments) add(argument);
  }

  const Launch &launch() const { return launch_; }

private:
  void add(const ArgumentSpec &given) {
    if (!fills_a_parameter(given, api_))
      launch_.shared_bytes = std::min<uint64_t>(launch_.shared_bytes + given.local_bytes, 1 << 30);
    else if (given.kind == ArgumentSpec::structure)
      launch_.arguments.push_back({.bytes = bytes_of_struct(given)});
    else if (given.kind == ArgumentSpec::buffer)
      launch_.arguments.push_back({.region = add_region(given)});
    else
      launch_.arguments.push_back({.bytes = given.bytes, .local_bytes = given.local_bytes});
  }

  std::string bytes_of_struct(const ArgumentSpec &given) {
    const StructLayout layout = layout_of(given, api_);
    std::string bytes(layout.size, '\0');
    for (const auto &[offset, member] : layout.leaves) {
      const std::string own =
          member->kind == ArgumentSpec::buffer
              ? encode_integer(launch_.regions.at(add_region(*member)).address, sizeof(uint64_t))
              : member->bytes;
      bytes.replace(offset, own.size(), own);
    }
    return bytes;
  }

  int add_region(const ArgumentSpec &buffer) {
    launch_.regions.push_back(
        {.address = has_addresses_ ? next_address_ : 0,
         .contents = writer_.add(buffer.buffer_bytes(), [&](uint64_t offset, std::span<char> out) {
           fill(buffer, offset, out);
         })});
    next_address_ += llvm::alignTo(buffer.buffer_bytes(), page_bytes) + page_bytes;
    return static_cast<int>(launch_.regions.size()) - 1;
  }

  RecordingWriter &writer_;
  Api api_;
  Launch launch_;
  bool has_addresses_;
  uint64_t next_address_ = first_address;
};

} // namespace

void require_fit(const LaunchFile &launch, const std::vector<Parameter> &parameters, Api api) {
  if (api == Api::opencl) require_no_held_buffers(launch);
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
  for (size_t i = 0; i < given.size(); ++i) {
    const bool is_struct = given[i].kind == ArgumentSpec::structure;
    if (!fits(given[i], parameters[i], api))
      throw InputError(
          "{}:{}: argument {} is {}, but {} takes `{}` there{}", launch.file.string(),
          given[i].line, i + 1, describe(given[i], api), launch.kernel, describe(parameters[i]),
          is_struct && !parameters[i].type.empty() ? ", of " + count_of(parameters[i].bytes, "byte")
                                                   : "");
    if (is_struct) require_members_fit(launch, given[i], parameters[i], api);
  }
}

void write_as_recording(const LaunchFile &launch_file, const std::string &symbol, Api api,
                        const fs::path &file) {
  if (api == Api::opencl) require_no_held_buffers(launch_file);
  RecordingWriter writer(file);
  const Launch launch = LaunchWriter(launch_file, api, writer).launch();
  writer.finish({.api = api, .kernels = {{.symbol = symbol, .launches = 1, .samples = {launch}}}});
}

} // namespace spillway
