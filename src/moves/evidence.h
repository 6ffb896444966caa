// What is known of a kernel and its launches, which moves are proposed from.
#pragma once

#include "analysis/pressure_points.h"
#include "ir/launch_dependence.h"
#include "machine/binary.h"
#include "moves/dialect.h"
#include "source/program.h"
#include "source/reach.h"

#include <set>

namespace spillway {

struct Build;

constexpr int widest_access = 16; ///< bytes

/// An integer argument, or one of the integer members of an argument. A float counts as its bits.
struct IntegerInput {
  int position = 0;
  int member = -1;

  const Parameter &in(const SourceKernel &kernel) const;
  /// What follows the argument to name it: `.size.x`, or nothing.
  std::string path(const SourceKernel &kernel) const { return member < 0 ? "" : in(kernel).name; }
  std::string name(const SourceKernel &kernel) const {
    return kernel.parameters.at(position).name + path(kernel);
  }
  auto operator<=>(const IntegerInput &) const = default;
};

/// The values that stay the same over a set of launches.
struct KnownLaunch {
  Geometry geometry;
  std::map<IntegerInput, int64_t> integers;
  std::set<int> aligned; ///< the pointers that are a multiple of the widest access
  std::set<LaunchSize> steady_sizes;
  bool buffers_apart = true; ///< no two arguments point into one allocation

  // Of the one that was saved.
  Strings arguments;
  std::map<std::pair<int, int>, int> allocations; ///< of each pointer, by its argument and offset

  bool block_is_steady() const;
  bool geometry_is_steady() const;
};

/// A loop that the kernel alone runs, and that can take a pragma.
struct OwnLoop : SourceLoop {
  int depth = 0; ///< enclosing loops, through calls
  bool innermost = true;
  bool in_helper = false;
};

struct Evidence {
  Language language = Language::cuda;
  std::optional<Target> target; ///< absent for an OpenCL device that is none of Spillway's
  SourceKernel source;
  Program program;
  Kernel baseline;
  LaunchDependence dependence;       ///< in this build
  Reach reach;                       ///< in any build
  std::vector<KnownLaunch> launches; ///< the most GPU time first
  /// The launches that are known are at sites that can be edited, and no other use minds that.
  bool owns_launches = false;
  std::shared_ptr<const KernelUses> uses; ///< in the project's other files too
  std::string foreign_launches =
      "the host launches it by other means than `<<<...>>>`"; ///< why not

  std::optional<Span> string_start; ///< if the kernel is in a string of host code
  std::vector<Routine> routines;    ///< `own_routines`; empty without an outline
  std::vector<OwnLoop> loops;
  PressurePoints pressure;
  std::string unstudied; ///< why there is no pressure, if a tool is missing
  Ceilings ceilings;
  bool by_nvcc = true;
  /// It may come by a pointer that is no argument: its module uses `__device__` or `__constant__`
  /// variables, or an instantiation takes a struct.
  bool has_other_pointers = false;
  bool has_tolerance = false;
  int multiprocessors = 0; ///< of the GPU that it is tuned on
  int toolkit = 0;         ///< the `CUDART_VERSION` of the nvcc that built it
  int cuda_arch = 0;       ///< the `__CUDA_ARCH__` of its build
  /// A launch may ask for some, and static shared memory would take from its room.
  bool has_dynamic_shared = false;

  /// The edits are made anew for each build, as `cc`'s are, so what this one shows holds.
  bool for_one_build = false;
  /// The user's word for the largest block of every instantiation.
  std::optional<Dim3> declared_block;
  /// For a fit, the block that each instantiation must still take, by symbol.
  std::map<std::string, int> needed_threads;

  const KnownLaunch &main_launch() const { return launches.front(); }
  const FileTexts &texts() const { return program.texts(); }
  const Dialect &dialect() const { return dialect_of(language); }
  const VendorTraits &traits() const { return traits_of(target->vendor()); }
  /// The block is the programmer's choice, and does not follow the size of the problem.
  bool block_is_fixed() const;
  /// Its main launch has too few threads to hide the wait for memory behind one another.
  bool is_sparse() const;
  /// It may have launch bounds that a macro, an `#if` or another declaration gives it.
  bool has_hidden_bounds() const;
};

/// The kernel, and then the functions beside it that it alone calls. An edit of a helper that
/// others call would change kernels that were not looked at.
std::vector<Routine> own_routines(const SourceModel &model, const SourceKernel &kernel);

/// The largest block that a kernel can be launched with.
int largest_launch(const Kernel &kernel, const std::optional<Target> &target);

/// Adds what the kernel may do in any build, and what its PTX shows of this one. Needs `source` and
/// `baseline`.
void add_reach(Evidence &evidence, const Build &build);
/// Adds the routines and their loops. The program needs its outline.
void add_routines(Evidence &evidence);
/// The same, and the register pressure, unless there is no disassembler.
void add_pressure(Evidence &evidence, const Build &build);

} // namespace spillway
