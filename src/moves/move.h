// A move is a small edit of a kernel's source. To add one, write a `propose_` function in a file of
// its own and list it in move.cpp.
#pragma once

#include "analysis/crowding.h"
#include "ir/launch_dependence.h"
#include "machine/binary.h"
#include "source/reach.h"

#include <functional>
#include <set>

namespace spillway {

constexpr int widest_access = 16; ///< bytes

/// An integer argument, or one of the integer members of an argument. A float counts as its bits.
struct IntegerInput {
  int position = 0;
  int member = -1;

  const Parameter &in(const SourceKernel &kernel) const;
  /// What follows the argument to name it: `.size.x`, or nothing.
  std::string path(const SourceKernel &kernel) const { return member < 0 ? "" : in(kernel).name; }
  auto operator<=>(const IntegerInput &) const = default;
};

/// The values that stay the same over a set of launches.
struct KnownLaunch {
  Geometry geometry;
  std::map<IntegerInput, int64_t> integers;
  std::set<int> aligned; ///< the pointers that are a multiple of the widest access
  std::set<LaunchSize> steady_sizes;
  bool buffers_apart = true; ///< no two arguments point into one allocation

  bool block_is_steady() const;
  bool geometry_is_steady() const;
};

/// The kernel that moves are proposed for.
struct Subject {
  Language language = Language::cuda;
  std::optional<Target> target; ///< absent for an OpenCL device that is none of Spillway's
  SourceKernel source;
  FileTexts texts;
  Kernel baseline;
  LaunchDependence dependence;       ///< in this build
  Reach reach;                       ///< in any build
  std::vector<KnownLaunch> launches; ///< the most GPU time first
  /// Every launch that is known is at a site that can be edited, and nothing else refers to it.
  bool owns_launches = false;

  /// The kernel, and then the functions that it alone calls. Empty without an outline.
  std::vector<Routine> routines;
  Crowding crowding;
  std::string unstudied; ///< why there is no crowding, if a tool is missing
  Ceilings ceilings;
  bool by_nvcc = true;
  /// It may come by a pointer that is no argument: its module uses `__device__` or `__constant__`
  /// variables, or an instantiation takes a struct.
  bool has_other_pointers = false;
  bool has_tolerance = false;
  int multiprocessors = 0; ///< of the GPU that it is tuned on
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
  /// Its main launch has too few threads to hide the wait for memory behind one another.
  bool is_sparse() const;
  /// It may have launch bounds that a macro, an `#if` or another declaration gives it.
  bool has_hidden_bounds() const;
};

/// The ways to ask a compiler for a register cap. Each is ignored in some cases.
enum class CapForm {
  usual,     ///< AMD: waves. NVIDIA: blocks in the kernel's own launch bounds, else a count
  by_count,  ///< `amdgpu_num_vgpr`; `__maxnreg__`, in place of any launch bounds
  by_bounds, ///< NVIDIA: launch bounds for `Rewrite::bounded_threads`
};

/// Each thread stands for `count` of its block, which differ in one dimension.
struct Elements {
  int dimension = 0;
  int count = 1;
  bool adjacent = false; ///< else they lie a whole new block apart

