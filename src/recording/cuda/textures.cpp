#include "recording/cuda/textures.h"

#include <cstring>

namespace spillway {
namespace {

constexpr uint64_t largest_array = 1 << 30; // it passes through host memory whole
constexpr int most_fillers = 1 << 16;

uint64_t texel_bytes(const Texture &texture) {
  switch (texture.format) {
  case CU_AD_FORMAT_UNSIGNED_INT8:
  case CU_AD_FORMAT_SIGNED_INT8: return texture.channels;
  case CU_AD_FORMAT_UNSIGNED_INT16:
  case CU_AD_FORMAT_SIGNED_INT16:
  case CU_AD_FORMAT_HALF: return uint64_t{2} * texture.channels;
  case CU_AD_FORMAT_UNSIGNED_INT32:
  case CU_AD_FORMAT_SIGNED_INT32:
  case CU_AD_FORMAT_FLOAT: return uint64_t{4} * texture.channels;
  default:
    throw Refusal("it takes a texture of a packed or compressed format, which is not replayed");
  }
}

/// Of a whole array, with neither end's address set.
CUDA_MEMCPY3D copy_of(const Texture &texture) {
  return {.srcMemoryType = CU_MEMORYTYPE_HOST,
          .dstMemoryType = CU_MEMORYTYPE_HOST,
          .WidthInBytes = texture.size[0] * texel_bytes(texture),
          .Height = std::max<size_t>(texture.size[1], 1),
          .Depth = std::max<size_t>(texture.size[2], 1)};
}

uint64_t bytes_of(const CUDA_MEMCPY3D &copy) {
  return copy.WidthInBytes * copy.Height * copy.Depth;
}

Texture read_array(CUarray array, RecordingWriter &writer) {
  CUDA_ARRAY3D_DESCRIPTOR shape{.Format = CU_AD_FORMAT_FLOAT};
  CUDA_CALL(cuArray3DGetDescriptor, &shape, array);
  Texture texture{.kind = CU_RESOURCE_TYPE_ARRAY,
                  .format = shape.Format,
                  .channels = shape.NumChannels,
                  .size = {shape.Width, shape.Height, shape.Depth},
                  .array_flags = shape.Flags};
  CUDA_MEMCPY3D copy = copy_of(texture);
  if (bytes_of(copy) > largest_array) throw Refusal("it takes a texture array of over 1 GiB");
  std::string texels(bytes_of(copy), '\0');
  copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.srcArray = array;
  copy.dstMemoryType = CU_MEMORYTYPE_HOST;
  copy.dstHost = texels.data();
  copy.dstPitch = copy.WidthInBytes;
  copy.dstHeight = copy.Height;
  CUDA_CALL(cuMemcpy3D, &copy);
  texture.contents = writer.add(texels);
  return texture;
}

Texture read_resource(const CUDA_RESOURCE_DESC &resource, RecordingWriter &writer) {
  const auto &linear = resource.res.linear;
  const auto &pitched = resource.res.pitch2D;
  switch (resource.resType) {
  case CU_RESOURCE_TYPE_ARRAY: return read_array(resource.res.array.hArray, writer);
  case CU_RESOURCE_TYPE_LINEAR:
    return {.kind = resource.resType,
            .format = linear.format,
            .channels = linear.numChannels,
            .size = {linear.sizeInBytes},
            .address = linear.devPtr};
  case CU_RESOURCE_TYPE_PITCH2D:
    return {.kind = resource.resType,
            .format = pitched.format,
            .channels = pitched.numChannels,
            .size = {pitched.width, pitched.height, pitched.pitchInBytes},
            .address = pitched.devPtr};
  default: throw Refusal("it takes a mipmapped texture, which is not replayed");
  }
}

CUarray make_array(const Texture &texture, const RecordingFile &file) {
  const auto &[width, height, depth] = texture.size;
  const CUDA_ARRAY3D_DESCRIPTOR shape{width,
                                      height,
                                      depth,
                                      static_cast<CUarray_format>(texture.format),
                                      texture.channels,
                                      texture.array_flags};
  CUDA_MEMCPY3D copy = copy_of(texture);
  if (texture.contents.size > largest_array || texture.contents.size != bytes_of(copy))
    throw InputError("the recording {} is damaged: a texture has the wrong size",
                     file.path().string());
  const std::string texels = file.read(texture.contents);
  CUDA_CALL(cuArray3DCreate, &copy.dstArray, &shape);
  copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.srcMemoryType = CU_MEMORYTYPE_HOST;
  copy.srcHost = texels.data();
  copy.srcPitch = copy.WidthInBytes;
  copy.srcHeight = copy.Height;
  CUDA_CALL(cuMemcpy3D, &copy);
  return copy.dstArray;
}

CUDA_RESOURCE_DESC make_resource(const Texture &texture, const RecordingFile &file) {
  CUDA_RESOURCE_DESC resource;
  std::memset(&resource, 0, sizeof resource); // the whole union
  resource.resType = static_cast<CUresourcetype>(texture.kind);
  const auto format = static_cast<CUarray_format>(texture.format);
  const auto &[first, second, third] = texture.size;
  if (texture.kind == CU_RESOURCE_TYPE_ARRAY)
    resource.res.array.hArray = make_array(texture, file);
  else if (texture.kind == CU_RESOURCE_TYPE_LINEAR)
    resource.res.linear = {texture.address, format, texture.channels, first};
  else
    resource.res.pitch2D = {texture.address, format, texture.channels, first, second, third};
  return resource;
}

} // namespace

Texture read_texture(CUtexObject handle, RecordingWriter &writer) {
  CUDA_RESOURCE_DESC resource{};
  CUDA_TEXTURE_DESC sampling{};
  CUDA_CALL(cuTexObjectGetResourceDesc, &resource, handle);
  CUDA_CALL(cuTexObjectGetTextureDesc, &sampling, handle);
  Texture texture = read_resource(resource, writer);
  texture.handle = handle;
  texture.sampling.resize(sizeof sampling / sizeof(uint32_t));
  std::memcpy(texture.sampling.data(), &sampling, sizeof sampling);
  return texture;
}

// The driver counts handles up, so copies fill the places of those that this launch does not take.
void make_textures(std::vector<Texture> textures, const RecordingFile &file) {
  std::ranges::sort(textures, {}, &Texture::handle);
  for (Texture &texture : textures) {
    const CUDA_RESOURCE_DESC resource = make_resource(texture, file);
    CUDA_TEXTURE_DESC sampling{};
    texture.sampling.resize(sizeof sampling / sizeof(uint32_t));
    std::memcpy(&sampling, texture.sampling.data(), sizeof sampling);
    CUtexObject made = 0;
    for (int fillers = 0; made < texture.handle && fillers < most_fillers; ++fillers)
      CUDA_CALL(cuTexObjectCreate, &made, &resource, &sampling, nullptr);
    if (made != texture.handle) throw RunError("a texture cannot be given its recorded handle");
  }
}

} // namespace spillway
