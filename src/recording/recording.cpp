#include "recording/recording.h"

#include "recording/manifest.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/interrupt.h"
#include "support/parallel.h"

#include <fmt/ranges.h>
#include <zstd.h>

#include <cstring>
#include <fcntl.h>
#include <memory>
#include <unistd.h>
#include <utility>

namespace spillway {
namespace {

constexpr std::string_view opening = "SPILLWAY-REC";
constexpr std::string_view ending = "COMPLETE";
constexpr uint64_t batch_bytes = 16 * chunk_bytes; // what is in host memory at one time
constexpr uint64_t largest_manifest = 1 << 30;

template <typename T> std::string bytes_of(T value) {
  return {reinterpret_cast<const char *>(&value), sizeof value};
}

template <typename T> T value_at(std::string_view bytes, size_t offset) {
  T value{};
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

std::string compress(std::string_view bytes) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string out(ZSTD_compressBound(bytes.size()), '\0');
  out.resize(ZSTD_compress2(context.get(), out.data(), out.size(), bytes.data(), bytes.size()));
  return out;
}

bool decompress(std::string_view frame, std::span<char> out) {
  return ZSTD_decompress(out.data(), out.size(), frame.data(), frame.size()) == out.size();
}

using Chunks = std::vector<std::span<char>>;

Chunks chunks_of(std::span<char> bytes) {
  Chunks chunks;
  for (uint64_t at = 0; at < bytes.size(); at += chunk_bytes)
    chunks.push_back(bytes.subspan(at, std::min(chunk_bytes, bytes.size() - at)));
  return chunks;
}

/// Calls `work(offset, batch)` over contents of `size` bytes, with one reused buffer.
template <typename Work> void in_batches(uint64_t size, Work work) {
  const auto buffer =
      std::make_unique_for_overwrite<char[]>(std::min(size, batch_bytes)); // NOLINT(*-c-arrays)
  for (uint64_t offset = 0; offset < size; offset += batch_bytes) {
    check_interrupt();
    work(offset, std::span<char>(buffer.get(), std::min(batch_bytes, size - offset)));
  }
}

std::string_view view(std::span<char> bytes) { return {bytes.data(), bytes.size()}; }

/// A recording holds the program's data, so only its user may read it.
fs::path made_private(fs::path file) {
  const int descriptor = open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0)
    throw InputError("cannot write the recording {}: {}", file.string(), std::strerror(errno));
  close(descriptor);
  return file;
}

} // namespace

uint64_t Launch::memory_bytes() const {
  uint64_t total = 0;
  for (const Region &region : regions) total += region.contents.size;
  return total;
}

int64_t Recording::kernel_ns() const {
  int64_t total = 0;
  for (const RecordedKernel &kernel : kernels) total += kernel.gpu_ns;
  return total;
}

Strings Recording::symbols() const {
  Strings all;
  for (const RecordedKernel &kernel : kernels) all.push_back(kernel.symbol);
  return all;
}

Strings hash_chunks(std::span<char> bytes) {
  const Chunks chunks = chunks_of(bytes);
  Strings hashes(chunks.size());
  parallel_for(chunks.size(), [&](size_t i) { hashes[i] = hash_of(view(chunks[i])); });
  return hashes;
}

std::string hash_contents(uint64_t size, const ReadBytes &read) {
  std::string all;
  in_batches(size, [&](uint64_t offset, std::span<char> batch) {
    read(offset, batch);
    all += join(hash_chunks(batch), "");
  });
  return hash_of(all);
}

RecordingWriter::RecordingWriter(fs::path file)
    : file_(made_private(std::move(file))), out_(file_, std::ios::binary) {
  put(std::string(opening) + bytes_of(recording_version));
}

Blob::Chunk RecordingWriter::put(std::string_view bytes) {
  if (!(out_ << bytes << std::flush))
    throw InputError("cannot write the recording {}: {}", file_.string(), std::strerror(errno));
  return {std::exchange(position_, position_ + bytes.size()), bytes.size()};
}

std::vector<std::pair<Blob::Chunk, std::string>>
RecordingWriter::add_chunks(std::span<char> bytes) {
  const Chunks chunks = chunks_of(bytes);
  Strings hashes(chunks.size());
  Strings frames(chunks.size());
  parallel_for(chunks.size(), [&](size_t i) {
    hashes[i] = hash_of(view(chunks[i]));
    if (!chunks_by_hash_.contains(hashes[i])) frames[i] = compress(view(chunks[i]));
  });
  std::vector<std::pair<Blob::Chunk, std::string>> stored;
  for (size_t i = 0; i < chunks.size(); ++i) {
    if (!chunks_by_hash_.contains(hashes[i])) chunks_by_hash_.emplace(hashes[i], put(frames[i]));
    stored.emplace_back(chunks_by_hash_.at(hashes[i]), hashes[i]);
  }
  return stored;
}

