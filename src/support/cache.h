// The compile cache, under XDG_CACHE_HOME. It only saves time: any failure is a miss.
#pragma once

#include "support/files.h"
#include "support/text.h"

namespace spillway {

struct CacheEntry {
  Strings outputs;
  /// The files that the outputs were made from. A change to any of them voids the entry.
  std::vector<fs::path> inputs;
};

/// Spillway's folder there. Throws InputError for a user without a home.
fs::path cache_home();

std::optional<CacheEntry> load_cached(std::string_view key);
void store_cached(std::string_view key, const CacheEntry &entry);

/// Stands for a tool in a key: its path, size and time of last change.
std::string tool_identity(const fs::path &program);

} // namespace spillway
