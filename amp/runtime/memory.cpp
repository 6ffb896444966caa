#include "amp/runtime/memory.h"

#include "spillway/amp/exceptions.h"

#include <cstdarg>
#include <cstring>
#include <vector>

namespace spillway::amp {

char *Memory::allocate(size_t bytes) {
  // A vector load should not straddle cache lines. The byte before the data says how far it moved.
  constexpr size_t line = 64;
  char *block = static_cast<char *>(std::calloc(bytes + line, 1));
  if (block == nullptr)
    throw Concurrency::out_of_memory(
        ("the host has no room for " + std::to_string(bytes) + " bytes").c_str());
  const size_t moved = line - (reinterpret_cast<uintptr_t>(block) % line);
  block[moved - 1] = static_cast<char>(moved);
  return block + moved;
}

void Memory::free(char *data) noexcept { std::free(data - data[-1]); }
void Memory::upload(char *to, const char *from, size_t bytes) { std::memcpy(to, from, bytes); }
void Memory::download(char *to, const char *from, size_t bytes) { std::memcpy(to, from, bytes); }
void Memory::move(char *to, const char *from, size_t bytes) { std::memmove(to, from, bytes); }

Memory &host_memory() {
  static Memory &host = *new Memory("host"); // outlives the program's static views
  return host;
}

void transfer(Memory &target, char *to, Memory &source, const char *from, size_t bytes) {
  trace("copy %zu bytes from %s to %s", bytes, source.name.c_str(), target.name.c_str());
  if (&target == &source) {
    target.move(to, from, bytes);
  } else if (&source == &host_memory()) {
    target.upload(to, from, bytes);
  } else if (&target == &host_memory()) {
    source.download(to, from, bytes);
  } else {
    std::vector<char> between(bytes);
    source.download(between.data(), from, bytes);
    target.upload(to, between.data(), bytes);
  }
}

void trace(const char *format, ...) { // NOLINT(modernize-avoid-variadic-functions)
  static const bool wanted = std::getenv("SPILLWAY_AMP_TRACE") != nullptr;
  if (!wanted) return;
  va_list values;
  va_start(values, format);
  std::vfprintf(stderr, ("amp: " + std::string(format) + "\n").c_str(), values);
  va_end(values);
}

} // namespace spillway::amp
