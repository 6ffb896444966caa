#include "recording/cuda/snapshot.h"

#include "recording/cuda/textures.h"

#include <cstring>

namespace spillway {
namespace {

/// Handles are small numbers, which any large buffer holds by chance.
constexpr uint64_t largest_table_of_handles = 4096;
constexpr uint64_t largest_whole_arena = 256 << 20;
constexpr uint64_t largest_copy = uint64_t{16} << 30;
/// After a pointer: what is kept however short the launch, and what is if it costs nothing.
constexpr uint64_t least_reach = 32 << 20;
constexpr uint64_t reach_if_stored = 512 << 20;
/// Stands for the time of a launch that is not seen.
constexpr double usual_launch_seconds = 300e-6;

uint64_t word_at(std::string_view bytes, size_t offset) {
  uint64_t word = 0;
  std::memcpy(&word, bytes.data() + offset, sizeof word);
  return word;
}

ReadBytes reader_of(const Allocation &memory) {
  return [address = memory.address](uint64_t offset, std::span<char> out) {
    CUDA_CALL(cuMemcpyDtoH, out.data(), address + offset, out.size());
  };
}

std::vector<DeviceChunk> chunks_of(const Allocation &memory, std::span<const Surveyed> survey) {
  std::vector<DeviceChunk> chunks;
  for (uint64_t at = memory.address; const Surveyed &one : survey) {
    chunks.push_back({at, std::min(chunk_bytes, memory.end() - at), one.digest});
    at += chunk_bytes;
  }
  return chunks;
}

/// In bytes, from the nearest pointer before it. A buffer may start a little before its pointer.
uint64_t distance_of(uint64_t chunk, const std::set<uint64_t> &pointed_chunks) {
  const auto after = pointed_chunks.upper_bound(chunk + 1);
  return after == pointed_chunks.begin()
             ? UINT64_MAX
             : (chunk - std::min(chunk, *std::prev(after))) * chunk_bytes;
}

/// A pointer may also lie just past its buffer, which may be where the next begins.
void bind_arguments(Launch &launch, const std::vector<uint64_t> &starts) {
  for (Argument &argument : launch.arguments)
    for (int i = 0; argument.bytes.size() == sizeof(uint64_t) && i < std::ssize(starts); ++i)
      if (const uint64_t offset = word_at(argument.bytes, 0) - starts[i];
          offset < launch.regions[i].contents.size + (argument.region < 0 ? 1 : 0)) {
        argument.region = i;
        argument.offset = offset;
      }
}

} // namespace

MemorySnapshot::MemorySnapshot(Launch &launch, CUmodule module, const Binary &binary,
                               const Allocations &allocations, ChunkStore &store, Options options)
    : store_(&store), options_(options) {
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
    add_textures(argument.bytes, true, launch, allocations);
  }
  for (size_t i = 0; i < places_.size(); ++i) read(i, launch, allocations); // it grows
  // A kernel that reaches pinned memory may be waiting for the host, which then must not wait.
  options_.sees_launch &= std::ranges::none_of(
      places_, [](const Place &place) { return place.memory.kind == Allocation::pinned; });
  if (sees_launch())
    for (Place &place : places_) copy_on_device(place);
  if (!sees_launch() || std::ranges::all_of(places_, [](auto &one) { return !!one.contents; }))
    add_regions(launch, std::nullopt);
}

bool MemorySnapshot::is_kept_in_part(const Place &place) const {
  return place.memory.is_arena && place.memory.size > largest_whole_arena && !options_.whole_arenas;
}

void MemorySnapshot::read(size_t index, Launch &launch, const Allocations &allocations) {
  const Allocation memory = places_[index].memory;
  if (places_[index].variable.empty() && ChunkStore::can_survey(memory)) {
    const std::vector<Surveyed> survey = store_->survey(memory, allocations.bounds());
    const std::vector<DeviceChunk> chunks = places_[index].before = chunks_of(memory, survey);
    if (!is_kept_in_part(places_[index]))
      places_[index].contents = {memory.size, store_->store(chunks)};
    // In an arena, pointers that lie far from the launch's own are other kernels'.
    for (size_t i = 0; i < chunks.size(); ++i)
      if (survey[i].may_hold_pointers != 0 &&
          (places_[index].contents ||
           distance_of(i, places_[index].pointed_chunks) < least_reach)) {
        const std::span<char> bytes = store_->download({&chunks[i], 1});
        reach_from({bytes.data(), bytes.size()}, allocations);
      }
    return;
  }
  std::string table;
  const Blob contents = store_->writer.add(memory.size, [&](uint64_t offset, std::span<char> out) {
    reader_of(memory)(offset, out);
    reach_from({out.data(), out.size()}, allocations);
    if (memory.size <= largest_table_of_handles) table.assign(out.data(), out.size());
  });
  places_[index].contents = contents;
  add_textures(table, false, launch, allocations);
}

void MemorySnapshot::reach_from(std::string_view bytes, const Allocations &allocations) {
  const auto [lowest, highest] = allocations.bounds();
  for (size_t at = 0; at + sizeof(uint64_t) <= bytes.size(); at += sizeof(uint64_t)) {
    const uint64_t word = word_at(bytes, at);
    const Allocation *reached =
        word >= lowest && word <= highest ? allocations.find(word) : nullptr;
    if (reached == nullptr) continue;
    const auto [known, is_new] = index_by_address_.emplace(reached->address, places_.size());
    if (is_new) places_.push_back({*reached});
    places_[known->second].pointed_chunks.insert(
        std::min(word - reached->address, reached->size - 1) / chunk_bytes);
  }
}

