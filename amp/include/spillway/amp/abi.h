// What compiled units and the runtime agree on. amp/compiler/unit_table.cpp writes these tables.
#pragma once

#include <cstddef>
#include <cstdint>

namespace spillway::amp {

/// A view in a kernel's function object, or a reference to an array.
struct Capture {
  int32_t at;      ///< in the function object
  int32_t copy_at; ///< for an array, where its window goes in the parameters; else 0
  int32_t rank;
  int32_t element_bytes;
  int32_t writable;
};

/// A kernel's parameters start with this, then the domain's extent, its last dimension last.
struct Grid {
  int32_t first_group[3]; ///< of this launch, since a large domain takes several
  int32_t group_size[3];
};

/// One group of threads on the CPU. Dimensions are x, y, z, and x varies fastest.
struct Tile {
  int32_t group[3];
  int32_t size[3]; ///< the last group of a row may be shorter than the others
  void *memory;    ///< the tile memory that is sized at run time
};

struct KernelCode {
  const char *key;    ///< by which the host's code asks for it
  const char *symbol; ///< in the GPU images
  const char *name;
  void (*reference)(const void *parameters); ///< runs one thread
  void (*split)(const void *parameters, const Tile *tile);
  const Capture *captures;
  int32_t capture_count;
  int32_t function_at;
  int32_t function_bytes;
  int32_t parameter_bytes;
  int32_t checks_bounds; ///< then its windows are laid out by `bounded_head`
};

enum class Vendor : int64_t { none, nvidia, amd };

struct Image {
  Vendor vendor;
  const char *target;
  const void *bytes;
  int64_t takes_any_alignment; ///< or else it needs the `usual_alignment`
};

/// What a GPU's wide accesses may count on for elements of this size. It holds unless a view starts
/// at an odd place in a buffer, as `reinterpret_as` of a section can.
constexpr int usual_alignment(int64_t element_bytes) {
  if (element_bytes % 16 == 0) return 16;
  return element_bytes % 8 == 0 ? 8 : 1;
}

/// The kernels of one source file.
struct Unit {
  const Image *images; ///< up to one with no vendor
  const KernelCode *kernels;
  int32_t kernel_count;
  int32_t needs_avx2; ///< for the split code
};

constexpr int most_tile_threads = 1024;
/// The length of the rows that an untiled domain is cut into on the CPU.
constexpr int untiled_threads = 256;

} // namespace spillway::amp
