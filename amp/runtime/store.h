// Keeps the copies of some data coherent, byte by byte. Bytes that no copy holds were discarded.
#pragma once

#include "amp/runtime/memory.h"
#include "amp/runtime/ranges.h"

#include <list>

namespace spillway::amp {

class Store {
public:
  /// `user` is host memory that holds the data now, or null.
  Store(size_t bytes, char *user);
  Store(const Store &) = delete;
  Store &operator=(const Store &) = delete;
  ~Store();

  /// Brings the ranges up to date in a memory, and returns where the store starts there.
  char *fetch(Memory &memory, const Ranges &ranges);
  /// The same, with no copy: they are about to be written, or have been.
  char *claim(Memory &memory, const Ranges &ranges);
  void discard(const Ranges &ranges);
  /// Drops the other copies of what the host holds, since it may have been changed behind our back.
  void trust_the_host(Range range);

  /// A memory that holds all of the ranges: `preferred` if it does, or if none does.
  Memory &holder(const Ranges &ranges, Memory &preferred);
  HostRight right_to(Range range);

  size_t bytes() const { return bytes_; }
  char *user() const { return user_; }

  std::mutex mutex;
  /// Those whose rights must be withdrawn when the host's copy stops being good or the only one.
  std::vector<Buffer *> buffers;
  void withdraw_rights();

private:
  struct Copy {
    Memory *memory;
    char *data;
    RangeSet valid;
  };
  Copy &copy_in(Memory &memory);
  static void fill(Copy &target, Copy &source, const Ranges &ranges);

  size_t bytes_;
  char *user_;
  std::list<Copy> copies_;
};

} // namespace spillway::amp
