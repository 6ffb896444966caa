// What moves ask of a kernel's head and its launches. They share one guard and one special kernel,
// so those are written last.
#pragma once

#include "moves/evidence.h"

namespace spillway {

/// What a guard tests of an argument, and the compiler is then told.
struct Fact {
  enum Kind { equals, multiple_of, below };
  Kind kind = equals;
  IntegerInput input;
  int64_t value = 0; ///< a power of two, unless it is the value itself

  bool holds_for(const KnownLaunch &launch) const;
};

/// The ways to ask a compiler for a register cap. Each is ignored in some cases.
enum class CapForm {
  usual,     ///< AMD: waves. NVIDIA: blocks in the kernel's own launch bounds, else a count
  by_count,  ///< `amdgpu_num_vgpr`; `__maxnreg__`, in place of any launch bounds
  by_bounds, ///< NVIDIA: launch bounds for `LaunchRequest::bounded_threads`
};

/// The body has been rewritten to do the work of several threads, which differ in one dimension.
struct Coarsening {
  int dimension = 0;
  int count = 1;
  int64_t stride = 1; ///< between those threads

  // The names that the body now expects.
  std::string count_name;
  std::string threads_name; ///< an array with the `threadIdx` of each
  std::string block_name;   ///< the `blockDim` that they see; empty if they never ask
  /// It returns false, having done nothing, if a bounds test fails for any of them.
  bool has_edge = false;
};

struct LaunchRequest {
  std::vector<Fact> facts;
  std::set<LaunchSize> constant_sizes;
  std::set<int> aligned;
  Edits restricting;        ///< give the parameters of the special kernel `restrict`
  Edits always_restricting; ///< the same for every kernel, on the user's word
  /// Launches without the pinned values still get all the rest.
  bool has_general_tier = false;

  int64_t least_blocks = 0; ///< a smaller grid takes the general kernel
  std::optional<Dim3> block;
  bool host_sets_block = false;      ///< the patch cannot reach the launch
  std::array<bool, 3> has_surplus{}; ///< threads past the old end of the grid may be added
  std::optional<Coarsening> coarsening;

  std::optional<int> register_cap;
  CapForm cap_form = CapForm::usual;
  int bounded_threads = 0;
  std::optional<int> scalar_register_cap;
  std::optional<Dim3> demotion_block;
  bool demotes_by_own_bound = false; ///< the columns follow the kernel's attribute, in any build
  bool spills_to_shared = false;
};

} // namespace spillway
