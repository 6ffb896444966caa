#include "recording/cuda/chunk_store.h"

#include "recording/cuda/driver.h"
#include "support/hash.h"

namespace spillway {
namespace {

constexpr uint64_t batch_chunks = 32;
constexpr uint64_t smallest_surveyed = 1 << 20;
constexpr unsigned survey_threads = 512;

// A block takes a chunk. Each word is mixed with its place, in two rounds of SplitMix64, and the
// digest is the sum after each round. A last word that is cut short is read by its bytes.
constexpr const char *survey_ptx = R"(
.version 7.0
.target sm_50
.address_size 64
.visible .entry spillway_survey(.param .u64 memory, .param .u64 bytes, .param .u64 lowest,
                                .param .u64 span, .param .u64 results) {
  .reg .pred %p;
  .reg .b32 %r;
  .reg .b64 %base, %left, %low, %span, %out, %i, %at, %w, %x, %t, %a, %b, %found;
  ld.param.u64 %base, [memory];
  ld.param.u64 %left, [bytes];
  ld.param.u64 %low, [lowest];
  ld.param.u64 %span, [span];
  ld.param.u64 %out, [results];
  mov.u32 %r, %ctaid.x;
  mad.wide.u32 %out, %r, 24, %out;
  mul.wide.u32 %t, %r, 4194304;
  add.u64 %base, %base, %t;
  sub.u64 %left, %left, %t;
  min.u64 %left, %left, 4194304;
  mov.u32 %r, %tid.x;
  mul.wide.u32 %i, %r, 8;
  mov.u64 %a, %left;
  mov.u64 %b, 0;
  mov.u64 %found, 0;
next:
  setp.ge.u64 %p, %i, %left;
  @%p bra done;
  add.u64 %at, %base, %i;
  sub.u64 %t, %left, %i;
  setp.lt.u64 %p, %t, 8;
  @%p bra short;
  ld.global.u64 %w, [%at];
mix:
  sub.u64 %t, %w, %low;
  setp.le.u64 %p, %t, %span;
  selp.u64 %found, 1, %found, %p;
  mad.lo.u64 %x, %i, 0x9e3779b97f4a7c15, 1;
  xor.b64 %x, %x, %w;
  shr.u64 %t, %x, 30;
  xor.b64 %x, %x, %t;
  mul.lo.u64 %x, %x, 0xbf58476d1ce4e5b9;
  shr.u64 %t, %x, 27;
  xor.b64 %x, %x, %t;
  add.u64 %a, %a, %x;
  mul.lo.u64 %x, %x, 0x94d049bb133111eb;
  shr.u64 %t, %x, 31;
  xor.b64 %x, %x, %t;
  add.u64 %b, %b, %x;
  add.u64 %i, %i, 4096;
  bra next;
short:
  mov.u64 %w, 0;
byte:
  ld.global.u8 %x, [%at];
  mad.lo.u64 %w, %w, 256, %x;
  add.u64 %at, %at, 1;
  sub.u64 %t, %t, 1;
  setp.ne.u64 %p, %t, 0;
  @%p bra byte;
  bra mix;
done:
  red.global.add.u64 [%out], %a;
  red.global.add.u64 [%out + 8], %b;
  setp.ne.u64 %p, %found, 0;
  @%p st.global.u64 [%out + 16], %found;
  ret;
}
)";
static_assert(chunk_bytes == 4194304 && survey_threads * 8 == 4096 && sizeof(Surveyed) == 24);

CUcontext current_context() {
  CUcontext context = nullptr;
  CUDA_CALL(cuCtxGetCurrent, &context);
  return context;
}

} // namespace

DeviceBuffer::DeviceBuffer(uint64_t bytes) { CUDA_CALL(cuMemAlloc, &address, bytes); }

DeviceBuffer::~DeviceBuffer() try { CUDA_TRY(cuMemFree)(address); } catch (const std::exception &) {
  return;
}

ChunkStore::Tools &ChunkStore::tools() {
  Tools &tools = tools_[current_context()];
  if (tools.pinned != nullptr) return tools;
  CUmodule module = nullptr;
  CUDA_CALL(cuModuleLoadData, &module, survey_ptx);
  CUDA_CALL(cuModuleGetFunction, &tools.survey, module, std::string(survey_kernel).c_str());
  CUDA_CALL(cuMemAllocHost, reinterpret_cast<void **>(&tools.pinned), batch_chunks * chunk_bytes);
  return tools;
}