void MemorySnapshot::add_textures(std::string_view bytes, bool is_argument, Launch &launch,
                                  const Allocations &allocations) {
  for (size_t at = 0; at + sizeof(uint64_t) <= bytes.size(); at += sizeof(uint64_t)) {
    const auto handle = allocations.handles.find(word_at(bytes, at));
    if (handle == allocations.handles.end() ||
        std::ranges::count(launch.textures, handle->first, &Texture::handle) > 0)
      continue;
    if (handle->second == Allocations::Handle::texture) {
      const uint64_t address =
          launch.textures.emplace_back(read_texture(handle->first, store_->writer)).address;
      reach_from({reinterpret_cast<const char *>(&address), sizeof address}, allocations);
    } else if (is_argument) {
      throw Refusal("it takes a {}, which is not replayed",
                    handle->second == Allocations::Handle::surface
                        ? "surface"
                        : "texture with a resource view");
    }
  }
}

/// Of the chunks that are not stored, those nearest to a pointer, in half of the free memory.
void MemorySnapshot::copy_on_device(Place &place) const {
  if (place.contents) return;
  std::vector<uint64_t> wanted;
  for (uint64_t i = 0; i < place.before.size(); ++i)
    if (!store_->is_stored(place.before[i].digest)) wanted.push_back(i);
  std::ranges::stable_sort(wanted, {},
                           [&](uint64_t i) { return distance_of(i, place.pointed_chunks); });
  size_t free = 0;
  size_t all = 0;
  CUDA_CALL(cuMemGetInfo, &free, &all);
  const uint64_t room =
      std::min<uint64_t>(wanted.size(), std::min(free / 2, largest_copy) / chunk_bytes);
  if (room > 0) place.copy = std::make_shared<DeviceBuffer>(room * chunk_bytes);
  for (uint64_t n = 0; n < wanted.size(); ++n) {
    DeviceChunk &chunk = place.before[wanted[n]];
    const uint64_t copy = n < room ? place.copy->address + (n * chunk_bytes) : 0;
    if (copy != 0) CUDA_CALL(cuMemcpyDtoD, copy, chunk.address, chunk.size);
    chunk.address = copy;
  }
  CUDA_CALL(cuCtxSynchronize);
}

std::vector<bool> MemorySnapshot::chunks_to_keep(const Place &place,
                                                 std::span<const DeviceChunk> after,
                                                 double seconds) const {
  const auto reach = std::max(
      least_reach, static_cast<uint64_t>(seconds * peak_bytes_a_second(current_cuda_device())));
  std::vector<bool> keep;
  for (uint64_t i = 0; i < after.size(); ++i) {
    const uint64_t distance = distance_of(i, place.pointed_chunks);
    keep.push_back(after[i].digest != place.before[i].digest || distance < reach ||
                   (distance < reach_if_stored && store_->is_stored(after[i].digest) &&
                    (i == 0 || keep.back())));
  }
  return keep;
}

void MemorySnapshot::add_parts(Launch &launch, const Place &place,
                               std::span<const DeviceChunk> after, double seconds) {
  const std::vector<bool> keep = chunks_to_keep(place, after, seconds);
  launch.is_partial |= contains(keep, false);
  for (size_t first = 0, end = 0; first < keep.size(); first = end + 1) {
    std::vector<DeviceChunk> part;
    for (end = first; end < keep.size() && keep[end]; ++end) {
      part.push_back(after[end].digest == place.before[end].digest ? after[end]
                                                                   : place.before[end]);
      if (part.back().address == 0 && !store_->is_stored(part.back().digest))
        throw Refusal("the GPU had no room for a copy of what it changes in its arena");
    }
    if (part.empty()) continue;
    const uint64_t address = after[first].address;
    launch.regions.push_back(
        {.address = address,
         .contents = {after[end - 1].address + after[end - 1].size - address, store_->store(part)},
         .hash_after = sees_launch() ? store_->hash(after.subspan(first, part.size())) : "",
         .arena = place.memory.address});
  }
}

/// `seconds` is absent unless the launch has run.
void MemorySnapshot::add_regions(Launch &launch, std::optional<double> seconds) {
  launch.regions.clear();
  std::vector<uint64_t> starts;
  for (const Place &place : places_) {
    const Allocation &memory = place.memory;
    const std::vector<DeviceChunk> after = seconds && !place.before.empty()
                                               ? chunks_of(memory, store_->survey(memory, {}))
                                               : place.before;
    if (!place.contents) {
      add_parts(launch, place, after, seconds.value_or(usual_launch_seconds));
      while (starts.size() < launch.regions.size())
        starts.push_back(launch.regions[starts.size()].address);
      continue;
    }
    starts.push_back(memory.address);
    launch.regions.push_back(
        {place.variable.empty() ? memory.address : 0, place.variable, *place.contents,
         !seconds        ? ""
         : after.empty() ? hash_contents(memory.size, reader_of(memory))
                         : store_->hash(after),
         memory.kind == Allocation::pinned, memory.is_arena ? memory.address : 0});
  }
  bind_arguments(launch, starts);
}

void MemorySnapshot::finish(Launch &launch, double seconds) { add_regions(launch, seconds); }

void MemorySnapshot::give_up() const {
  if (std::ranges::any_of(places_, [](const Place &place) { return !place.contents; }))
    throw Refusal("it did not end by itself, so its part of its arena is not known");
}

} // namespace spillway