Blob RecordingWriter::add(uint64_t size, const ReadBytes &read) {
  Blob blob{.size = size};
  in_batches(size, [&](uint64_t offset, std::span<char> batch) {
    read(offset, batch);
    for (const auto &[chunk, hash] : add_chunks(batch)) blob.chunks.push_back(chunk);
  });
  return blob;
}

Blob RecordingWriter::add(std::string_view bytes) {
  return add(bytes.size(), [&](uint64_t offset, std::span<char> out) {
    bytes.copy(out.data(), out.size(), offset);
  });
}

void RecordingWriter::finish(const Recording &recording) {
  const Blob::Chunk manifest = put(compress(write_manifest(recording)));
  put(bytes_of(manifest.offset) + bytes_of(manifest.stored_bytes) + std::string(ending));
}

bool looks_like_recording(const fs::path &file) {
  std::string start(opening.size(), '\0');
  return std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start)) &&
         start == opening;
}

RecordingFile::RecordingFile(fs::path file) : file_(std::move(file)) {
  if (access(file_.c_str(), R_OK) != 0)
    throw InputError("cannot read {}: {}", file_.string(), std::strerror(errno));
  if (!looks_like_recording(file_))
    throw InputError("{} is not a Spillway recording", file_.string());
  file_bytes_ = fs::file_size(file_);
  const auto version = value_at<uint32_t>(bytes_at(opening.size(), 4), 0);
  if (version != recording_version)
    throw InputError("{} is a recording of version {}, and this Spillway reads up to version {}",
                     file_.string(), version, recording_version);
  const uint64_t trailer_bytes = 16 + ending.size();
  const std::string trailer = bytes_at(file_bytes_ - trailer_bytes, trailer_bytes);
  if (!trailer.ends_with(ending)) throw InputError("the recording {} is cut short", file_.string());
  const std::string frame =
      bytes_at(value_at<uint64_t>(trailer, 0), value_at<uint64_t>(trailer, 8));
  try {
    const uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
    std::string manifest(size <= largest_manifest ? size : 0, '\0');
    if (manifest.empty() || !decompress(frame, manifest))
      throw InputError("its index cannot be read");
    recording_ = read_manifest(manifest);
  } catch (const InputError &error) {
    throw InputError("the recording {} is damaged: {}", file_.string(), error.what());
  }
}

std::string RecordingFile::bytes_at(uint64_t offset, uint64_t size) const {
  const bool inside = offset <= file_bytes_ && size <= file_bytes_ - offset;
  std::string bytes(inside ? size : 0, '\0');
  std::ifstream in(file_, std::ios::binary);
  if (!inside || !in.seekg(offset).read(bytes.data(), size))
    throw InputError("the recording {} is cut short", file_.string());
  return bytes;
}

void RecordingFile::read(const Blob &blob, const TakeBytes &take) const {
  in_batches(blob.size, [&](uint64_t offset, std::span<char> batch) {
    const Chunks chunks = chunks_of(batch);
    parallel_for(chunks.size(), [&](size_t i) {
      const size_t index = (offset / chunk_bytes) + i;
      if (index >= blob.chunks.size() ||
          !decompress(bytes_at(blob.chunks[index].offset, blob.chunks[index].stored_bytes),
                      chunks[i]))
        throw InputError("the recording {} is damaged: its memory cannot be read", file_.string());
    });
    take(offset, batch);
  });
}

std::string RecordingFile::digest(const Launch &launch) const {
  std::string all =
      fmt::format("{} {} {} {}", describe(launch.geometry.grid), describe(launch.geometry.block),
                  launch.shared_bytes, launch.carveout);
  all += fmt::format(" {} {} {}", launch.opencl.dimensions, fmt::join(launch.opencl.offset, ","),
                     launch.opencl.driver_picks_block);
  for (const Argument &argument : launch.arguments)
    all += fmt::format(" {} {} {} {}", argument.region, argument.offset, argument.local_bytes,
                       argument.region < 0 ? hash_of(argument.bytes) : "");
  const auto hashes_in = [&](const Blob &blob) {
    Strings hashes(blob.chunks.size());
    parallel_for(hashes.size(), [&](size_t i) {
      hashes[i] = hash_of(bytes_at(blob.chunks[i].offset, blob.chunks[i].stored_bytes));
    });
    return join(hashes, "");
  };
  for (const Region &region : launch.regions)
    all += fmt::format(" {} {}{}", region.variable, hashes_in(region.contents),
                       region.on_host ? " host" : "");
  for (const Texture &texture : launch.textures)
    all += fmt::format(" {} {} {}", fmt::join(texture.size, ","), fmt::join(texture.sampling, ","),
                       hashes_in(texture.contents));
  if (launch.cluster[0] > 0) all += " " + describe(launch.cluster);
  return hash_of(all);
}

std::string RecordingFile::read(const Blob &blob) const {
  std::string all;
  read(blob, [&](uint64_t, std::span<char> bytes) { all += view(bytes); });
  return all;
}

} // namespace spillway
