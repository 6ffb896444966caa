#include "support/hash.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>

namespace spillway {

std::string hash_of(std::string_view bytes) {
  const auto hash = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(llvm::StringRef(bytes)));
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

} // namespace spillway
