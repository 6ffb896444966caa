#include "recording/manifest.h"

#include "recording/json_fields.h"
#include "support/json.h"
#include "support/limits.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway {

using nlohmann::json;

static void to_json(json &out, const Argument &argument) {
  out = {{"bytes", llvm::toHex(argument.bytes, true)},
         {"region", argument.region},
         {"offset", argument.offset},
         {"local_bytes", argument.local_bytes},
         {"varies", argument.varies},
         {"varying_bytes", argument.varying_bytes}};
}

static void from_json(const json &in, Argument &argument) {
  argument = {"",
              in.at("region"),
              in.at("offset"),
              in.at("local_bytes"),
              in.at("varies"),
              in.value("varying_bytes", std::set<int>{})};
  if (!llvm::tryGetFromHex(in.at("bytes").get<std::string>(), argument.bytes))
    throw InputError("an argument is not hexadecimal");
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Blob::Chunk, offset, stored_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Blob, size, chunks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Region, address, variable, contents, hash_after, on_host, arena)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Texture, handle, kind, format, channels, size, address,
                                   array_flags, contents, sampling)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OpenClRange, dimensions, offset, driver_picks_block)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch, geometry, shared_bytes, carveout, arguments, regions,
                                   count, gpu_ns, grid_varies, block_varies, opencl, textures,
                                   cluster, cooperative, number, limits, is_partial)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RecordedKernel, symbol, module, launches, gpu_ns, refusal,
                                   samples, origin, library, nvrtc_programs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recording, api, device, command, directory, copies, copy_ns,
                                   modules, kernels)

namespace {

/// The threads of a launch are counted in 63 bits.
bool is_possible(const Geometry &geometry) {
  double threads = 1;
  for (const Dim3 &size : {geometry.grid, geometry.block})
    for (const int64_t side : size) {
      if (side < 1 || side > INT32_MAX) return false;
      threads *= side;
    }
  return threads < 0x1p62;
}

void validate(const Launch &launch) {
  for (const Argument &argument : launch.arguments)
    if (argument.region >= std::ssize(launch.regions))
      throw InputError("an argument points into a region that is not there");
  if (!is_possible(launch.geometry) || launch.shared_bytes < 0)
    throw InputError("a launch has an impossible size");
  if (launch.opencl.dimensions < 0 || launch.opencl.dimensions > 3)
    throw InputError("a launch has an impossible rank");
}

void fill_in(json &object, const json &usual, std::initializer_list<const char *> keys) {
  for (const char *key : keys) object.emplace(key, usual.at(key));
}

json with_optional_fields(json manifest) {
  for (json &kernel : manifest.at("kernels")) {
    fill_in(kernel, RecordedKernel{}, {"origin", "library", "nvrtc_programs"});
    for (json &launch : kernel.at("samples")) {
      fill_in(launch, Launch{},
              {"opencl", "textures", "cluster", "cooperative", "number", "limits", "is_partial"});
      for (json &region : launch.at("regions")) fill_in(region, Region{}, {"on_host", "arena"});
    }
  }
  return manifest;
}

} // namespace

std::string write_manifest(const Recording &recording) {
  return json(recording).dump(-1, ' ', false, json::error_handler_t::replace);
}

Recording read_manifest(std::string_view text) try {
  auto recording = with_optional_fields(parse_json(text, {.whole_numbers = true})).get<Recording>();
  for (const Blob &module : recording.modules)
    if (module.size > largest_image_bytes) throw InputError("a module is larger than 1 GiB");
  double gpu_ns = 0;
  for (const RecordedKernel &kernel : recording.kernels) {
    gpu_ns += kernel.gpu_ns;
    if (kernel.launches < 0 || kernel.gpu_ns < 0 || gpu_ns > 0x1p62)
      throw InputError("a kernel has an impossible time");
    if (kernel.module >= std::ssize(recording.modules))
      throw InputError("a kernel belongs to a module that is not there");
    for (const Blob &program : kernel.nvrtc_programs)
      if (program.size > largest_image_bytes) throw InputError("a source is larger than 1 GiB");
    std::ranges::for_each(kernel.samples, validate);
  }
  return recording;
} catch (const json::exception &error) {
  throw InputError("{}", error.what());
}

} // namespace spillway
