#include "recording/cuda/snapshot.h"

#include "recording/cuda/textures.h"

#include <cstring>

namespace spillway {
namespace {

/// Handles are small numbers, which any large buffer holds by chance.
constexpr uint64_t largest_table_of_handles = 4096;

uint64_t word_at(std::string_view bytes, size_t offset) {
  uint64_t word = 0;
  std::memcpy(&word, bytes.data() + offset, sizeof word);
  return word;
}

void download(uint64_t address, std::span<char> out) {
  CUDA_CALL(cuMemcpyDtoH, out.data(), address, out.size());
}

} // namespace

MemorySnapshot::MemorySnapshot(Launch &launch, CUmodule module, const Binary &binary,
                               const Allocations &allocations, RecordingWriter &writer) {
  for (const Variable &variable : binary.variables) {
    CUdeviceptr address = 0;
    size_t size = 0;
    if (variable.holds_addresses ||
        CUDA_TRY(cuModuleGetGlobal)(&address, &size, module, variable.symbol.c_str()) !=
            CUDA_SUCCESS)
      continue;
    index_by_address_[address] = places_.size();
    places_.push_back({{address, size}, variable.symbol});
  }
  for (const Argument &argument : launch.arguments) {
    reach_from(argument.bytes, allocations);
    add_textures(argument.bytes, true, launch, allocations, writer);
  }

  for (size_t i = 0; i < places_.size(); ++i) { // NOLINT(modernize-loop-convert): it grows
    const Place place = places_[i];
    std::string table;
    const Blob contents = writer.add(place.memory.size, [&](uint64_t offset, std::span<char> out) {
      download(place.memory.address + offset, out);
      reach_from({out.data(), out.size()}, allocations);
      if (place.memory.size <= largest_table_of_handles) table.assign(out.data(), out.size());
    });
    add_textures(table, false, launch, allocations, writer);
    launch.regions.push_back({place.variable.empty() ? place.memory.address : 0, place.variable,
                              contents, "", place.memory.on_host});
  }

  for (Argument &argument : launch.arguments) {
    if (argument.bytes.size() != sizeof(uint64_t)) continue;
    const uint64_t pointer = word_at(argument.bytes, 0);
    const auto after = index_by_address_.upper_bound(pointer);
    if (after == index_by_address_.begin()) continue;
    const auto [address, index] = *std::prev(after);
    if (pointer - address > places_[index].memory.size) continue;
    argument.region = index;
    argument.offset = pointer - address;
  }
}

void MemorySnapshot::reach_from(std::string_view bytes, const Allocations &allocations) {
  const auto [lowest, highest] = allocations.bounds();
  for (size_t at = 0; at + sizeof(uint64_t) <= bytes.size(); at += sizeof(uint64_t)) {
    const uint64_t word = word_at(bytes, at);
    const Allocation *reached =
        word >= lowest && word <= highest ? allocations.find(word) : nullptr;
    if (reached != nullptr && index_by_address_.emplace(reached->address, places_.size()).second)
      places_.push_back({*reached});
  }
}

void MemorySnapshot::add_textures(std::string_view bytes, bool is_argument, Launch &launch,
                                  const Allocations &allocations, RecordingWriter &writer) {
  for (size_t at = 0; at + sizeof(uint64_t) <= bytes.size(); at += sizeof(uint64_t)) {
    const auto handle = allocations.handles.find(word_at(bytes, at));
    if (handle == allocations.handles.end() ||
        std::ranges::count(launch.textures, handle->first, &Texture::handle) > 0)
      continue;
    if (handle->second == Allocations::Handle::texture) {
      const uint64_t address =
          launch.textures.emplace_back(read_texture(handle->first, writer)).address;
      reach_from({reinterpret_cast<const char *>(&address), sizeof address}, allocations);
    } else if (is_argument) {
      throw Refusal("it takes a {}, which is not replayed",
                    handle->second == Allocations::Handle::surface
                        ? "surface"
                        : "texture with a resource view");
    }
  }
}

void MemorySnapshot::finish(Launch &launch) const {
  for (size_t i = 0; i < places_.size(); ++i) {
    const Allocation &memory = places_[i].memory;
    launch.regions[i].hash_after =
        hash_contents(memory.size, [&](uint64_t offset, std::span<char> out) {
          download(memory.address + offset, out);
        });
  }
}

} // namespace spillway