  /// The threads that then do the work of `block`, if they are enough.
  std::optional<Dim3> block_for(Dim3 block) const;
};

/// What a set of moves asks for. Moves share a guard and a special version, so they say what they
/// want here, and variant.h spells it out.
struct Rewrite {
  Edits edits;
  std::set<IntegerInput> constant_arguments;
  std::set<int> aligned;
  Edits restricting; ///< give the parameters of the special kernel `restrict`
  std::optional<Elements> elements;
  Edits helpers; ///< new functions, which go before all else in their place
  std::set<LaunchSize> constant_sizes;
  std::optional<int> register_cap;
  CapForm cap_form = CapForm::usual;
  int bounded_threads = 0;
  std::optional<int> scalar_register_cap;
  Edits statements; ///< new ones, which go before any pragma that `edits` puts in the same place
  Edits needs;      ///< that several moves may ask for, and that are made once
  std::set<int> demoted; ///< among the kernel's own values
  std::optional<Dim3> demotion_block;
  bool demotes_by_own_bound = false; ///< the columns follow the kernel's attribute, in any build
  bool spills_to_shared = false;
  std::optional<Dim3> block;
  bool host_sets_block = false; ///< the patch cannot reach the launch
  Strings build_options;
};

enum class MoveClass {
  exact,   ///< the same operations on the same values for every input and every launch
  lossy,   ///< other float operations; proposed only with a tolerance
  assumed, ///< right on the recorded launches; patched only with `--allow assumed`
  advice,  ///< needs an edit that is out of the patch's reach
};

struct Move {
  std::string kind;
  /// Moves of one slot are alternatives, unless they were proposed together.
  std::string slot;
  std::string description;
  std::optional<Span> place;
  MoveClass move_class = MoveClass::exact;
  std::string condition; ///< what must hold, or be done, for a move that is not exact
  std::function<void(Rewrite &)> apply;
  Strings names;   ///< the variables that its new text names
  Strings retyped; ///< the variables that it redeclares, which no other move may name
};

/// Moves that are made together.
using Plan = std::vector<Move>;

/// `plan` with `proposal` in place of whatever held its slots.
Plan combine(Plan plan, const Plan &proposal);
/// Equal for plans with the same moves, in whatever order.
std::string key_of(const Plan &plan);

std::vector<Plan> propose_constants(const Subject &subject);
std::vector<Plan> propose_float_constants(const Subject &subject);
std::vector<Plan> propose_unroll_factors(const Subject &subject);
/// For a sparse launch: far unrolling with all registers, which puts many loads in flight.
std::vector<Plan> propose_loads_in_flight(const Subject &subject);
/// From the fewest registers to the most.
std::vector<Plan> propose_register_caps(const Subject &subject);
/// The next occupancy steps, each with the moves that make room for it.
std::vector<Plan> propose_fitted_caps(const Subject &subject);
std::vector<Plan> propose_block_sizes(const Subject &subject);
/// Nothing if the kernel or its launch does not allow that block.
std::optional<Move> block_move(const Subject &subject, const Dim3 &block);
std::vector<Plan> propose_alignment(const Subject &subject);
std::vector<Plan> propose_elements(const Subject &subject);
std::vector<Plan> propose_divisions(const Subject &subject);
std::vector<Plan> propose_selects(const Subject &subject);
std::vector<Plan> propose_lossy_floats(const Subject &subject);
/// Padded shared arrays, and indexed lanes.
std::vector<Plan> propose_layouts(const Subject &subject);
std::vector<Plan> propose_no_alias(const Subject &subject);
std::vector<Plan> propose_assembler_options(const Subject &subject);

// These lower register pressure, where `Subject::crowding` points. Each gives its likeliest first.
std::vector<Plan> propose_recomputing(const Subject &subject);
std::vector<Plan> propose_remaking(const Subject &subject);
std::vector<Plan> propose_other_unrolling(const Subject &subject);
std::vector<Plan> propose_fences(const Subject &subject);
std::vector<Plan> propose_scalars(const Subject &subject);
std::vector<Plan> propose_narrow_indices(const Subject &subject);
std::vector<Plan> propose_inlining(const Subject &subject);
/// All of those: the first of each kind, then the second, and so on.
std::vector<Plan> propose_relief(const Subject &subject);

/// The shared memory that demotion may take, and the block that it is laid out for.
struct Room {
  Dim3 block;
  int bytes = 0;
};

/// Variables to keep in shared memory, to free about `registers`. None of them is named by `plan`.
/// Nothing unless the kernel's own attribute, or the user, bounds the block in every build.
Plan demotion(const Subject &subject, const Plan &plan, const Room &room, int registers);
/// Lets ptxas spill to shared memory. It needs launch bounds beside it.
Move shared_spilling(const Subject &subject);

/// What a move says of itself when it relies on the user's word for the largest block.
std::string block_condition(int64_t threads);

/// The ways to ask for at most `registers`, the best first. `threads` is the largest block, if
/// known.
std::vector<Move> cap_spellings(const Subject &subject, int registers, std::optional<int> threads);
/// As launch bounds, if they can give such a cap.
std::optional<Move> cap_by_bounds(const Subject &subject, int registers,
                                  std::optional<int> threads);
Move scalar_register_cap(const Subject &subject, int registers);

/// What the user declares of an integer: `n=16`, or `i<65536`.
struct Assumption {
  std::string name;
  bool is_limit = false;
  int64_t value = 0;
};

/// The kernel tests it, and traps if it is false. Nothing if the kernel has no such variable.
/// Throws InputError for one that cannot be tested.
std::optional<Move> assume(const Subject &subject, const Assumption &assumption);

/// Every move's proposals: the likeliest of each, then the next, so that a short search meets all
/// kinds. The first has the constants, if there are any.
std::vector<Plan> propose_moves(const Subject &subject);

} // namespace spillway
