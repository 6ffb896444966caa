#include "tune/footprint.h"

#include "ir/ptx.h"
#include "ir/ptx_statement.h"
#include "launch_file/element_type.h"
#include "profile/on_gpu.h"
#include "profile/probes.h"
#include "runner/runner.h"
#include "support/parallel.h"

#include <cstring>

namespace spillway {
namespace {

constexpr int page_bits = 12;
constexpr uint64_t page = 1 << page_bits;
/// Pages share a mark every 16 GiB, which can only add to a footprint.
constexpr uint64_t marks = 1 << 22;
/// A shorter stretch of untouched pages is taken to lie within one buffer.
constexpr uint64_t shortest_gap = 8 << 20;
constexpr double timeout_seconds = 300;

bool reaches_device_memory(const PtxStatement &statement) {
  return contains(std::array{"ld", "ldu", "st", "atom", "red"}, statement.name()) &&
         std::ranges::none_of(std::array{"shared", "local", "param", "const"},
                              [&](const char *space) { return statement.has(space); });
}

std::string probe_for(const PtxStatement &statement, const std::string &address) {
  const auto parts = match(R"(^\[ *([^]+ ]+) *(\+ *([-0-9a-fx]+))? *\]$)", address);
  if (parts.empty()) return "";
  return fmt::format("{{ .reg .b64 %spillway_at, %spillway_marks; mov.u64 %spillway_at, {}; "
                     "add.s64 %spillway_at, %spillway_at, {}; "
                     "bfe.u64 %spillway_at, %spillway_at, {}, {}; mov.u64 %spillway_marks, {}; "
                     "add.u64 %spillway_at, %spillway_at, %spillway_marks; "
                     "{} st.global.u8 [%spillway_at], 1; }} ",
                     parts[1], parts[3].empty() ? "0" : parts[3], page_bits,
                     std::countr_zero(marks), counters_symbol,
                     statement.predicate.empty() ? "" : "@" + statement.guard());
}

/// Nothing if it may reach device memory in another way than at one address.
std::optional<std::string> probe_before(const PtxStatement &statement) {
  Strings addresses = statement.operands;
  std::erase_if(addresses, [](const std::string &operand) { return !operand.starts_with('['); });
  const bool copies = statement.name() == "cp" && !statement.has("bulk") && addresses.size() == 2;
  if (copies || (reaches_device_memory(statement) && addresses.size() == 1)) {
    const std::string probe = probe_for(statement, addresses.back());
    return probe.empty() ? std::nullopt : std::optional(probe);
  }
  const bool is_harmless =
      addresses.empty() || (statement.has("shared") && addresses.size() == 1) ||
      contains(std::array{"ld", "st", "atom", "red", "prefetch", "prefetchu", "ldmatrix"},
               statement.name());
  return is_harmless ? std::optional<std::string>("") : std::nullopt;
}

std::set<uint64_t> pointers_of(const Launch &launch) {
  std::set<uint64_t> words;
  for (const Argument &argument : launch.arguments)
    for (size_t at = 0; at + sizeof(uint64_t) <= argument.bytes.size(); at += sizeof(uint64_t))
      words.insert(decode_integer(argument.bytes.substr(at, sizeof(uint64_t)), false));
  return words;
}

Blob copy_of(const RecordingFile &file, const Blob &blob, Piece part, RecordingWriter &writer) {
  return writer.add(part.end - part.begin, [&](uint64_t offset, std::span<char> out) {
    const uint64_t begin = part.begin + offset;
    const uint64_t first = begin / chunk_bytes;
    const uint64_t end =
        std::min<uint64_t>((begin + out.size() - 1) / chunk_bytes + 1, blob.chunks.size());
    const Blob around{std::min(end * chunk_bytes, blob.size) - (first * chunk_bytes),
                      {blob.chunks.begin() + first, blob.chunks.begin() + end}};
    file.read(around).copy(out.data(), out.size(), begin % chunk_bytes);
  });
}

using PageTest = std::function<bool(uint64_t)>;

Launch cut_down(const RecordingFile &file, const Launch &whole, const PageTest &is_touched,
                RecordingWriter &writer) {
  Launch launch = whole;
  launch.regions.clear();
  for (Texture &texture : launch.textures)
    texture.contents = copy_of(file, texture.contents, {0, texture.contents.size}, writer);
  for (int number = 0; number < std::ssize(whole.regions); ++number) {
    const Region &region = whole.regions[number];
    const Piece all{region.address, region.address + region.contents.size};
    for (const Piece &piece : region.arena != 0 && is_touched
                                  ? touched_pieces(all, pointers_of(whole), is_touched)
                                  : std::vector{all}) {
      for (auto [argument, recorded] : llvm::zip(launch.arguments, whole.arguments))
        if (const uint64_t pointer = all.begin + recorded.offset;
            recorded.region == number && pointer >= piece.begin && pointer <= piece.end) {
          argument.region = static_cast<int>(launch.regions.size());
          argument.offset = pointer - piece.begin;
        }
      Region &part = launch.regions.emplace_back(region);
      part.address = piece.begin;
      part.contents =
          copy_of(file, region.contents, {piece.begin - all.begin, piece.end - all.begin}, writer);
      if (piece != all) part.hash_after.clear(); // the whole was held to it
    }
  }
  return launch;
}

/// Empty if that cannot be told. The search then says what is wrong with the launch, if anything.
PageTest pages_of(const Request &opening, const Replay &replay, bool is_partial) {
  Runner runner(opening);
  try {
    if (!runner.ask({.kind = Request::run_baseline, .replay = replay}, timeout_seconds)
             .matches_recording)
      throw RunError("it gives other results");
  } catch (const RunError &error) {
    if (!is_partial) return nullptr;
    throw ReachesFurther("its replay fails ({}), likely since it reaches a part of its arena that "
                         "lies far from its pointers; `record --kernel` keeps the arena whole",
                         error.what());
  }
  try {
    if (replay.candidate.file.empty()) return nullptr;
    return touched_pages(
        runner.ask({.kind = Request::count, .replay = replay}, timeout_seconds).counters);
  } catch (const RunError &) {
    return nullptr;
  }
}

} // namespace

bool lies_in_an_arena(const RecordedKernel &kernel) {
  return std::ranges::any_of(kernel.samples, [](const Launch &launch) {
    return std::ranges::any_of(launch.regions, [](const Region &one) { return one.arena != 0; });
  });
}

std::optional<std::string> with_page_probes(const std::string &ptx) {
  Insertions insertions{
      {ptx.find('\n', ptx.find(".address_size")),
       fmt::format("\n.visible .global .align 8 .b8 {}[{}];", counters_symbol, marks)}};
  for (const auto &[function, code] : parse_ptx(ptx, PtxOffsets::in_bytes))
    for (const Instruction &instruction : code) {
      const auto probe = probe_before(PtxStatement(instruction.text));
      if (!probe) return std::nullopt;
      if (!probe->empty()) insertions.emplace(instruction.offset, *probe);
    }
  return with_inserted(ptx, insertions);
}

std::function<bool(uint64_t)> touched_pages(std::vector<uint64_t> counters) {
  if (counters.size() * sizeof(uint64_t) != marks) return nullptr;
  return [counters = std::move(counters)](uint64_t address) {
    const uint64_t mark = (address >> page_bits) % marks;
    return ((counters[mark / 8] >> (8 * (mark % 8))) & 0xff) != 0;
  };
}

std::vector<Piece> touched_pieces(Piece region, const std::set<uint64_t> &pointers,
                                  const std::function<bool(uint64_t)> &is_touched) {
  constexpr uint64_t alignment = 16;
  std::set<uint64_t> cuts{region.end};
  for (const uint64_t pointer : pointers)
    if (pointer >= region.begin && pointer <= region.end)
      cuts.insert(
          std::max(region.begin, std::min(pointer, region.end - 1) / alignment * alignment));
  std::vector<Piece> pieces;
  for (uint64_t at = region.begin; at < region.end;) {
    const uint64_t end = std::min((at / page + 1) * page, *cuts.upper_bound(at));
    if (cuts.contains(at) ||
        (is_touched(at) && (pieces.empty() || at - pieces.back().end >= shortest_gap)))
      pieces.push_back({at, end});
    else if (is_touched(at))
      pieces.back().end = end;
    at = end;
  }
  return pieces;
}

RecordedKernel write_footprints(const RecordingFile &file, int index, const Baseline &baseline,
                                const DeviceInfo &device, const fs::path &output, int position) {
  RecordedKernel kernel = file.recording().kernels.at(index);
  const std::string &symbol = baseline.build.binary.find(kernel.symbol)->symbol;
  const TempDir scratch;
  write_file(scratch / "baseline", baseline.build.bytes);
  std::string probed_file;
  try {
    Build one_kernel = baseline.build;
    append(one_kernel.binary.assembler_options, {"--entry", symbol});
    if (auto ptx = baseline.objects.empty() ? with_page_probes(baseline.build.ir) : std::nullopt)
      write_file(probed_file = scratch / "probed",
                 assemble_probed(std::move(*ptx), one_kernel, max_block_threads).bytes);
  } catch (const Error &) {
    probed_file.clear(); // there is no ptxas, or it is older than the program's NVRTC
  }
  std::vector<PageTest> pages(kernel.samples.size());
  parallel_for(pages.size(), [&](size_t i) {
    const Launch &launch = kernel.samples[i];
    pages[i] = pages_of({.kind = Request::open,
                         .device = device,
                         .recording = fs::absolute(file.path()),
                         .kernel = index,
                         .sample = static_cast<int>(i)},
                        {.baseline = {scratch / "baseline", "", symbol, launch.geometry},
                         .candidate = {probed_file, "", symbol, launch.geometry}},
                        launch.is_partial);
  });
  RecordingWriter writer(output);
  for (auto [launch, is_touched] : llvm::zip(kernel.samples, pages))
    launch = cut_down(file, launch, launch.textures.empty() ? is_touched : nullptr, writer);
  kernel.module = -1;
  kernel.nvrtc_programs.clear();
  Recording recording{.device = file.recording().device};
  recording.kernels.resize(position);
  recording.kernels.push_back(kernel);
  writer.finish(recording);
  return kernel;
}

} // namespace spillway
