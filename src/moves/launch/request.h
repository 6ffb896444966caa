// What moves ask of a kernel's head and its launches. They share one guard and one special kernel,
// so those are written last.
#pragma once

#include "moves/launch/thread_map.h"

namespace spillway {

/// What a guard tests of an argument, and the compiler is then told.
struct Fact {
  enum Kind { equals, multiple_of, below };
  Kind kind = equals;
  IntegerInput input;
  int64_t value = 0; ///< a power of two, unless it is the value itself

  bool holds_for(const KnownLaunch &launch) const;
  bool suits_most_sizes() const { return kind == below && value > INT32_MAX; }
};

/// The ways to ask a compiler for a register cap. Each is ignored in some cases.
enum class CapForm {
  usual,     ///< AMD: waves. NVIDIA: blocks in the kernel's own launch bounds, else a count
  by_count,  ///< `amdgpu_num_vgpr`; `__maxnreg__`, in place of any launch bounds
  by_bounds, ///< NVIDIA: launch bounds for `LaunchRequest::bounded_threads`
};

/// The body has been rewritten to do the work of several threads.
struct Coarsening {
  /// A dimension in which those differ.
  struct Axis {
    int dimension = 0;
    int count = 1;
    int64_t stride = 1; ///< between them

    // The names that the body now expects.
    std::string threads_name; ///< an array with the `threadIdx` of each
    std::string block_name;   ///< the `blockDim` that they see; empty if they never ask
  };

  std::vector<Axis> axes;
  std::string count_name;
  std::set<std::string> still_named; ///< of `threadIdx` and `blockDim`, for other dimensions
  /// It returns false, having done nothing, if a bounds test fails for any of them.
  bool has_edge = false;

  int count() const;
  /// Null if they do not differ in it.
  const Axis *axis(int dimension) const;
};

/// One that the body has before the kernel's own, with what each kernel gives it.
struct BodyParameter {
  std::string declaration;
  std::string general;
  std::string special;
  std::string otherwise = special;
  std::string pinned = special; ///< where the launch has the values that are pinned

  bool operator==(const BodyParameter &) const = default;
};

/// A pointer among the kernel's arguments, or within one.
struct PointerInput {
  int position = 0;
  int offset = 0;
  std::string name;

  auto operator<=>(const PointerInput &) const = default;
};

/// Pointers of which no two may be into one allocation.
using ApartGroup = std::vector<PointerInput>;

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

  // Of the moves that restructure.
  std::vector<Formula> tests;
  Strings build_tests;                     ///< that hold in the build which is tuned
  std::set<std::string> branch_tests;      ///< the same, for the preprocessor
  std::set<std::string> type_declarations; ///< of the later classes that those name
  std::vector<ApartGroup> apart_groups;
  bool fixes_block = false;
  bool needs_default_stream = false;
  std::optional<Formula> grid; ///< in x, for a kernel that suits any
  std::optional<ThreadMap> map;
  int64_t most_blocks = 0;     ///< they take turns at the rest
  bool reuses_shared = false;  ///< so a barrier parts two turns
  bool shares_nothing = false; ///< the special kernel has no use for the body's shared memory
  bool adds_threads = false;
  bool keeps_one_element = false; ///< it suits no other block, and no coarsening
  bool unrolls_loops = false;     ///< no other pragma may go before them
  bool waits_for_exits = false;   ///< a barrier counts on the threads that have returned being gone
  int lanes_for_a_block = 0;      ///< the body is to be coarsened down to these
  bool declares_locals = false;   ///< an OpenCL kernel has got `__local` variables
  std::set<std::string> builtins_read;
  std::vector<BodyParameter> template_parameters;
  std::vector<BodyParameter> body_parameters;
  std::vector<KernelParameter> kernel_parameters;
  Strings launch_declarations; ///< the host's statements just before the special launch
  /// Where this test in the special kernel fails, the body gets the `otherwise` of its parameters.
  std::string choice;
  Edits retyping; ///< of the body's parameters
  Edits in_special_head;
  Strings before; ///< the special kernel's statements before its calls of the body
  Strings after;
  Strings advantages; ///< for its comment

  bool restructures() const { return !advantages.empty(); }

  std::optional<int> register_cap;
  CapForm cap_form = CapForm::usual;
  int bounded_threads = 0;
  std::optional<int> largest_block; ///< HIP: launch bounds, in place of the 1,024 that it assumes
  std::optional<int> scalar_register_cap;
  std::optional<Dim3> demotion_block;
  bool demotes_by_own_bound = false; ///< the columns follow the kernel's attribute, in any build
  bool spills_to_shared = false;
};

} // namespace spillway
