#pragma once

#include <cstddef>
#include <string>

namespace spillway::amp {

/// A place where data can be. This base class is in the process's own address space.
class Memory {
public:
  explicit Memory(std::string label) : name(std::move(label)) {}
  virtual ~Memory() = default;

  /// Zeroed, as Direct3D's buffers are. Throws out_of_memory.
  virtual char *allocate(size_t bytes);
  virtual void free(char *data) noexcept;
  virtual void upload(char *to, const char *from, size_t bytes);
  virtual void download(char *to, const char *from, size_t bytes);
  virtual void move(char *to, const char *from, size_t bytes);

  const std::string name;
};

Memory &host_memory();

void transfer(Memory &target, char *to, Memory &source, const char *from, size_t bytes);

/// Prints a line if SPILLWAY_AMP_TRACE is set.
__attribute__((format(printf, 1, 2))) void trace(const char *format, ...);

} // namespace spillway::amp