bool ChunkStore::can_survey(const Allocation &allocation) {
  constexpr uint64_t least_free = 2 * batch_chunks * chunk_bytes;
  size_t free = 0;
  size_t all = 0;
  return allocation.size >= smallest_surveyed && allocation.kind != Allocation::managed &&
         allocation.kind != Allocation::pinned &&
         CUDA_TRY(cuMemGetInfo)(&free, &all) == CUDA_SUCCESS && free >= least_free;
}

// A fault would cost the program its context. So the kernel reads only plain memory of this
// context in place; the rest is copied first, which the driver checks.
std::vector<Surveyed> ChunkStore::survey(const Allocation &allocation,
                                         std::pair<uint64_t, uint64_t> bounds) {
  std::vector<Surveyed> all((allocation.size + chunk_bytes - 1) / chunk_bytes);
  const uint64_t result_bytes = all.size() * sizeof(Surveyed);
  const DeviceBuffer results(result_bytes);
  CUDA_CALL(cuMemsetD8, results.address, 0, result_bytes);
  std::optional<DeviceBuffer> copy;
  uint64_t step = allocation.size;
  if (allocation.kind != Allocation::plain || allocation.context != current_context())
    copy.emplace(step = std::min(step, batch_chunks * chunk_bytes));
  for (uint64_t offset = 0; offset < allocation.size; offset += step) {
    uint64_t bytes = std::min(step, allocation.size - offset);
    uint64_t memory = copy ? copy->address : allocation.address;
    if (copy) CUDA_CALL(cuMemcpyDtoD, memory, allocation.address + offset, bytes);
    uint64_t span = bounds.second - bounds.first;
    uint64_t out = results.address + (offset / chunk_bytes * sizeof(Surveyed));
    std::array<void *, 5> arguments{&memory, &bytes, &bounds.first, &span, &out};
    CUDA_CALL(cuLaunchKernel, tools().survey, (bytes + chunk_bytes - 1) / chunk_bytes, 1, 1,
              survey_threads, 1, 1, 0, nullptr, arguments.data(), nullptr);
  }
  CUDA_CALL(cuMemcpyDtoH, all.data(), results.address, result_bytes);
  return all;
}

std::span<char> ChunkStore::download(std::span<const DeviceChunk> chunks) {
  char *const pinned = tools().pinned;
  uint64_t size = 0;
  for (const DeviceChunk &chunk : chunks) {
    CUDA_CALL(cuMemcpyDtoH, pinned + size, chunk.address, chunk.size);
    size += chunk.size;
  }
  return {pinned, size};
}

void ChunkStore::fetch(
    std::span<const DeviceChunk> chunks, const std::function<bool(const Digest &)> &known,
    const std::function<void(std::span<const DeviceChunk>, std::span<char>)> &take) {
  std::vector<DeviceChunk> batch;
  for (const DeviceChunk &chunk : chunks) {
    if (!known(chunk.digest) && std::ranges::count(batch, chunk.digest, &DeviceChunk::digest) == 0)
      batch.push_back(chunk);
    if (batch.empty() || (batch.size() < batch_chunks && &chunk != &chunks.back())) continue;
    take(batch, download(batch));
    batch.clear();
  }
}

std::vector<Blob::Chunk> ChunkStore::store(std::span<const DeviceChunk> chunks) {
  fetch(
      chunks, [&](const Digest &digest) { return is_stored(digest); },
      [&](std::span<const DeviceChunk> batch, std::span<char> bytes) {
        for (size_t i = 0; auto &[stored, hash] : writer.add_chunks(bytes)) {
          stored_[batch[i].digest] = stored;
          hashes_[batch[i++].digest] = std::move(hash);
        }
      });
  std::vector<Blob::Chunk> all;
  for (const DeviceChunk &chunk : chunks) all.push_back(stored_.at(chunk.digest));
  return all;
}

std::string ChunkStore::hash(std::span<const DeviceChunk> chunks) {
  fetch(
      chunks, [&](const Digest &digest) { return hashes_.contains(digest); },
      [&](std::span<const DeviceChunk> batch, std::span<char> bytes) {
        for (size_t i = 0; std::string &hash : hash_chunks(bytes))
          hashes_[batch[i++].digest] = std::move(hash);
      });
  std::string all;
  for (const DeviceChunk &chunk : chunks) all += hashes_.at(chunk.digest);
  return hash_of(all);
}

} // namespace spillway
