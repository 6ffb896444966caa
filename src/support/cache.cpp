#include "support/cache.h"

#include "support/error.h"
#include "support/hash.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/CachePruning.h>
#include <llvm/Support/Path.h>
#include <nlohmann/json.hpp>

namespace spillway {
namespace {

constexpr uint64_t largest_cache_bytes = uint64_t{2} << 30;

fs::path cache_folder() { return cache_home() / "v2"; }

// llvm::pruneCache touches only files with this prefix.
fs::path file_for(std::string_view key) { return cache_folder() / ("llvmcache-" + hash_of(key)); }

void prune() {
  llvm::CachePruningPolicy policy;
  policy.MaxSizeBytes = largest_cache_bytes;
  llvm::pruneCache(cache_folder().string(), policy);
}

} // namespace

fs::path cache_home() {
  llvm::SmallString<128> base;
  if (!llvm::sys::path::cache_directory(base)) throw InputError("there is no cache folder");
  return fs::path(base.c_str()) / "spillway";
}

// An entry is a line of JSON, and then its outputs as they are.
std::optional<CacheEntry> load_cached(std::string_view key) try {
  const MappedFile file = map_file(file_for(key));
  const size_t header_end = file.bytes.find('\n');
  const auto stored = nlohmann::json::parse(file.bytes.substr(0, header_end));
  CacheEntry entry;
  std::string_view rest = file.bytes.substr(header_end + 1);
  for (const size_t size : stored.at("sizes")) {
    entry.outputs.emplace_back(rest.substr(0, size));
    rest = rest.substr(size);
  }
  for (const auto &input : stored.at("inputs")) {
    entry.inputs.emplace_back(input.at(0).get<std::string>());
    if (input.at(1) != hash_of(read_file(entry.inputs.back()))) return std::nullopt;
  }
  return entry;
} catch (const std::exception &) {
  return std::nullopt;
}

void store_cached(std::string_view key, const CacheEntry &entry) try {
  auto inputs = nlohmann::json::array();
  for (const fs::path &input : entry.inputs)
    inputs.push_back({input.string(), hash_of(read_file(input))});
  auto sizes = nlohmann::json::array();
  for (const std::string &output : entry.outputs) sizes.push_back(output.size());
  std::string bytes = nlohmann::json{{"sizes", sizes}, {"inputs", inputs}}.dump() + "\n";
  for (const std::string &output : entry.outputs) bytes += output;
  fs::create_directories(cache_folder());
  fs::permissions(cache_folder(), fs::perms::owner_all); // it holds what programs computed
  replace_file(file_for(key), bytes);
  prune();
} catch (const std::exception &) {
  return; // a read-only or full cache must not fail the command
}

std::string tool_identity(const fs::path &program) {
  return fmt::format("{} {} {}", fs::canonical(program).string(), fs::file_size(program),
                     fs::last_write_time(program).time_since_epoch().count());
}

} // namespace spillway
